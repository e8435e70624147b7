// Code as a program hands it over, in any of its wrappings, and the PTX that a device gets from it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "images/cubin.hpp"

namespace cushim::sim::code {

/// What an image has for one device.
struct DeviceCode {
  /// Several need linking.
  std::vector<std::string> ptx = {};
  /// A GPU would run machine code in its place, so the driver need not know the PTX's version.
  bool is_precompiled = false;
  /// Why a part of the image gave no PTX, and the cure. Empty if all did.
  std::string missing = {};
  int missing_status = 0;
};

class Image {
 public:
  /// Copies PTX, a cubin, a fatbin, or what nvcc's wrapper of one points to. Each says where it ends.
  static Image at(const void* start);
  /// The same, but for the wrapper, from bytes of a known size.
  static Image of(std::string bytes);

  DeviceCode code_for(int sm) const;
  /// From the machine code that a real device would run. Empty if there is none, or if it cannot be read.
  RegisterCounts register_counts(int sm) const;

 private:
  std::string bytes_;
  /// The fatbins that `nvcc -rdc=true` linked into `bytes_`, which itself holds machine code alone.
  std::vector<std::string> link_inputs_;
};

/// What each fatbin in a host object file, or in an archive of them, has for a device.
std::vector<DeviceCode> code_in_host_file(std::string_view file, int sm);

}  // namespace cushim::sim::code
