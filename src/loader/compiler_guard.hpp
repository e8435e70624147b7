// For their own caches, NVRTC and nvJitLink open and start whichever driver the OS finds, past all of cushim's checks.
#pragma once

#include <string_view>

#include "cushim/error.hpp"

namespace cushim::loader {

/// What to call in place of a library's `function`. For those that would do so, it is one that turns the cache off
/// unless cushim has started a driver.
void* guard_compiler(Library library, std::string_view name, void* function);

}  // namespace cushim::loader
