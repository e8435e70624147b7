#include "device/code_library.hpp"

#include "device/compile.hpp"
#include "device/gpu.hpp"

namespace cushim::sim {

const ptx::Kernel& LibraryKernel::kernel_on(int device) const {
  const ptx::Module& code = library->code_on(device);
  return code.kernels()[kernel_index(code, name)];
}

FunctionSettings& LibraryKernel::settings_on(int device) {
  if (!settings.contains(device)) settings.emplace(device, FunctionSettings(kernel_on(device)));
  return settings.at(device);
}

std::shared_ptr<Function> LibraryKernel::function_in(Context& context) const {
  const std::shared_ptr<Module> module = library->module_in(context);
  return function_of(module, kernel_index(module->code, name));
}

const ptx::Module& CodeLibrary::code_on(int device) {
  const Profile& profile = *device_at(device).profile;
  if (!code_.contains(profile.sm)) {
    try {
      code_.emplace(profile.sm, compile(image_, profile, nullptr));
    } catch (const Failure& failure) {
      code_.emplace(profile.sm, Outcome{failure.status, failure.message});
    }
  }
  const std::variant<ptx::Module, Outcome>& compiled = code_.at(profile.sm);
  if (const auto* refusal = std::get_if<Outcome>(&compiled)) fail(refusal->status, refusal->message);
  return std::get<ptx::Module>(compiled);
}

const ptx::Module& CodeLibrary::code() { return code_on(device_for(image_)); }

std::shared_ptr<Module> CodeLibrary::module_in(Context& context) {
  CUmodule& known = modules_[&context];
  if (loaded_code().modules.contains(known)) return loaded_code().modules.at(known);

  const ptx::Module& code = code_on(context.device);
  create_managed_variables(code, context.device);
  const std::shared_ptr<Module> module = load_module(context, code, &managed_);
  known = module->handle;
  for (std::size_t index = 0; index < code.kernels().size(); ++index) {
    const auto kernel = kernels_.find(code.kernels()[index].name);
    if (kernel == kernels_.end()) continue;
    FunctionSettings& settings = *function_of(module, index);
    settings = loaded_code().kernels.at(kernel->second)->settings_on(context.device);
  }
  return module;
}

std::vector<std::shared_ptr<Module>> CodeLibrary::modules() const {
  std::vector<std::shared_ptr<Module>> live;
  for (const auto& [context, module] : modules_) {
    if (loaded_code().modules.contains(module)) live.push_back(loaded_code().modules.at(module));
  }
  return live;
}

CUkernel CodeLibrary::kernel_named(const std::string& name) {
  if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
  kernel_index(code(), name);
  const CUkernel kernel =
      loaded_code().kernels.add_owned(std::make_shared<LibraryKernel>(LibraryKernel{this, name, {}}));
  kernels_.emplace(name, kernel);
  return kernel;
}

std::uint64_t CodeLibrary::managed_address(const std::string& name) {
  const int device = device_for(image_);
  create_managed_variables(code_on(device), device);
  if (!managed_.contains(name)) fail(CUDA_ERROR_NOT_FOUND, cat("the library has no managed variable named ", name));
  return managed_.at(name);
}

// They outlive every context, so an initial value can hold the address of another managed variable only.
void CodeLibrary::create_managed_variables(const ptx::Module& code, int device) {
  std::vector<std::uint64_t> addresses(code.variables().size());
  std::vector<std::size_t> created;
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    const ptx::Variable& variable = code.variables()[index];
    if (!variable.managed) continue;
    if (!managed_.contains(variable.name)) {
      const std::uint64_t address = allocate_variable(variable, primary_context(device));
      gpu().memory.find(address)->context = nullptr;
      managed_.emplace(variable.name, address);
      created.push_back(index);
    }
    addresses[index] = managed_.at(variable.name);
  }
  for (const std::size_t index : created) initialize_variable(code, index, addresses);
}

void CodeLibrary::unload() {
  for (const auto& [name, kernel] : std::exchange(kernels_, {})) loaded_code().kernels.remove(kernel);
  for (const std::shared_ptr<Module>& module : modules()) unload_module(module);
  for (const auto& [name, address] : std::exchange(managed_, {})) gpu().memory.release(*gpu().memory.find(address));
}

}  // namespace cushim::sim
