// A CUlibrary: code that belongs to no context. Each device and context gets it when it first needs it.
#pragma once

#include "device/code.hpp"
#include "images/image.hpp"

namespace cushim::sim {

/// A CUkernel.
struct LibraryKernel {
  CodeLibrary* library = nullptr;
  std::string name;
  std::map<int, FunctionSettings> settings;  ///< by device

  const ptx::Kernel& kernel_on(int device) const;
  FunctionSettings& settings_on(int device);
  std::shared_ptr<Function> function_in(Context& context) const;
};

class CodeLibrary {
 public:
  explicit CodeLibrary(code::Image image) : image_(std::move(image)) {}

  /// A refusal is remembered, so that its reason is shown once.
  const ptx::Module& code_on(int device);
  /// For the current context's device, or else for the first device that takes it.
  const ptx::Module& code();
  std::shared_ptr<Module> module_in(Context& context);
  /// Those whose contexts live.
  std::vector<std::shared_ptr<Module>> modules() const;

  /// The same one each time. It fails if there is no such kernel.
  CUkernel kernel_named(const std::string& name);
  /// It needs no context.
  std::uint64_t managed_address(const std::string& name);
  void unload();

  CUlibrary handle = nullptr;

 private:
  void create_managed_variables(const ptx::Module& code, int device);

  code::Image image_;
  std::map<int, std::variant<ptx::Module, Outcome>> code_;  ///< by compute capability
  std::map<const Context*, CUmodule> modules_;
  std::map<std::string, CUkernel> kernels_;
  ManagedVariables managed_;
};

}  // namespace cushim::sim
