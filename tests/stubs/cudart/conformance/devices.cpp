#include <cuda.h>
#include <cuda_profiler_api.h>

#include <cstring>
#include <thread>

#include "show.hpp"

namespace {

int attribute(cudaDeviceAttr which) {
  int value = -1;
  MUST(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

bool primary_is_active() {
  unsigned flags = 0;
  int active = 0;
  cuDevicePrimaryCtxGetState(0, &flags, &active);
  return active != 0;
}

CUcontext current() {
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  return context;
}

}  // namespace

SECTION(devices) {
  int count = 0, device = -1, version = 0;
  SHOW(cudaGetDeviceCount(&count));
  SHOW(cudaGetDeviceCount(nullptr));
  SHOW(cudaGetDevice(&device));
  SHOW(device);
  SHOW(cudaGetDevice(nullptr));
  SHOW(cudaSetDevice(count));
  SHOW(cudaSetDevice(-1));
  SHOW(cudaRuntimeGetVersion(&version));
  SHOW(version / 1000 == CUDART_VERSION / 1000);
  SHOW(cudaRuntimeGetVersion(nullptr));
  SHOW(cudaDriverGetVersion(&version));
  SHOW(version / 1000 >= CUDART_VERSION / 1000);
  SHOW(cudaDeviceGetAttribute(&version, cudaDevAttrWarpSize, count));
  SHOW(cudaDeviceGetAttribute(&version, static_cast<cudaDeviceAttr>(9999), 0));
  char bus[32] = "";
  SHOW(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
  SHOW(cudaDeviceGetByPCIBusId(&device, bus));
  SHOW(device);
  SHOW(cudaDeviceCanAccessPeer(&version, 0, 0));
  SHOW(version);
  SHOW(cudaDeviceEnablePeerAccess(0, 0));
  SHOW(cudaDeviceEnablePeerAccess(count, 0));
  SHOW(cudaDeviceDisablePeerAccess(0));
  SHOW(cudaSetValidDevices(&count, 1));
  SHOW(cudaSetValidDevices(nullptr, 0));
  SHOW(cudaProfilerStart());
  SHOW(cudaProfilerStop());
}

SECTION(properties) {
  cudaDeviceProp p;
  SHOW(cudaGetDeviceProperties(&p, 99));
  SHOW(cudaGetDeviceProperties(nullptr, 0));
  SHOW(cudaGetDeviceProperties(&p, 0));
  SHOW(primary_is_active());
  SHOW(std::strncmp(p.name, "NVIDIA", 6));
  SHOW(p.warpSize);
  SHOW(p.maxThreadsPerBlock);
  SHOW(p.maxThreadsDim[2]);
  SHOW(p.maxGridSize[0]);
  SHOW(p.sharedMemPerBlock);
  SHOW(p.totalConstMem);
  SHOW(p.unifiedAddressing);
  SHOW(p.managedMemory);
  SHOW(p.concurrentManagedAccess);
  SHOW(p.cooperativeLaunch);
  SHOW(p.memoryPoolsSupported);
  SHOW(p.major == attribute(cudaDevAttrComputeCapabilityMajor));
  SHOW(p.multiProcessorCount == attribute(cudaDevAttrMultiProcessorCount));
  SHOW(p.l2CacheSize == attribute(cudaDevAttrL2CacheSize));
  SHOW(static_cast<int>(p.sharedMemPerBlockOptin) == attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
  SHOW(static_cast<int>(p.reservedSharedMemPerBlock) == attribute(cudaDevAttrReservedSharedMemoryPerBlock));
  SHOW(p.clusterLaunch == attribute(cudaDevAttrClusterLaunch));
  size_t free = 0, total = 0;
  SHOW(cudaMemGetInfo(&free, &total));
  SHOW(total == p.totalGlobalMem && free <= total);
  int device = -1;
  SHOW(cudaChooseDevice(&device, &p));
  SHOW(device);
}

SECTION(settings) {
  unsigned flags = 0;
  SHOW(cudaGetDeviceFlags(&flags));
  SHOW(flags);
  SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync | cudaDeviceMapHost));
  SHOW(primary_is_active());
  SHOW(cudaGetDeviceFlags(&flags));
  SHOW(flags);
  SHOW(cudaSetDeviceFlags(0x7000));
  SHOW(cudaSetDeviceFlags(3));
  SHOW(cudaInitDevice(0, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
  SHOW(cudaGetDeviceFlags(&flags));
  SHOW(flags);
  size_t limit = 0;
  SHOW(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
  SHOW(limit);
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  SHOW(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
  SHOW(limit);
  cudaFuncCache cache;
  SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferShared));
  SHOW(cudaDeviceGetCacheConfig(&cache));
  SHOW(cache);
}

SECTION(primary_context) {
  int device = -1;
  SHOW(cudaGetDevice(&device));
  SHOW(primary_is_active());
  SHOW(cudaSetDevice(0));
  SHOW(primary_is_active());
  CUcontext primary = nullptr;
  cuDevicePrimaryCtxRetain(&primary, 0);
  SHOW(current() == primary);
  CUdeviceptr memory = 0;
  SHOW(cuMemAlloc(&memory, 16));
  SHOW(cudaMemset(reinterpret_cast<void*>(memory), 1, 16));
  show_device("set by cudart", reinterpret_cast<int*>(memory), 1);
  SHOW(cudaFree(reinterpret_cast<void*>(memory)));
  cuDevicePrimaryCtxRelease(0);
  std::thread([&] {
    SHOW(current() == nullptr);
    SHOW(cudaFree(nullptr));
    SHOW(current() == primary);
  }).join();

  SHOW(cudaDeviceReset());
  SHOW(primary_is_active());
  SHOW(cudaFree(zeroed(1)));
  SHOW(current() == primary);
  SHOW(cuDevicePrimaryCtxReset(0));
  SHOW(cudaFree(zeroed(1)));
  SHOW(primary_is_active());
}

SECTION(created_context) {
  CUcontext own = nullptr, owner = nullptr;
  cuInit(0);
#if CUDA_VERSION >= 13000
  cuCtxCreate(&own, nullptr, 0, 0);
#else
  cuCtxCreate(&own, 0, 0);
#endif
  int* values = zeroed(1);
  cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, reinterpret_cast<CUdeviceptr>(values));
  SHOW(owner == own);
  SHOW(primary_is_active());
  int amount = 3;
  void* arguments[] = {&values, &amount};
  SHOW(cudaLaunchKernel(reinterpret_cast<void*>(add), 1, 1, arguments, 0, nullptr));
  show_device("in a created context", values, 1);
  SHOW(cudaSetDevice(0));
  SHOW(current() == own);
}

SECTION(driver_entry_point) {
  void* function = nullptr;
  cudaDriverEntryPointQueryResult found;
  SHOW(cudaGetDriverEntryPoint("cuDeviceGetCount", &function, cudaEnableDefault, &found));
  int count = 0;
  SHOW(reinterpret_cast<decltype(&cuDeviceGetCount)>(function)(&count));
  SHOW(count > 0);
  SHOW(cudaGetDriverEntryPoint("cuNoSuchFunction", &function, cudaEnableDefault, &found));
  SHOW(found);
  SHOW(function == nullptr);
}

SECTION(last_error) {
  SHOW(cudaGetLastError());
  SHOW(cudaSetDevice(99));
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaPeekAtLastError());
  std::thread([] { SHOW(cudaGetLastError()); }).join();
  SHOW(cudaMemcpy(nullptr, nullptr, 4, cudaMemcpyHostToDevice));
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  for (const int status : {0,   1,   2,   3,   4,   9,   12,  13,  17,  21,  35,  46,  52,  98,  100, 101,
                           200, 201, 209, 217, 218, 222, 400, 401, 500, 600, 700, 701, 704, 705, 709, 710,
                           712, 713, 715, 716, 719, 720, 800, 801, 900, 901, 904, 906, 910, 999, 777}) {
    const auto error = static_cast<cudaError_t>(status);
    std::printf("%d %s: %s\n", status, cudaGetErrorName(error), cudaGetErrorString(error));
  }
}
