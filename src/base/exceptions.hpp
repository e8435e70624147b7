// The barrier that keeps exceptions inside the library.
#pragma once

#include <utility>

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
