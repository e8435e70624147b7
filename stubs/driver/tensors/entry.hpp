// What the functions of stubs/driver/tensors/tensor_hooks.h share.
#pragma once

#include "driver/api.hpp"
#include "driver/tensors/tensor_hooks.h"

namespace cushim::sim {

/// Runs `body` as an entry point of that name, which must last for ever, and gives its status.
int enter_tensor_hook(const char* name, detail::FunctionRef<void()> body) noexcept;

/// The device's primary context, which becomes current if the thread has none, as with cudart.
Context& tensor_context(int device);
/// Null is that device's legacy stream.
Stream& tensor_stream(int device, CUstream handle);

/// The detector's byte for each of these, which is 1 if it is written. Null if nothing follows them.
std::uint8_t* written_flags(const Allocation& allocation, std::uint64_t address, std::size_t size);

}  // namespace cushim::sim
