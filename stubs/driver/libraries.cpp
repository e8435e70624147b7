// Code that is loaded for every context.
#include "device/code_library.hpp"
#include "driver/jit.hpp"

namespace cushim::sim::driver {
namespace {

CodeLibrary& library_at(CUlibrary handle) { return *loaded_code().libraries.at(handle); }

// The image is always copied, so CU_LIBRARY_BINARY_IS_PRESERVED has no effect.
CUlibrary add_library(code::Image image) {
  const auto library = std::make_shared<CodeLibrary>(std::move(image));
  library->handle = loaded_code().libraries.add(library);
  return library->handle;
}

}  // namespace

void cuLibraryLoadData(CUlibrary* handle, const void* image, CUjit_option* jit_options, void** jit_values,
                       unsigned jit_count, CUlibraryOption* options, void** values, unsigned count) {
  pointee(handle) = nullptr;
  check_options(count, options, values);
  const ErrorLog log = JitOptions(jit_count, jit_options, jit_values).error_log();
  store(handle, add_library(image_at(image, log)));
}

void cuLibraryLoadFromFile(CUlibrary* handle, const char* path, CUjit_option* jit_options, void** jit_values,
                           unsigned jit_count, CUlibraryOption* options, void** values, unsigned count) {
  pointee(handle) = nullptr;
  check_options(count, options, values);
  const ErrorLog log = JitOptions(jit_count, jit_options, jit_values).error_log();
  store(handle, add_library(image_of(read_code_file(path), log)));
}

void cuLibraryUnload(CUlibrary handle) {
  const std::shared_ptr<CodeLibrary> library = loaded_code().libraries.at(handle);
  loaded_code().libraries.remove(handle);
  library->unload();
}

void cuLibraryGetKernel(CUkernel* kernel, CUlibrary handle, const char* name) {
  store(kernel, library_at(handle).kernel_named(&pointee(name)));
}

void cuLibraryGetKernelCount(unsigned* count, CUlibrary handle) {
  store(count, library_at(handle).code().kernels().size());
}

void cuLibraryEnumerateKernels(CUkernel* kernels, unsigned count, CUlibrary handle) {
  CodeLibrary& library = library_at(handle);
  const std::span<const ptx::Kernel> all = library.code().kernels();
  const std::span<CUkernel> list = list_of(kernels, std::min<std::size_t>(count, all.size()));
  for (std::size_t index = 0; index < list.size(); ++index) list[index] = library.kernel_named(all[index].name);
}

void cuLibraryGetModule(CUmodule* module, CUlibrary handle) {
  store(module, library_at(handle).module_in(current_context())->handle);
}

void cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary handle, const char* name) {
  check_value(address || size, "both results are null");
  store_variable(*library_at(handle).module_in(current_context()), name, address, size);
}

void cuLibraryGetManaged(CUdeviceptr* address, size_t* size, CUlibrary handle, const char* name) {
  check_value(address || size, "both results are null");
  const std::uint64_t found = library_at(handle).managed_address(&pointee(name));
  if (address) *address = found;
  if (size) *size = gpu().memory.find(found)->size;
}

void cuKernelGetFunction(CUfunction* function, CUkernel handle) {
  store(function, loaded_code().kernels.at(handle)->function_in(current_context())->handle);
}

void cuKernelGetLibrary(CUlibrary* library, CUkernel handle) {
  store(library, loaded_code().kernels.at(handle)->library->handle);
}

void cuKernelGetName(const char** name, CUkernel handle) {
  store(name, loaded_code().kernels.at(handle)->name.c_str());
}

}  // namespace cushim::sim::driver
