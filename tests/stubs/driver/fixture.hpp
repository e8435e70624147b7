// A context with two streams, and a few small kernels.
#pragma once

#include <array>

#include "support/gpu.hpp"

#define DO(...) MUST(cu().__VA_ARGS__)

inline constexpr const char* driver_test_ptx = R"(.version 8.0
.target sm_75
.address_size 64
// Each thread appends a decimal digit to its word, so the result spells the order of the launches.
.visible .entry append(.param .u64 words, .param .u32 digit) {
  .reg .b32 %i, %x, %digit; .reg .b64 %at;
  mov.u32 %i, %tid.x;
  ld.param.u64 %at, [words]; ld.param.u32 %digit, [digit];
  mad.wide.u32 %at, %i, 4, %at;
  ld.u32 %x, [%at]; mad.lo.u32 %x, %x, 10, %digit; st.u32 [%at], %x;
}
// Waits until words[0] is `value`, and then sets words[1] to it.
.visible .entry await(.param .u64 words, .param .u32 value) {
  .reg .b32 %x, %value; .reg .b64 %at; .reg .pred %p;
  ld.param.u64 %at, [words]; ld.param.u32 %value, [value];
again:
  ld.volatile.u32 %x, [%at]; setp.ne.u32 %p, %x, %value; @%p bra again;
  st.volatile.u32 [%at+4], %x;
}
.visible .entry store(.param .u64 word, .param .u32 value) {
  .reg .b32 %value; .reg .b64 %at;
  ld.param.u64 %at, [word]; ld.param.u32 %value, [value];
  st.volatile.u32 [%at], %value; fence.sys;
}
// Each block counts itself, and waits until `blocks` have.
.visible .entry meet(.param .u64 count, .param .u32 blocks) {
  .reg .b32 %x, %blocks; .reg .b64 %at; .reg .pred %p;
  ld.param.u64 %at, [count]; ld.param.u32 %blocks, [blocks];
  red.add.u32 [%at], 1;
again:
  ld.acquire.gpu.u32 %x, [%at]; setp.lt.u32 %p, %x, %blocks; @%p bra again;
}
)";

/// Every kernel here takes an address and a number.
struct Arguments {
  Arguments(CUdeviceptr first, unsigned second) : address(first), number(second) {}
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  CUdeviceptr address;
  unsigned number;
  void* pointers[2] = {&address, &number};
};

struct DriverApi : Gpu {
  DriverApi() {
    DO(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    DO(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
    DO(cuModuleLoadData(&module, driver_test_ptx));
    // A real driver loads a kernel when it is first asked for, and that waits for those that are running.
    for (const char* name : {"append", "await", "store", "meet"}) kernel(name);
    words = zeroed(64);
  }

  CUfunction kernel(const char* name) const {
    CUfunction function = nullptr;
    DO(cuModuleGetFunction(&function, module, name));
    return function;
  }

  int launch(const char* name, CUstream on, CUdeviceptr address, unsigned number, unsigned blocks = 1) const {
    Arguments arguments(address, number);
    return cu().cuLaunchKernel(kernel(name), blocks, 1, 1, 1, 1, 1, 0, on, arguments.pointers, nullptr);
  }

  static CUdeviceptr zeroed(std::size_t count) {
    CUdeviceptr address = 0;
    DO(cuMemAlloc(&address, count * sizeof(int)));
    DO(cuMemsetD32(address, 0, count));
    DO(cuCtxSynchronize());
    return address;
  }

  static int* pinned(std::size_t count) {
    void* pointer = nullptr;
    DO(cuMemHostAlloc(&pointer, count * sizeof(int), CU_MEMHOSTALLOC_DEVICEMAP));
    return static_cast<int*>(std::memset(pointer, 0, count * sizeof(int)));
  }

  static CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

  /// Once all work is done.
  static Ints read(CUdeviceptr address, std::size_t count = 1) {
    Ints values(count);
    DO(cuCtxSynchronize());
    DO(cuMemcpyDtoH(values.data(), address, count * sizeof(int)));
    return values;
  }

  static CUevent new_event(unsigned flags = CU_EVENT_DISABLE_TIMING) {
    CUevent event = nullptr;
    DO(cuEventCreate(&event, flags));
    return event;
  }

  static int attribute(CUdevice_attribute which) {
    int value = 0;
    DO(cuDeviceGetAttribute(&value, which, 0));
    return value;
  }

  /// A real driver may be too old for the function. The simulated one must have it.
  static void* function_or_skip(const char* name, int major, int minor) {
    void* found = nullptr;
    cu().cuGetProcAddress(name, &found, major * 1000 + minor * 10, 0, nullptr);
    if (!found && !is_simulated())
      skip("it needs a driver for CUDA " + std::to_string(major) + "." + std::to_string(minor));
    REQUIRE(found);
    return found;
  }

  static CUcontext second_context() {
    CUcontext second = nullptr;
    if (cu().cuDevicePrimaryCtxRetain(&second, 1) != CUDA_SUCCESS) skip("it needs two GPUs");
    return second;
  }

  const ContextGuard bound = device.bind().value();
  CUstream stream = nullptr;
  CUstream other = nullptr;
  CUmodule module = nullptr;
  CUdeviceptr words = 0;
};
