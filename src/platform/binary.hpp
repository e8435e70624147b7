// Reads a shared library's headers, to learn whether it is safe to load. The bytes are not trusted.
#pragma once

#include <string>
#include <vector>

#include "platform/files.hpp"
#include "platform/system.hpp"

namespace cushim::platform {

struct Binary {
  /// Why it must not be loaded, worded to follow its path: "is truncated: …". Empty if it is sound.
  std::string defect;
  std::string soname;
  std::vector<std::string> needed;
  std::string rpath;
  std::string runpath;
  bool simulated = false;  ///< it has the section that marks cushim's stand-ins
};

Binary read_binary(const Bytes& bytes, Format format = native_format, Cpu cpu = native_cpu);

}  // namespace cushim::platform
