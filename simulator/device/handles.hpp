// The driver's handles.
#pragma once

#include <cuda.h>

#include <memory>

#include "common/registry.hpp"

namespace cushim::sim {

/// A number that has not been given before. Handles are made of them.
std::uint64_t next_id();

/// Queued work shares the objects, which may therefore outlive their handles.
template <class Handle, class Object, CUresult invalid = CUDA_ERROR_INVALID_HANDLE>
class Handles : public Registry<Handle, std::shared_ptr<Object>, invalid> {
 public:
  using Handles::Registry::Registry;

  /// Programs hand the driver null on purpose, as in the clean-up of what they never made, so that is not reported.
  const std::shared_ptr<Object>& at(Handle handle, CUresult otherwise = invalid) {
    if (!handle) fail(otherwise, cat("the ", this->kind_, " is null"));
    return Handles::Registry::at(handle, otherwise);
  }
};

}  // namespace cushim::sim
