// The objects behind a library's handles and descriptors.
#pragma once

#include <map>

#include "common/services.hpp"

namespace cushim::sim::math {

/// One kind of handle or descriptor. `bad` is the library's status for one that is null or stale.
template <class Handle, class Object, auto bad>
class Objects {
 public:
  using Status = decltype(bad);

  /// Each handle has the bits of `mark` set, by which another library can tell it.
  explicit constexpr Objects(const char* kind, std::uint64_t mark = 0) : kind_(kind), mark_(mark) {}

  Status create(Handle* result, Object object = {}) {
    if (!result) reject(bad, cat("the place for the new ", kind_, " is null"));
    *result = reinterpret_cast<Handle>(services().track(kind_) | mark_);
    table().emplace(*result, std::move(object));
    return success;
  }

  /// For a descriptor in the caller's own memory, which is never destroyed and so cannot leak.
  Status create_at(Handle place, Object object) {
    if (!place) reject(bad, cat("the ", kind_, " is null"));
    table().insert_or_assign(place, std::move(object));
    return success;
  }

  Object& at(Handle handle) {
    if (!handle) reject(bad, cat("the ", kind_, " is null"));
    const auto found = table().find(handle);
    if (found == table().end()) reject(bad, cat("the ", kind_, " was destroyed, or never made"));
    return found->second;
  }

  /// Null is let pass.
  Status destroy(Handle handle) {
    if (!handle) return success;
    at(handle);
    table().erase(handle);
    services().untrack(reinterpret_cast<std::uint64_t>(handle) & ~mark_);
    return success;
  }

 private:
  static constexpr Status success{};

  // Never destroyed, since a program may release a handle from its own destructors.
  std::map<Handle, Object>& table() {
    if (!table_) table_ = new std::map<Handle, Object>;
    return *table_;
  }

  const char* kind_;
  std::uint64_t mark_;
  std::map<Handle, Object>* table_ = nullptr;
};

}  // namespace cushim::sim::math
