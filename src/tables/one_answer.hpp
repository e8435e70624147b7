// The drop-in gives one answer for all that a program links. Directly linked, the program would start only if all its
// libraries were there, so its author never checks for them.
#pragma once

#include <atomic>

#include "cushim/error.hpp"

namespace cushim::detail {

// A set of libraries has a bit for each Library.

/// Those of Options::optional and cushim_allow_missing().
CUSHIM_API unsigned optional_libraries() noexcept;

/// Whether each of them that is not optional has been located, and is not disabled. It starts the driver, and loads
/// nothing else. cushim_message() then explains a "no".
CUSHIM_API bool has_libraries(unsigned libraries) noexcept;

/// Prints a line for each of NVIDIA's libraries without which the module that holds `address` cannot be loaded.
CUSHIM_API void warn_of_direct_links(const void* address, bool including_cudart) noexcept;

/// cudart's majors differ in their functions' parameters, so only the program's own will do.
CUSHIM_API void use_cudart_major(int major) noexcept;

}  // namespace cushim::detail
