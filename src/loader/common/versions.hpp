// Versions, as file names and the kernel module spell them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cushim/availability.hpp"

namespace cushim::loader {

inline constexpr int oldest_driver_branch = 525;

/// From a number such as 12040.
inline Version cuda_version(int number) { return {number / 1000, number % 1000 / 10, 0}; }
/// The last run of numbers and dots in `text`. Its parts that are left out are 0.
Version last_version_in(std::string_view text);

/// Such as "580.65.06". Empty where Linux does not tell.
std::string kernel_module_release();
/// The same from the real name of a file that came with the driver. Empty where the name does not tell.
std::string release_in_name(const std::string& real_path);
/// False where either is unknown.
inline bool releases_differ(const std::string& a, const std::string& b) { return !a.empty() && !b.empty() && a != b; }
/// Whether that driver is in a forward-compatibility package's folder.
bool is_compat_driver(const std::string& path);

}  // namespace cushim::loader
