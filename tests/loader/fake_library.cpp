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
#include <dlfcn.h>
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

bool exists(const char* name) {
  std::FILE* file = std::fopen(name, "rb");
  return file && std::fclose(file) == 0;
}

void note_options(int count, const char* const* options) {
  for (int i = 0; i < count; ++i) {
    note(options[i]);
    note(" ");
  }
}

template <class T, class Value>
int give(T* result, Value value, int status = 0) {
  *result = value;
  return status;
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

FAKE int cuGetErrorName(int, const char** name) { return give(name, nullptr, setting("names", 0)); }
FAKE int cuGetErrorString(int, const char** name) { return give(name, nullptr, setting("names", 0)); }
FAKE int cuDeviceGetCount(int* count) { return give(count, exists("no GPU yet") ? 0 : setting("devices", 1)); }
FAKE int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
FAKE int cuDeviceGetName(char* name, int length, int) {
  return std::snprintf(name, length, "%s", setting("vgpu", 0) ? "NVIDIA A10-24Q" : "Fake GPU") < 0;
}

FAKE int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int sm = device == 1 ? setting("second_sm", setting("sm", 90)) : setting("sm", 90);
  if (attribute == 75) return give(value, sm / 10);
  return give(value, attribute == 76 ? sm % 10 : 0);
}

FAKE int cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  return give(bytes, static_cast<std::size_t>(setting(device == 1 ? "second_gib" : "gib", 0)) << 30);
}

FAKE int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  *total = std::size_t{1} << 30;
  return give(free, static_cast<std::size_t>(setting("free_mib", 1000)) << 20);
}

// As the real driver does, it opens its JIT by bare name.
FAKE int cuModuleLoadDataEx(const volatile void** module) {
  static int calls = 0;
  if (++calls <= setting("busy", 0)) return 46;
#ifndef _WIN32
  if (setting("jit", 0) && !dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_NOW)) return 221;
#endif
  return give(module, ballast);
}
FAKE int cuModuleUnload() { return 0; }
FAKE int cuModuleGetFunction(const volatile void** function) { return give(function, ballast); }

// Enough for a context, on which every handle is null.
FAKE int cuDevicePrimaryCtxRetain(const volatile void** context, int) {
  note("context ");
  const int status = setting("retain", 0);
  return status != 0 ? status : give(context, ballast);
}
FAKE int cuCtxSetCurrent(void*) { return 0; }
FAKE int cuStreamCreateWithPriority(const volatile void** stream, unsigned, int) { return give(stream, ballast); }
FAKE int cublasCreate_v2(void**) { return setting("create", 0); }
FAKE int cublasDestroy_v2(void*) { return 0; }
FAKE int cublasGetProperty(int which, int* value) { return version_part(which, value); }
FAKE int cublasLtCreate(void**) { return 0; }
FAKE int cublasLtDestroy(void*) { return 0; }
FAKE int cublasLtGetProperty(int which, int* value) { return version_part(which, value); }
FAKE int cudnnCreate(void**) { return setting("create", 0); }
FAKE int cudnnCreateTensorDescriptor(void**) { return 0; }
FAKE int cudnnCreateRNNDescriptor(void**) { std::abort(); }  // as the real one does without its part
FAKE int cudnnDestroy(void*) { return 0; }
FAKE std::size_t cudnnGetVersion() {
  if (setting("loud", 0)) note("asked ");
  return setting("version", 0);
}
FAKE std::size_t cudnnGetCudartVersion() { return setting("cudart", 13000); }
FAKE int nvrtcVersion(int* major, int* minor) { return version_part(0, major) + version_part(1, minor); }
FAKE int nvrtcCreateProgram() { return 0; }
FAKE int nvrtcGetNumSupportedArchs(int* count) { return give(count, 2); }
FAKE int nvrtcGetSupportedArchs(int* list) { return give(list, 50) + give(list + 1, 90); }

FAKE int nvrtcCompileProgram(void*, int count, const char* const* options) {
  note_options(count, options);
  pause_for(setting("delay", 0));
  return setting("compile", 11);
}

FAKE int nvrtcGetProgramLogSize(void*, std::size_t* size) { return give(size, 256); }

// A test puts the log in a file.
FAKE int nvrtcGetProgramLog(void*, char* log) {
  std::FILE* file = std::fopen("log", "rb");
  if (!file) return 0;
  log[std::fread(log, 1, 255, file)] = '\0';
  return std::fclose(file);
}

FAKE int cufftPlan1d() { return 0; }
FAKE int cufftGetProperty(int which, int* value) { return version_part(which, value); }
FAKE int curandCreateGenerator() { return 0; }
FAKE int curandGetProperty(int which, int* value) { return version_part(which, value); }
FAKE int cusparseCreate() { return 0; }
FAKE int cusparseGetProperty(int which, int* value) { return version_part(which, value); }
FAKE int cusolverDnCreate() { return 0; }
FAKE int cusolverGetProperty(int which, int* value) { return version_part(which, value); }
FAKE int ncclGetVersion(int* version) { return give(version, setting("version", 22809)); }
FAKE int cudaGetDeviceCount(int* count) { return give(count, 1); }
FAKE int cudaRuntimeGetVersion(int* version) { return give(version, setting("version", 13000)); }
FAKE int nvJitLinkVersion(int* major, int* minor) {
  return setting("version", 0) ? version_part(0, major) + version_part(1, minor) : 1;
}

FAKE int __nvJitLinkCreate_12_0(void*, int count, const char* const* options) {  // NOLINT: NVIDIA's name
  note_options(count, options);
  return 0;
}

FAKE int nvmlInit_v2() { return setting("init", 0); }
FAKE int nvmlShutdown() { return 0; }
FAKE int nvmlSystemGetDriverVersion(char* text, unsigned size) { return std::snprintf(text, size, "580.65.06") < 0; }
FAKE int nvmlDeviceGetCount_v2(unsigned* count) { return give(count, setting("devices", 1)); }
FAKE int nvmlDeviceGetHandleByIndex_v2(unsigned index, std::size_t* device) {
  return give(device, index + 1, setting("handle", 0));
}
FAKE int nvmlDeviceGetMigMode(std::size_t, unsigned* current, unsigned*) { return give(current, setting("mig", 0)); }
FAKE int nvmlDeviceGetUUID(std::size_t device, char* text, unsigned size) {
  return std::snprintf(text, size, "GPU-%zu%zuaa-bb", device, device) < 0;
}
FAKE int nvmlDeviceGetVirtualizationMode(std::size_t, int* mode) { return give(mode, setting("virtual", 0)); }
FAKE int nvmlSystemGetConfComputeState(int* fields) { return give(fields + 1, setting("confidential", 0)); }
FAKE int nvmlSystemGetConfComputeGpusReadyState(int* ready) { return give(ready, setting("ready", 0)); }
FAKE int nvmlDeviceGetTotalEccErrors(std::size_t, int, int, long long* count) { return give(count, setting("ecc", 0)); }

// The fourth word is the first feature's state.
FAKE int nvmlDeviceGetGridLicensableFeatures_v4(std::size_t, int* words) {
  return give(words + 3, setting("licensed", 0));
}
// The state follows a UUID and two words.
FAKE int nvmlDeviceGetGpuFabricInfo(std::size_t, char* bytes) {
  return give(bytes + 24, static_cast<char>(setting("fabric", 0)));
}
