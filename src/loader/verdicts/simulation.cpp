#include "loader/verdicts/simulation.hpp"

#include "base/text.hpp"
#include "cushim_config.h"
#include "loader/settings.hpp"
#include "loader/verdicts/verdicts.hpp"
#include "platform/process.hpp"

namespace cushim::detail {
namespace {

void* control_of(platform::LibraryHandle driver) {
  const auto get = driver ? loader::function_in<void*()>(driver, "cushimSimControl") : nullptr;
  return get ? get() : nullptr;
}

}  // namespace

Result<std::string> find_stub_folder(std::string_view built_in) {
  const std::string name = loader::file_name_of(Library::driver), home = platform::parent(platform::executable_path());
  std::vector<std::string> folders;
  if (auto named = loader::typed_path("CUSHIM_STUB_DIR")) {
    folders = {std::move(*named)};
  } else {
    if (!built_in.empty()) folders.emplace_back(built_in);
    for (const auto& place : platform::user_library_folders())
      folders.push_back(platform::join(place.path, "cushim/stubs"));
    folders.insert(folders.end(), {platform::join(home, CUSHIM_STUBS_FROM_BINDIR), platform::join(home, "stubs"),
                                   CUSHIM_STUBS_INSTALLED});
  }
  for (const std::string& folder : folders) {
    const Result<loader::Candidate> file = loader::examine(Library::driver, platform::join(folder, name), "");
    if (file && file->binary.simulated) return platform::real_path(folder);
  }
  return Error(Reason::not_found, Library::driver, cat("the simulated ", name, " is not in ", folders.back()),
               "set CUSHIM_STUB_DIR to what `pkg-config --variable=stubdir cushim-testing` prints");
}

Result<void> load_simulation(std::string_view built_in, FunctionRef<Result<void>(void*)> configure) {
  if (void* control = simulation_control()) return configure(control);
  CUSHIM_LET(folder, find_stub_folder(built_in));
  return loader::load_simulated_driver(folder,
                                       [&](platform::LibraryHandle driver) { return configure(control_of(driver)); });
}

void* simulation_control() noexcept { return control_of(loader::loaded_handle(Library::driver)); }

}  // namespace cushim::detail
