// All that the library knows of the simulated GPU. It is loaded as a real driver is, and has a few more exports.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cushim/function_ref.hpp"
#include "cushim/result.hpp"

namespace cushim::loader {

/// The error if the loaded driver is simulated, and its host is to lack that library.
std::optional<Error> left_out_of_simulation(Library library);
/// Why this thread's last call to fail did. Nothing unless the loaded driver is simulated.
std::optional<std::string> last_simulated_failure();
/// Between a step of 1 and one of -1, what this thread makes on the simulated GPU is cushim's own, and no leak.
void simulated_owned_scope(int step) noexcept;
/// Under `cushim simulate`, tells the command why the program gets no GPU, where the simulated driver cannot know.
void note_gpu_denied(const Error& error);

}  // namespace cushim::loader

// For cushim-testing and `cushim simulate`.
namespace cushim::detail {

/// The first that has a driver: CUSHIM_STUB_DIR, `built_in`, one near the run path or the program, the installed one.
Result<std::string> find_stub_folder(std::string_view built_in);

/// Loads the simulated driver whatever the settings say. `configure` gets its controls before anything is asked of it.
CUSHIM_API Result<void> load_simulation(std::string_view built_in, FunctionRef<Result<void>(void*)> configure);
/// Null unless the loaded driver is simulated.
CUSHIM_API void* simulation_control() noexcept;

}  // namespace cushim::detail
