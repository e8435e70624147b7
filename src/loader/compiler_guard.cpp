// For their own caches, NVRTC and nvJitLink open and start whichever driver the OS finds, past all of cushim's checks.
#include <algorithm>
#include <atomic>

#include "base/exceptions.hpp"
#include "base/text.hpp"
#include "loader/cache.hpp"
#include "loader/exports.hpp"
#include "loader/fork_state.hpp"

namespace cushim::loader {
namespace {

/// nvrtcCompileProgram and nvJitLinkCreate.
using TakesOptions = int (*)(void* object, int count, const char* const* options);

template <Library library>
constinit std::atomic<TakesOptions> real_function = nullptr;

bool is_no_cache(const char* option) { return option && is_one_of(option, {"-no-cache", "--no-cache"}); }

bool has_started_real_driver() {
  const Verdict* driver = cached(Library::driver, Stage::usable);
  return driver && !driver->error && !driver->info->simulated && !fork_state.forbids_cuda();
}

/// Null for a release that opens no driver.
const char* no_cache_option(Library library) {
  const Verdict& compiler = *cached(library, Stage::loaded);
  const Version version = compiler.info->version;
  if (library == Library::nvrtc) return version >= Version{12, 9} ? "--no-cache" : nullptr;
  if (version >= Version{12, 5}) return "-no-cache";
  // nvJitLink 12.1 to 12.4 take only this spelling, and the first two do not tell their version.
  return platform::find_symbol(compiler.handle, "__nvJitLinkCreate_12_1") ? "--no-cache" : nullptr;
}

template <Library library>
int guarded(void* object, int count, const char* const* options) noexcept {
  const TakesOptions real = real_function<library>;
  const char* no_cache = has_started_real_driver() ? nullptr : no_cache_option(library);
  const bool is_malformed = count < 0 || (count > 0 && !options);  // which is the library's to say
  if (!no_cache || is_malformed || std::any_of(options, options + count, is_no_cache))
    return real(object, count, options);
  int status = entry(library).statuses.absent;
  ignore_exceptions([&] {
    std::vector<const char*> all(options, options + count);
    all.push_back(no_cache);
    status = real(object, count + 1, all.data());
  });
  return status;
}

template <Library library>
void* guard(void* function) {
  real_function<library> = reinterpret_cast<TakesOptions>(function);
  return reinterpret_cast<void*>(&guarded<library>);
}

}  // namespace

void* guard_compiler(Library library, std::string_view name, void* function) {
  if (!function) return nullptr;
  if (library == Library::nvrtc && name == "nvrtcCompileProgram") return guard<Library::nvrtc>(function);
  if (library == Library::jit_link && contains(name, "nvJitLinkCreate")) return guard<Library::jit_link>(function);
  return function;
}

}  // namespace cushim::loader
