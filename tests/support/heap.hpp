// For tests that memory does not grow.
#pragma once

#include <optional>

#include "support/harness.hpp"

#if defined(__GLIBC__)
#include <malloc.h>
#endif

/// In bytes. It is known only from glibc, and not under a sanitizer.
inline std::optional<std::size_t> heap_in_use() {
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
  const struct mallinfo2 heap = mallinfo2();
  if (!under_sanitizer) return heap.uordblks + heap.hblkhd;
#endif
  return std::nullopt;
}
