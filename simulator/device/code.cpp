#include "device/code.hpp"

#include <algorithm>

#include "device/code_library.hpp"
#include "device/coverage.hpp"
#include "device/gpu.hpp"

namespace cushim::sim {
namespace {

/// Without opting in to more.
constexpr int default_shared_bytes = 48 << 10;

void release_variables(const Module& module) {
  for (std::size_t index = 0; index < module.variable_addresses.size(); ++index) {
    if (module.of_library && module.code.variables()[index].managed) continue;
    gpu().memory.release(*gpu().memory.find(module.variable_addresses[index]));
  }
}

void create_variables(Module& module, const ManagedVariables* shared) {
  const std::span<const ptx::Variable> variables = module.code.variables();
  const auto is_shared = [shared](const ptx::Variable& variable) { return shared && variable.managed; };
  for (const ptx::Variable& variable : variables) {
    module.variable_addresses.push_back(is_shared(variable) ? shared->at(variable.name)
                                                            : allocate_variable(variable, *module.context));
  }
  for (std::size_t index = 0; index < variables.size(); ++index) {
    if (!is_shared(variables[index])) initialize_variable(module.code, index, module.variable_addresses);
  }
}

template <class Item>
std::size_t index_named(std::span<const Item> items, std::string_view name, const char* kind) {
  const auto found = std::ranges::find(items, name, &Item::name);
  if (found == items.end()) fail(CUDA_ERROR_NOT_FOUND, cat("the module has no ", kind, " named ", name));
  return static_cast<std::size_t>(found - items.begin());
}

}  // namespace

FunctionSettings::FunctionSettings(const ptx::Kernel& kernel)
    : max_dynamic_shared(std::max(default_shared_bytes - static_cast<int>(kernel.shared_bytes), 0)),
      required_cluster(kernel.required_cluster.value_or(ptx::Dim3{0, 0, 0})) {}

LoadedCode& loaded_code() {
  static LoadedCode& code = *new LoadedCode;
  return code;
}

std::uint64_t allocate_variable(const ptx::Variable& variable, Context& context) {
  const Allocation::Kind kind = variable.managed ? Allocation::Kind::managed : Allocation::Kind::variable;
  Allocation& allocation = gpu().memory.allocate(kind, variable.size, context);
  allocation.name = variable.name;
  allocation.counted = false;
  allocation.read_only = variable.constant;
  return allocation.address;
}

void initialize_variable(const ptx::Module& code, std::size_t index, std::span<const std::uint64_t> addresses) {
  const ptx::Variable& variable = code.variables()[index];
  std::span<std::byte> bytes = gpu().memory.piece(addresses[index], variable.size);
  // Through the host's own address, so that managed memory counts as written.
  if (variable.managed) bytes = {reinterpret_cast<std::byte*>(addresses[index]), variable.size};
  code.initialize(index, addresses, bytes);
}

std::shared_ptr<Module> load_module(Context& context, ptx::Module code, const ManagedVariables* shared) {
  const auto module = std::make_shared<Module>(&context, std::move(code));
  module->of_library = shared != nullptr;
  try {
    create_variables(*module, shared);
  } catch (...) {
    release_variables(*module);
    throw;
  }
  module->handle = shared ? loaded_code().modules.add_owned(module) : loaded_code().modules.add(module);
  list_source_lines(module->code);
  return module;
}

void unload_module(const std::shared_ptr<Module>& module) {
  finish_work(*module->context);
  if (!loaded_code().modules.contains(module->handle)) return;  // another thread may have come first, during that wait
  release_variables(*module);
  for (const auto& [index, function] : module->functions) loaded_code().functions.remove(function);
  loaded_code().modules.remove(module->handle);
}

std::size_t kernel_index(const ptx::Module& code, std::string_view name) {
  return index_named(code.kernels(), name, "kernel");
}

std::size_t variable_index(const ptx::Module& code, std::string_view name) {
  return index_named(code.variables(), name, "variable");
}

std::shared_ptr<Function> function_of(const std::shared_ptr<Module>& module, std::size_t index) {
  if (const auto known = module->functions.find(index); known != module->functions.end())
    return loaded_code().functions.at(known->second);
  const auto function = std::make_shared<Function>();
  function->module = module;
  function->index = index;
  static_cast<FunctionSettings&>(*function) = FunctionSettings(function->kernel());
  function->handle = loaded_code().functions.add_owned(function);
  module->functions.emplace(index, function->handle);
  return function;
}

std::shared_ptr<Function> find_function(CUfunction handle, Context* context) {
  const auto as_kernel = reinterpret_cast<CUkernel>(handle);
  if (!loaded_code().kernels.contains(as_kernel)) return loaded_code().functions.at(handle);
  LibraryKernel& kernel = *loaded_code().kernels.at(as_kernel);
  return kernel.function_in(context ? *context : current_context());
}

void forget_code(Context& context) {
  loaded_code().functions.remove_if([&](const auto& function) { return function->module->context == &context; });
  loaded_code().modules.remove_if([&](const auto& module) { return module->context == &context; });
}

}  // namespace cushim::sim
