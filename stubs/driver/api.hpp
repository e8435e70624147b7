// What every file of the driver's entry points uses.
#pragma once

#include <cstring>
#include <span>

#include "device/gpu.hpp"
#include "driver/newer_names.hpp"

namespace cushim::sim {

/// Refuses an argument, with CUDA_ERROR_INVALID_VALUE.
inline void check_value(bool is_valid, std::string_view why) { require(is_valid, CUDA_ERROR_INVALID_VALUE, why); }

/// Fails for null.
template <class T>
T& pointee(T* pointer) {
  check_value(pointer != nullptr, "a pointer argument is null");
  return *pointer;
}

/// Stores a result, for an entry point to return.
template <class T, class Value>
CUresult give(T* pointer, const Value& value) {
  pointee(pointer) = static_cast<T>(value);
  return CUDA_SUCCESS;
}

/// The same, where the type depends on which attribute was asked for.
template <class T>
CUresult give_as(void* pointer, T value) {
  std::memcpy(&pointee(static_cast<char*>(pointer)), &value, sizeof value);  // NOLINT(bugprone-sizeof-expression)
  return CUDA_SUCCESS;
}

template <class T>
std::span<T> list_of(T* first, std::size_t count) {
  check_value(first || count == 0, "a list is null");
  return {first, count};
}

inline void check_flags(std::uint64_t flags, std::uint64_t known) {
  if ((flags & ~known) != 0) fail(CUDA_ERROR_INVALID_VALUE, cat("the flags, ", flags, ", have an unknown bit"));
}

/// The value of an enumeration as a caller passed it, which a newer header may have added.
template <class Enum>
int number_of(const Enum& value) {
  int number = 0;
  std::memcpy(&number, &value, sizeof number);
  return number;
}

/// The context that a function is given, where null means the current one.
inline Context& given_or_current(CUcontext handle) { return live_context(handle ? handle : current_handle()); }

}  // namespace cushim::sim
