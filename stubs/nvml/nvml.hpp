// As much of NVML's binary interface as the stand-in needs. Many toolkits come without nvml.h.
//
// A function that returns nothing has succeeded unless it throws.
#pragma once

#include <string>

#include "common/services.hpp"

namespace cushim::sim::nvml {

enum Status : int {
  success = 0,
  uninitialized = 1,
  invalid_argument = 2,
  not_supported = 3,
  not_found = 6,
  insufficient_size = 7,
  function_not_found = 13,
  out_of_memory = 20,
  unknown = 999,
};

using Device = struct OpaqueDevice*;

struct Memory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

struct VersionedMemory {
  unsigned version;
  unsigned long long total;
  unsigned long long reserved;
  unsigned long long free;
  unsigned long long used;
};

struct PciInfo {
  char short_bus_id[16];
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  char bus_id[32];
};

void require_initialized();

/// Stores a result.
template <class T, class Value>
void answer(T* result, const Value& value) {
  require(result != nullptr, invalid_argument, "a pointer argument is null");
  *result = static_cast<T>(value);
}

void answer_text(char* buffer, unsigned size, const std::string& value);

}  // namespace cushim::sim::nvml
