#include "loader/cache.hpp"

#include "base/immortal.hpp"
#include "base/text.hpp"
#include "loader/common/log.hpp"
#include "loader/common/versions.hpp"
#include "loader/diagnose/kernel.hpp"
#include "loader/fork_state.hpp"

namespace cushim::loader {
namespace {

constinit std::array<Immortal<Verdict>, library_count> loaded_libraries;
constinit Immortal<Verdict> started_driver;

Immortal<Verdict>& slot(Library library, Stage stage) {
  return library == Library::driver && stage == Stage::usable ? started_driver : loaded_libraries[index_of(library)];
}

/// Each counts as the first of its generation.
void add_gpus_of_kernel(Host& host) {
  for (const kernel::Gpu& gpu : kernel::gpus()) {
    switch (kernel::generation_at(gpu.address)) {
      case kernel::Generation::maxwell_to_volta: host.add_gpu(50); break;
      case kernel::Generation::turing_to_hopper: host.add_gpu(75); break;
      case kernel::Generation::blackwell_or_newer: host.add_gpu(100); break;
      default: break;
    }
  }
}

}  // namespace

const Verdict* cached(Library library, Stage stage) noexcept { return slot(library, stage).peek(); }

platform::LibraryHandle loaded_handle(Library library) noexcept {
  const Verdict* verdict = cached(library, Stage::loaded);
  return verdict ? verdict->handle : nullptr;
}

Host known_host(Library library) {
  constexpr int first_branch_of_13 = 580;
  Host host{.module = kernel_module_release()};
  if (const Verdict* driver = cached(Library::driver, Stage::loaded); driver && !driver->error) {
    host.driver = driver->info->version;
    if (driver->info->simulated) host.simulated_folder = platform::parent(platform::real_path(driver->info->path));
  } else if (!host.module.empty() && last_version_in(host.module).major < first_branch_of_13) {
    host.driver = {12, 0};
  }
  if (const Verdict* started = cached(Library::driver, Stage::usable)) {
    for (const DeviceInfo& device : started->devices) host.add_gpu(device.sm());
  }
  // A compiler starts no driver, so it may be chosen before any has told of the GPUs.
  const bool is_compiler = !entry(library).needs_driver && !entry(library).comes_with_driver;
  if (is_compiler && host.highest_sm == 0 && !host.module.empty()) add_gpus_of_kernel(host);
  return host;
}

VerdictPtr remember(Library library, Stage stage, Verdict verdict) {
  if (verdict.transient) return shared(std::move(verdict));
  return unowned(slot(library, stage).offer(std::make_unique<Verdict>(std::move(verdict))));
}

LoaderLock::LoaderLock() : lock_(fork_state.loader_mutex()) {}

LoaderLock::~LoaderLock() {
  lock_.unlock();
  for (const std::string& line : lines_) trace(line);
}

void LoaderLock::log(Library library, std::string_view text) {
  if (is_tracing()) lines_.push_back(cat(to_string(library), ": ", text));
}

void LoaderLock::log(Library library, const Verdict& verdict) {
  if (!is_tracing()) return;
  for (const TriedFile& file : verdict.tried) log(library, cat(file.path, ": ", file.outcome));
  for (const std::string& warning : verdict.warnings) log(library, "warning: " + warning);
  if (const auto& error = verdict.error) {
    log(library, cat("unavailable (", to_string(error->reason()), "): ", error->message()));
  } else {
    log(library, cat("version ", to_string(verdict.info->version), ", via ", verdict.info->found_via));
  }
}

}  // namespace cushim::loader
