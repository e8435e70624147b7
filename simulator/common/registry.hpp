// The objects behind the handles and descriptors of a stand-in.
#pragma once

#include <map>

#include "base/immortal.hpp"
#include "common/services.hpp"

namespace cushim::sim {

/// One kind of handle. None is given twice, so a stale one is always noticed, and refused with the status `invalid`.
/// The objects outlive main(), since a program may release a handle from its own destructors.
template <class Handle, class Object, auto invalid>
class Registry {
 public:
  using Status = decltype(invalid);

  /// Each handle has the bits of `mark` set, by which another library can tell it.
  explicit constexpr Registry(const char* kind, std::uint64_t mark = 0) : kind_(kind), mark_(mark) {}

  /// The handle is a leak unless it is removed.
  Handle add(Object object) {
    const auto handle = reinterpret_cast<Handle>(services().track(kind_) | mark_);
    objects_->emplace(handle, std::move(object));
    return handle;
  }

  /// For an object that goes with its owner, and so cannot leak.
  Handle add_owned(Object object) {
    const Handle handle = add(std::move(object));
    untrack(handle);
    return handle;
  }

  bool contains(Handle handle) { return objects_->contains(handle); }

  Object& at(Handle handle, Status otherwise = invalid) {
    if (!handle) reject(otherwise, cat("the ", kind_, " is null"));
    const auto found = objects_->find(handle);
    if (found == objects_->end()) reject(otherwise, cat("the ", kind_, " was destroyed, or never made"));
    return found->second;
  }

  void remove(Handle handle) {
    const auto removed = objects_->extract(handle);  // its destructor may remove others
    untrack(handle);
  }

  template <class Predicate>
  void remove_if(Predicate matches) {
    std::vector<Handle> matching;
    for (const auto& [handle, object] : *objects_) {
      if (matches(object)) matching.push_back(handle);
    }
    for (const Handle handle : matching) remove(handle);
  }

  // The whole of a library's Create and Destroy functions.

  void create(Handle* result, Object object = {}) {
    if (!result) reject(invalid, cat("the place for the new ", kind_, " is null"));
    *result = add(std::move(object));
  }

  /// For a descriptor in the caller's own memory, which is never destroyed and so cannot leak.
  void create_at(Handle place, Object object) {
    if (!place) reject(invalid, cat("the ", kind_, " is null"));
    objects_->insert_or_assign(place, std::move(object));
  }

  /// Null is accepted.
  void destroy(Handle handle) {
    if (!handle) return;
    at(handle);
    remove(handle);
  }

 protected:
  const char* kind_;

 private:
  void untrack(Handle handle) const { services().untrack(reinterpret_cast<std::uint64_t>(handle) & ~mark_); }

  std::uint64_t mark_;
  Immortal<std::map<Handle, Object>> objects_;
};

}  // namespace cushim::sim
