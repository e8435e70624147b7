// Objects behind handles.
#pragma once

#include <cuda.h>

#include <map>
#include <memory>

#include "device/journal.hpp"
#include "entry/services.hpp"

namespace cushim::sim {

/// A number that has not been given before. Handles are made of them, so a stale one is always noticed.
std::uint64_t next_id();

template <class Handle, class Object>
class Registry {
 public:
  explicit Registry(const char* kind, bool can_leak = true) : kind_(kind), can_leak_(can_leak) {}

  Handle add(std::shared_ptr<Object> object) {
    const std::uint64_t id = next_id();
    const auto handle = reinterpret_cast<Handle>(id);
    objects_.emplace(handle, std::move(object));
    if (can_leak_) track(id, kind_);
    return handle;
  }

  bool contains(Handle handle) const { return objects_.contains(handle); }

  const std::shared_ptr<Object>& at(Handle handle, CUresult otherwise = CUDA_ERROR_INVALID_HANDLE) const {
    if (!handle) fail(otherwise, cat("the ", kind_, " is null"));
    const auto found = objects_.find(handle);
    if (found == objects_.end()) reject(otherwise, cat("the ", kind_, " was destroyed, or never made"));
    return found->second;
  }

  void remove(Handle handle) {
    const auto removed = objects_.extract(handle);  // its destructor may remove others
    untrack(reinterpret_cast<std::uint64_t>(handle));
  }

  template <class Predicate>
  void remove_if(Predicate is_doomed) {
    std::vector<Handle> doomed;
    for (const auto& [handle, object] : objects_) {
      if (is_doomed(*object)) doomed.push_back(handle);
    }
    for (const Handle handle : doomed) remove(handle);
  }

 private:
  const char* kind_;
  bool can_leak_;
  std::map<Handle, std::shared_ptr<Object>> objects_;
};

}  // namespace cushim::sim
