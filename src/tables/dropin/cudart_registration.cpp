// Before main(), a compiler's start-up code tells cudart of each kernel and variable. Nothing may be loaded that early,
// so these calls are recorded, and replayed when cudart loads. NVIDIA declares them in crt/host_runtime.h.
#include <algorithm>
#include <cstddef>
#include <functional>
#include <mutex>
#include <vector>

#include "base/exceptions.hpp"
#include "tables/dropin/cudart.hpp"

namespace cushim::dropin {
namespace {

using detail::CudartRegistrar;
using Registration = std::function<void(void** handle)>;

struct ManagedVariable {
  struct alignas(256) Block {
    std::byte bytes[256];
  };

  void** pointer;  ///< through which host code reaches it
  std::size_t size;
  std::vector<Block> host_copy = {};  ///< where that points without cudart
};

/// The device code of one translation unit, or of all that -rdc=true has linked. The program's handle points to it.
struct FatBinary {
  void* wrapper;
  FatBinary* previous;
  void** handle = nullptr;  ///< cudart's own
  std::vector<Registration> recorded = {};
  std::vector<ManagedVariable> managed = {};
};

constinit detail::SpinLock registry_lock;
constinit FatBinary* newest = nullptr;
constinit CudartRegistrar cudart{};  ///< null until cudart has loaded

template <class R = void, class... Arguments>
R call(void* function, Arguments... arguments) {
  return reinterpret_cast<R (*)(Arguments...)>(function)(arguments...);
}

FatBinary& binary_of(void** handle) { return *reinterpret_cast<FatBinary*>(handle); }

void replay(FatBinary& binary) {
  if (!cudart.register_fat_binary) return;
  if (!binary.handle) binary.handle = call<void**>(cudart.register_fat_binary, binary.wrapper);
  for (const Registration& registration : std::exchange(binary.recorded, {})) registration(binary.handle);
}

/// These calls have no way to fail. If memory runs out, cudart later says that it does not know the kernel.
template <class Change>
void update(void** handle, const Change& change) noexcept {
  if (!handle) return;
  const std::lock_guard lock(registry_lock);
  ignore_exceptions([&] { change(binary_of(handle)); });
}

template <class... Arguments>
void record(void** handle, void* CudartRegistrar::* function, Arguments... arguments) noexcept {
  update(handle, [&](FatBinary& binary) {
    binary.recorded.emplace_back([=](void** own_handle) { call(cudart.*function, own_handle, arguments...); });
    replay(binary);
  });
}

void keep_managed_variables_on_host(FatBinary& binary) {
  for (ManagedVariable& variable : binary.managed) {
    if (*variable.pointer) continue;
    variable.host_copy.resize(variable.size / sizeof(ManagedVariable::Block) + 1);
    *variable.pointer = variable.host_copy.data();
  }
}

}  // namespace

void register_with(const CudartRegistrar& registrar) noexcept {
  const std::lock_guard lock(registry_lock);
  if (cudart.register_fat_binary) return;
  cudart = registrar;
  ignore_exceptions([] {
    std::vector<FatBinary*> binaries;
    for (FatBinary* binary = newest; binary; binary = binary->previous) binaries.push_back(binary);
    std::reverse(binaries.begin(), binaries.end());
    for (FatBinary* binary : binaries) replay(*binary);
  });
}

extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  const std::lock_guard lock(registry_lock);
  auto* binary = new (std::nothrow) FatBinary{wrapper, newest};
  if (binary) newest = binary;
  return reinterpret_cast<void**>(binary);
}

void __cudaRegisterFunction(void** handle, const char* stub, char* device_function, const char* name, int thread_limit,
                            void* thread, void* block, void* block_size, void* grid_size, int* warp_size) {
  record(handle, &CudartRegistrar::register_function, stub, device_function, name, thread_limit, thread, block,
         block_size, grid_size, warp_size);
}

void __cudaRegisterVar(void** handle, char* shadow, char* device_address, const char* name, int is_extern,
                       std::size_t size, int is_constant, int is_global) {
  record(handle, &CudartRegistrar::register_var, shadow, device_address, name, is_extern, size, is_constant, is_global);
}

void __cudaRegisterManagedVar(void** handle, void** pointer, char* device_address, const char* name, int is_extern,
                              std::size_t size, int is_constant, int is_global) {
  update(handle, [&](FatBinary& binary) { binary.managed.push_back({pointer, size}); });
  record(handle, &CudartRegistrar::register_managed_var, pointer, device_address, name, is_extern, size, is_constant,
         is_global);
}

void __cudaRegisterFatBinaryEnd(void** handle) { record(handle, &CudartRegistrar::register_fat_binary_end); }

/// Called before host code uses a __managed__ variable, until it returns 1. That code does not check for failure.
char __cudaInitModule(void** handle) {
  static constinit CudartExport init_module("__cudaInitModule");
  const bool is_ready = handle && init_module.exists() && init_module.call<char>(binary_of(handle).handle);
  if (!is_ready) update(handle, keep_managed_variables_on_host);
  return is_ready ? 1 : 0;
}

/// Called at exit, and when a plug-in is unloaded.
void __cudaUnregisterFatBinary(void** handle) {
  if (!handle) return;
  FatBinary* binary = &binary_of(handle);
  {
    const std::lock_guard lock(registry_lock);
    FatBinary** link = &newest;
    while (*link != binary) link = &(*link)->previous;
    *link = binary->previous;
  }
  if (binary->handle) call(cudart.unregister_fat_binary, binary->handle);
  delete binary;
}

}  // extern "C"

}  // namespace cushim::dropin
