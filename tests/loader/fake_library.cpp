// A stand-in for any of NVIDIA's libraries, as far as the loader looks. A test copies it, and writes its behaviour
// and its soname into the copy.
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#ifdef _WIN32
#include <windows.h>
#define FAKE extern "C" __declspec(dllexport)
#else
#include <unistd.h>
#define FAKE extern "C" __attribute__((visibility("default")))
#endif

namespace {

volatile char behaviour[256] = "BEHAVIOUR";
volatile char ballast[40000] = {1};  // so that a cut at 20,000 bytes falls inside a segment

/// The number after " name=", or `otherwise`.
int setting(const char* name, int otherwise) {
  char text[sizeof behaviour], key[64];
  for (std::size_t i = 0; i < sizeof text; ++i) text[i] = behaviour[i];
  std::snprintf(key, sizeof key, " %s=", name);
  const char* found = std::strstr(text, key);
  return found ? std::atoi(found + std::strlen(key)) : otherwise * ballast[0];
}

void note(const char* event) {
  if (std::FILE* log = std::fopen("events", "ab")) {
    std::fputs(event, log);
    std::fclose(log);
  }
}

void pause_for(int milliseconds) {
#ifdef _WIN32
  Sleep(milliseconds);
#else
  for (; milliseconds > 0; --milliseconds) usleep(1000);
#endif
}

int version_part(int which, int* value) {
  const int version = setting("version", 130100);
  *value = which == 0 ? version / 10000 : which == 1 ? version / 100 % 100 : version % 100;
  return 0;
}

}  // namespace

#ifdef FAKE_NEEDS_ANOTHER
extern "C" int fake_dependency();
FAKE int fake_dependant() { return fake_dependency(); }
#else
FAKE int fake_dependency() { return 0; }
#endif

FAKE int cuDriverGetVersion(int* version) {
  if (setting("stub", 0)) return 34;
  *version = setting("version", 13000);
  return 0;
}

FAKE int cuInit(unsigned) {
  note("init ");
  if (setting("crash", 0)) std::abort();
  pause_for(setting("delay", 0));
  static int calls = 0;
  return setting("stub", 0) ? 34 : ++calls <= setting("failures", 1000) ? setting("init", 0) : 0;
}

FAKE int cuGetErrorName(int, const char** name) { return *name = nullptr, setting("names", 0); }
FAKE int cuGetErrorString(int, const char** name) { return *name = nullptr, setting("names", 0); }
FAKE int cuDeviceGetCount(int* count) { return *count = setting("devices", 1), 0; }
FAKE int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
FAKE int cuDeviceGetName(char* name, int length, int) { return std::snprintf(name, length, "Fake GPU"), 0; }

FAKE int cuDeviceGetAttribute(int* value, int attribute, int) {
  *value = attribute == 75 ? setting("sm", 90) / 10 : attribute == 76 ? setting("sm", 90) % 10 : 0;
  return 0;
}

// Enough for a context, on which every handle is null.
FAKE int cuDevicePrimaryCtxRetain(const volatile void** context, int) {
  return note("context "), *context = ballast, 0;
}
FAKE int cuCtxSetCurrent(void*) { return 0; }
FAKE int cuStreamCreateWithPriority(const volatile void** stream, unsigned, int) { return *stream = ballast, 0; }
FAKE int cublasCreate_v2(void**) { return 0; }
FAKE int cublasDestroy_v2(void*) { return 0; }
FAKE int cublasGetProperty(int which, int* value) { return version_part(which, value); }
FAKE int cublasLtCreate(void**) { return 0; }
FAKE int cublasLtDestroy(void*) { return 0; }
FAKE int cublasLtGetProperty(int which, int* value) { return version_part(which, value); }
FAKE int cudnnCreate(void**) { return 0; }
FAKE int cudnnDestroy(void*) { return 0; }
FAKE std::size_t cudnnGetVersion() {
  if (setting("loud", 0)) note("asked ");
  return setting("version", 0);
}
FAKE std::size_t cudnnGetCudartVersion() { return setting("cudart", 13000); }
FAKE int nvrtcVersion(int* major, int* minor) { return version_part(0, major) + version_part(1, minor); }
FAKE int nvrtcCreateProgram() { return 11; }
FAKE int nvrtcCompileProgram() { return 11; }
