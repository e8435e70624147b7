#include "tables/dropin/cudart.hpp"

#include "cushim/api/cudart.hpp"
#include "loader/exports.hpp"
#include "tables/dropin/linked.hpp"

namespace cushim::dropin {
namespace {

/// Keeps this executable or shared library in the process's list for as long as it is loaded.
class ThisModule : Link {
 public:
  ThisModule() noexcept : Link(Library::cudart) {
    detail::use_cudart_major(module_.major);
    libraries_of_other_modules = detail::libraries_of_cudart_modules;
    detail::add_cudart_module(module_);
  }
  ThisModule(const ThisModule&) = delete;
  ThisModule& operator=(const ThisModule&) = delete;
  ~ThisModule() { detail::remove_cudart_module(module_); }

 private:
  detail::CudartModule module_{cushim_program_cudart_version / 1000, required_libraries, register_with, nullptr};
};

CUSHIM_EARLY_STATIC ThisModule this_module;

}  // namespace

bool may_use_cudart() noexcept {
  // A plug-in that comes later must not take cudart from code that is using it.
  static constinit std::atomic<bool> in_use = false;
  if (in_use) return true;
  warn_of_direct_links();
  if (has_linked_libraries()) in_use = true;
  return in_use;
}

bool CudartExport::find() noexcept {
  // Loading the table also hands cudart the program's kernels.
  const bool is_loaded = may_use_cudart() && &api::cudart() != &api::private_absent_cudart;
  void* function = is_loaded ? detail::find_export(Library::cudart, name_).function : nullptr;
  if (function) {
    function_.store(function, std::memory_order_release);
  } else {
    detail::last_cudart_error() = is_loaded ? cudaErrorNotSupported : cudaErrorNoDevice;
  }
  return function != nullptr;
}

}  // namespace cushim::dropin
