// Code that is loaded into one context.
#include "device/code.hpp"
#include "driver/jit.hpp"

namespace cushim::sim {
namespace {

CUmodule load_image(Context& context, const code::Image& image, const ErrorLog& log) {
  return load_module(context, compile(image, *context.profile, log))->handle;
}

}  // namespace

namespace driver {

CUresult cuModuleLoadDataEx(CUmodule* handle, const void* image, unsigned count, CUjit_option* options, void** values) {
  Context& context = current_context();
  pointee(handle) = nullptr;
  const ErrorLog log = JitOptions(count, options, values).error_log();
  return give(handle, load_image(context, image_at(image, log), log));
}

CUresult cuModuleLoadData(CUmodule* handle, const void* image) {
  return driver::cuModuleLoadDataEx(handle, image, 0, nullptr, nullptr);
}

CUresult cuModuleLoadFatBinary(CUmodule* handle, const void* image) { return driver::cuModuleLoadData(handle, image); }

CUresult cuModuleLoad(CUmodule* handle, const char* path) {
  Context& context = current_context();
  pointee(handle) = nullptr;
  return give(handle, load_image(context, image_of(read_code_file(path), nullptr), nullptr));
}

CUresult cuModuleUnload(CUmodule handle) {
  const std::shared_ptr<Module> module = loaded_code().modules.at(handle);
  require(!module->of_library, CUDA_ERROR_NOT_PERMITTED, "a library's module goes with cuLibraryUnload");
  unsafe_during_capture();
  unload_module(module);
  check_fault(*module->context);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) { return give(mode, CU_MODULE_EAGER_LOADING); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  const std::shared_ptr<Module>& module = loaded_code().modules.at(handle);
  check_fault(*module->context);
  return give(function, function_of(module, kernel_index(module->code, &pointee(name)))->handle);
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule handle) {
  return give(count, loaded_code().modules.at(handle)->code.kernels().size());
}

CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned count, CUmodule handle) {
  const std::shared_ptr<Module>& module = loaded_code().modules.at(handle);
  const std::span<CUfunction> list = list_of(functions, std::min<std::size_t>(count, module->code.kernels().size()));
  for (std::size_t index = 0; index < list.size(); ++index) list[index] = function_of(module, index)->handle;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr* address, size_t* size, CUmodule handle, const char* name) {
  const Module& module = *loaded_code().modules.at(handle);
  const std::size_t index = variable_index(module.code, &pointee(name));
  if (address) *address = module.variable_addresses[index];
  if (size) *size = module.code.variables()[index].size;
  return CUDA_SUCCESS;
}

}  // namespace driver
}  // namespace cushim::sim
