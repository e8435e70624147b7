// What the readers of ELF, PE and Mach-O share.
#pragma once

#include <cstdint>
#include <string>

#include "platform/binary.hpp"

namespace cushim::platform {

inline constexpr std::string_view simulated_section{".cushim\0", 8};
inline constexpr std::size_t most_dependencies = 256;

/// Where a number is within its record.
struct Field {
  std::size_t offset;
  std::size_t width;
};

/// A block of a file. A field past its end reads as 0, so no offset can go astray.
class Block {
 public:
  Block(const Bytes& file, std::uint64_t offset, std::size_t size);

  bool whole() const { return whole_; }
  std::size_t size() const { return bytes_.size(); }
  /// Of the record that starts there. Little-endian, as every system with CUDA is.
  std::uint64_t number(Field field, std::size_t record = 0) const;
  bool holds(std::size_t offset, std::string_view expected) const;
  /// Up to the first NUL.
  std::string text() const { return bytes_.substr(0, bytes_.find('\0')); }

 private:
  std::string bytes_;
  bool whole_;
};

/// Empty if the file holds that range.
std::string check_extent(const Bytes& file, std::uint64_t offset, std::uint64_t size);
/// Empty if the two agree.
std::string check_cpu(Cpu found, Cpu wanted);

// Each fills `binary` and returns its defect.
std::string read_elf(const Bytes& file, Cpu cpu, Binary& binary);
std::string read_pe(const Bytes& file, Cpu cpu, Binary& binary);
std::string read_mach_o(const Bytes& file, Cpu cpu, Binary& binary);

}  // namespace cushim::platform
