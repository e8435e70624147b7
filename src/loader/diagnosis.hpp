// Turns what went wrong into words that say what to mend.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/candidate.hpp"
#include "platform/library.hpp"

namespace cushim::loader {

inline constexpr int status_stub_library = 34;

inline Version cuda_version(int number) { return {number / 1000, number % 1000 / 10, 0}; }

/// Such as "580.65.06", where Linux tells it.
std::optional<std::string> kernel_module_version();
/// The same from a driver's real file name. Empty where the name does not tell.
std::string driver_release(const std::string& real_path);

/// The error if CUDA_VISIBLE_DEVICES hides every device, whatever the host has.
std::optional<Error> hidden_devices_error();

Error not_found_error(Library library, const std::vector<std::string>& names, const std::string& simulated_folder);
Error link_stub_error(Library library, const Candidate& file, int code);
/// For a failure of one of the calls that start the driver at `path`.
Error init_error(const char* call, int code, const std::string& path, platform::LibraryHandle driver);
Error no_device_error(const std::string& detail, int code);
Error forked_error(Library library);

}  // namespace cushim::loader
