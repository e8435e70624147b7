// Code that is loaded for every context.
#include "device/code_library.hpp"
#include "driver/jit.hpp"

namespace cushim::sim {
namespace {

CodeLibrary& library_at(CUlibrary handle) { return *loaded_code().libraries.at(handle); }

CUlibrary add_library(code::Image image) {
  const auto library = std::make_shared<CodeLibrary>(std::move(image));
  library->handle = loaded_code().libraries.add(library);
  return library->handle;
}

// The image is always copied, so CU_LIBRARY_BINARY_IS_PRESERVED has no effect.
void check_library_options(const CUlibraryOption* options, void** values, unsigned count) {
  check_value(count == 0 || (options && values), "a list of options is null");
}

}  // namespace

namespace driver {

CUresult cuLibraryLoadData(CUlibrary* handle, const void* image, CUjit_option* jit_options, void** jit_values,
                           unsigned jit_count, CUlibraryOption* options, void** values, unsigned count) {
  pointee(handle) = nullptr;
  check_library_options(options, values, count);
  return give(handle, add_library(image_at(image, JitOptions(jit_count, jit_options, jit_values).error_log())));
}

CUresult cuLibraryLoadFromFile(CUlibrary* handle, const char* path, CUjit_option* jit_options, void** jit_values,
                               unsigned jit_count, CUlibraryOption* options, void** values, unsigned count) {
  pointee(handle) = nullptr;
  check_library_options(options, values, count);
  const ErrorLog log = JitOptions(jit_count, jit_options, jit_values).error_log();
  return give(handle, add_library(image_of(read_code_file(path), log)));
}

CUresult cuLibraryUnload(CUlibrary handle) {
  const std::shared_ptr<CodeLibrary> library = loaded_code().libraries.at(handle);
  loaded_code().libraries.remove(handle);
  library->unload();
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary handle, const char* name) {
  return give(kernel, library_at(handle).kernel_named(&pointee(name)));
}

CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary handle) {
  return give(count, library_at(handle).code().kernels().size());
}

CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned count, CUlibrary handle) {
  CodeLibrary& library = library_at(handle);
  const std::span<const ptx::Kernel> all = library.code().kernels();
  const std::span<CUkernel> list = list_of(kernels, std::min<std::size_t>(count, all.size()));
  for (std::size_t index = 0; index < list.size(); ++index) list[index] = library.kernel_named(all[index].name);
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary handle) {
  return give(module, library_at(handle).module_in(current_context())->handle);
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary handle, const char* name) {
  check_value(address || size, "both results are null");
  const std::shared_ptr<Module> module = library_at(handle).module_in(current_context());
  const std::size_t index = variable_index(module->code, &pointee(name));
  if (address) *address = module->variable_addresses[index];
  if (size) *size = module->code.variables()[index].size;
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetManaged(CUdeviceptr* address, size_t* size, CUlibrary handle, const char* name) {
  check_value(address || size, "both results are null");
  const std::uint64_t found = library_at(handle).managed_address(&pointee(name));
  if (address) *address = found;
  if (size) *size = gpu().memory.find(found)->size;
  return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel handle) {
  return give(function, loaded_code().kernels.at(handle)->function_in(current_context())->handle);
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel handle) {
  return give(library, loaded_code().kernels.at(handle)->library->handle);
}

CUresult cuKernelGetName(const char** name, CUkernel handle) {
  return give(name, loaded_code().kernels.at(handle)->name.c_str());
}

}  // namespace driver
}  // namespace cushim::sim
