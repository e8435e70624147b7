// Turns what went wrong into an Error that says what to mend.
#pragma once

#include <optional>
#include <string>

#include "loader/inspect/candidate.hpp"
#include "platform/library.hpp"

namespace cushim::loader {

struct LoadedDriver {
  std::string path;
  Origin origin;
  platform::LibraryHandle handle;
  bool inherited = false;  ///< a parent may have started it before the fork
};

/// Whether the copy that failed with `error` came nearer to working than the one that failed with `other`.
bool came_nearer(const Error& error, const Error& other);

/// The error if CUDA_VISIBLE_DEVICES hides every device, whatever the host has.
std::optional<Error> hidden_devices_error();

Error not_found_error(Library library, const Names& sonames, bool no_sign_of_gpu);
Error no_stand_in_error(Library library, const Names& sonames, const std::string& simulated_folder);
Error not_simulated_error(Library library);
Error missing_symbol_error(Library library, const Candidate& file, const char* function);
/// For a passing lack of memory or of descriptors.
Error out_of_resources_error(Library library, const std::string& message);
/// For a file that came with another driver than the kernel module's.
Error mismatch_error(Library library, const std::string& path, Origin origin, const std::string& detail, int code);
/// For a failure of one of the calls that start the driver.
Error init_error(const char* call, int code, const LoadedDriver& driver);
Error no_device_error(const std::string& detail, int code);
Error forked_error(Library library);
Error forked_inside_error(Library library);

}  // namespace cushim::loader
