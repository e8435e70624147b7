#include "loader/mapped_driver.hpp"

#include "base/exceptions.hpp"
#include "loader/bindings.hpp"
#include "loader/cache.hpp"
#include "loader/fork_state.hpp"

namespace cushim::loader {
namespace {

/// 0 where there is no driver, or the call fails.
template <class Value>
Value ask_mapped_driver(const char* function) noexcept {
  Value value{};
  ignore_exceptions([&] {
    if (fork_state.forbids_cuda() || !entry(Library::driver).compiled_in) return;
    const std::optional<std::string> path = platform::mapped_library(file_name_of(Library::driver));
    const platform::LibraryHandle driver = path ? platform::open_library(*path).handle : nullptr;
    if (!driver) return;
    const auto ask = function_in<int(Value*)>(driver, function);
    if (!ask || ask(&value) != 0) value = {};
    platform::close_library(driver);
  });
  return value;
}

}  // namespace

bool host_started_driver() noexcept { return ask_mapped_driver<int>("cuDeviceGetCount") > 0; }

bool thread_has_context() noexcept {
  if (fork_state.forbids_cuda() || !loaded_handle(Library::driver))
    return ask_mapped_driver<CUcontext>("cuCtxGetCurrent") != nullptr;
  CUcontext current = nullptr;
  return nv::cuCtxGetCurrent.status(&current) == 0 && current;
}

}  // namespace cushim::loader
