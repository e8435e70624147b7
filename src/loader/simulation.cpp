#include "loader/simulation.hpp"

#include "../../simulator/hooks.h"
#include "base/tally.hpp"
#include "base/text.hpp"
#include "cushim_config.h"
#include "loader/common/settings.hpp"
#include "loader/diagnose/errors.hpp"
#include "loader/fork_state.hpp"
#include "loader/load.hpp"
#include "platform/process.hpp"
#include "platform/shared_memory.hpp"

namespace cushim::loader {
namespace {

/// Null unless that driver is simulated.
template <class Hook>
Hook* hook(const char* name, platform::LibraryHandle driver = loaded_handle(Library::driver)) {
  return driver ? function_in<Hook>(driver, name) : nullptr;
}

void* control_of(platform::LibraryHandle driver) {
  const auto get = hook<decltype(cushimSimControl)>("cushimSimControl", driver);
  return get ? get() : nullptr;
}

Result<void> load_simulated_driver(const std::string& folder, detail::FunctionRef<Result<void>(void*)> configure) {
  if (fork_state.forbids_cuda()) return forked_error(Library::driver);
  LoaderLock lock;
  if (const Verdict* earlier = cached(Library::driver, Stage::loaded)) {
    if (earlier->handle && earlier->info->simulated) return configure(control_of(earlier->handle));
    return Error(Reason::invalid_argument, Library::driver,
                 "the simulated GPU was turned on after cushim had looked for a real one",
                 "turn it on before any other use of cushim");
  }
  const Host host{.simulated_folder = folder};
  CUSHIM_LET(plan, find_plan(Library::driver, host));
  // Loading it in earnest asks for its version, which `configure` may choose.
  if (const platform::LibraryHandle handle = platform::open_library(plan.file.path).handle) {
    CUSHIM_TRY(configure(control_of(handle)));
  }
  Verdict verdict = choose(Library::driver, host, Goal::load);
  if (verdict.error) return *verdict.error;
  lock.log(Library::driver, verdict);
  remember(Library::driver, Stage::loaded, std::move(verdict));
  return {};
}

std::vector<std::string> possible_stub_folders(std::string_view built_in) {
  if (auto named = typed_path("CUSHIM_STUB_DIR")) return {std::move(*named)};
  std::vector<std::string> folders;
  if (!built_in.empty()) folders.emplace_back(built_in);
  for (const platform::SearchFolder& place : platform::user_library_folders()) {
    folders.push_back(platform::join(place.path, "cushim/stubs"));
  }
  const std::string home = platform::parent(platform::executable_path());
  folders.push_back(platform::join(home, CUSHIM_STUBS_FROM_BINDIR));
  folders.push_back(platform::join(home, "stubs"));
  folders.emplace_back(CUSHIM_STUBS_INSTALLED);
  return folders;
}

}  // namespace

std::optional<Error> left_out_of_simulation(Library library) {
  const auto provides = hook<decltype(cushimSimProvides)>("cushimSimProvides");
  if (!provides || provides(entry(library).name) != 0) return std::nullopt;
  return Error(Reason::not_found, library, cat("the simulated host has no ", entry(library).title),
               "take it out of the simulation's `without` list");
}

std::optional<std::string> last_simulated_failure() {
  const auto get = hook<decltype(cushimSimLastMessage)>("cushimSimLastMessage");
  if (!get) return std::nullopt;
  const char* message = nullptr;
  return get(&message) == 0 ? message : "";
}

void simulated_owned_scope(int step) noexcept {
  if (const auto scope = hook<decltype(cushimSimOwnedScope)>("cushimSimOwnedScope")) scope(step);
}

void note_gpu_denied(const Error& error) {
  const std::optional<std::string> name = platform::typed_value(tally_variable);
  const bool is_asked_for = error.library() != Library::driver && platform::typed_value("CUSHIM_SIM_WITHOUT");
  static constinit std::atomic<bool> is_noted = false;
  if (!name || is_asked_for || is_noted.exchange(true)) return;
  auto* tally = static_cast<Tally*>(platform::attach_shared_memory(*name, sizeof(Tally)));
  if (tally) tally->why_no_gpu.set_once(error.message());
}

}  // namespace cushim::loader

namespace cushim::detail {

Result<std::string> find_stub_folder(std::string_view built_in) {
  const std::string name = loader::file_name_of(Library::driver);
  const std::vector<std::string> folders = loader::possible_stub_folders(built_in);
  for (const std::string& folder : folders) {
    const platform::File file(platform::join(folder, name));
    const platform::Binary binary = file ? platform::read_binary(file) : platform::Binary{};
    if (binary.simulated && binary.defect.empty()) return platform::real_path(folder);
  }
  return Error(Reason::not_found, Library::driver, cat("the simulated ", name, " is not in ", folders.back()),
               "set CUSHIM_STUB_DIR to what `pkg-config --variable=stubdir cushim-testing` prints");
}

Result<void> load_simulation(std::string_view built_in, FunctionRef<Result<void>(void*)> configure) {
  if (void* control = simulation_control()) return configure(control);
  CUSHIM_LET(folder, find_stub_folder(built_in));
  return loader::load_simulated_driver(folder, configure);
}

void* simulation_control() noexcept { return loader::control_of(loader::loaded_handle(Library::driver)); }

}  // namespace cushim::detail
