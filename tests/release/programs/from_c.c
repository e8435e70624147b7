/* Uses the C interface of commit 4fde100. */
#include <cushim/cushim.h>
#include <stdio.h>
#include <string.h>

static void show_json(const char* title, char* json) {
  printf("%s: %d\n", title, strstr(json, "\"libraries\"") != NULL);
  cushim_free(json);
}

int main(void) {
  const enum cushim_library libraries[] = {CUSHIM_DRIVER, CUSHIM_BLAS, CUSHIM_BLAS_LT, CUSHIM_DNN, CUSHIM_NVRTC};
  show_json("probe", cushim_probe_json(60000));
  for (int i = 0; i < 5; ++i) {
    const char* reason = cushim_reason(libraries[i]);
    char* message = cushim_message(libraries[i]);
    char* hint = cushim_hint(libraries[i]);
    printf("%d: %d %s %d %d\n", libraries[i], cushim_is_available(libraries[i]), reason ? reason : "ok",
           message != NULL, hint != NULL);
    cushim_free(message);
    cushim_free(hint);
  }
  printf("devices: %d\n", cushim_device_count());
  printf("no such library: %s\n", cushim_reason(-1));
  show_json("report", cushim_report_json());
  return 0;
}
