// Loaded code. A ptx::Module is the code itself, which contexts may share; a Module is its instance in one of them.
#pragma once

#include <cuda.h>

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "device/handles.hpp"
#include "ptx/ptx.hpp"

namespace cushim::sim {

struct Context;
struct Function;
class CodeLibrary;
struct LibraryKernel;

/// The addresses of managed variables, by name.
using ManagedVariables = std::map<std::string, std::uint64_t>;

struct Module {
  Module(Context* owner, ptx::Module parsed) : context(owner), code(std::move(parsed)) {}

  Context* context;
  ptx::Module code;
  CUmodule handle = nullptr;
  bool of_library = false;  ///< it goes with its library, which owns its managed variables
  std::vector<std::uint64_t> variable_addresses;
  std::map<std::size_t, CUfunction> functions;
};

/// What a program may set on a kernel.
struct FunctionSettings {
  FunctionSettings() = default;
  explicit FunctionSettings(const ptx::Kernel& kernel);

  int max_dynamic_shared = 0;
  int carveout = -1;
  ptx::Dim3 required_cluster{0, 0, 0};
  bool non_portable_clusters = false;
  int cluster_policy = 0;
};

struct Function : FunctionSettings {
  std::shared_ptr<Module> module;
  std::size_t index = 0;
  CUfunction handle = nullptr;
  std::set<int> own_attributes;  ///< set on the function itself, so that its CUkernel's no longer apply

  const ptx::Kernel& kernel() const { return module->code.kernels()[index]; }
  /// For messages: demangled, and without parameters.
  std::string name() const { return ptx::demangled(kernel().name); }
  ptx::SourceLocation location(std::uint32_t instruction) const { return module->code.location(instruction); }
};

struct LoadedCode {
  Handles<CUmodule, Module> modules{"module"};
  Handles<CUfunction, Function> functions{"function"};
  Handles<CUlibrary, CodeLibrary> libraries{"library"};
  Handles<CUkernel, LibraryKernel> kernels{"kernel"};
};

LoadedCode& loaded_code();

/// Gives the code its variables in a context. A library passes the managed ones that its instances share.
std::shared_ptr<Module> load_module(Context& context, ptx::Module code, const ManagedVariables* shared = nullptr);
/// Runs the context's work first.
void unload_module(const std::shared_ptr<Module>& module);
/// With the variable's initial value left to the caller.
std::uint64_t allocate_variable(const ptx::Variable& variable, Context& context);
void initialize_variable(const ptx::Module& code, std::size_t index, std::span<const std::uint64_t> addresses);

/// These fail if the code has no such name.
std::size_t kernel_index(const ptx::Module& code, std::string_view name);
std::size_t variable_index(const ptx::Module& code, std::string_view name);

/// The same one each time.
std::shared_ptr<Function> function_of(const std::shared_ptr<Module>& module, std::size_t index);

/// A function by its handle. A CUkernel, which a launch takes too, gives its function in `context`, or if that is
/// null in the current one.
std::shared_ptr<Function> find_function(CUfunction handle, Context* context = nullptr);

/// Forgets the modules and functions of a context that is being destroyed. Their variables go with its other memory.
void forget_code(Context& context);

}  // namespace cushim::sim
