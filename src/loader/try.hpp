// Early returns for Result, and the barrier that keeps exceptions inside the library.
#pragma once

#include <utility>

#include "cushim/result.hpp"

/// Returns the expression's error, if it has one.
#define CUSHIM_TRY(...)                                                         \
  do {                                                                          \
    if (const auto& cushim_tried = (__VA_ARGS__); !cushim_tried) [[unlikely]] { \
      return cushim_tried.error();                                              \
    }                                                                           \
  } while (false)

/// The same, and otherwise declares `name` as a reference to its value.
#define CUSHIM_LET(name, ...)         \
  auto name##_result = (__VA_ARGS__); \
  if (!name##_result) [[unlikely]]    \
    return name##_result.error();     \
  [[maybe_unused]] auto& name = *name##_result /* NOLINT(bugprone-macro-parentheses) */

namespace cushim {

/// For destructors and other places where there is nobody to tell that memory ran out.
template <class Body>
void ignore_exceptions(Body&& body) noexcept {
  try {
    std::forward<Body>(body)();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace cushim
