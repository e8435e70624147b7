// 64-bit Mach-O, as far as the simulated GPU needs: macOS has no CUDA.
#include <algorithm>

#include "platform/binary_reader.hpp"

namespace cushim::platform {

std::string read_mach_o(const Bytes& file, Cpu cpu, Binary& binary) {
  constexpr std::size_t header_size = 32, most_command_bytes = 65536, section_record = 80;
  constexpr std::uint64_t segment_command = 0x19;

  const Block header(file, 0, header_size);
  const std::uint64_t type = header.number(4, 4);
  const Cpu found = type == 0x1000007 ? Cpu::x86_64 : type == 0x100000c ? Cpu::arm64 : Cpu::other;
  if (auto defect = check_cpu(found, cpu); !defect.empty()) return defect;
  const std::size_t command_bytes = std::min<std::size_t>(header.number(20, 4), most_command_bytes);
  const Block commands(file, header_size, command_bytes);
  if (!commands.whole()) return check_extent(file, header_size, command_bytes);

  for (std::size_t at = 0, size = 0; at < commands.size(); at += size) {
    size = commands.number(at + 4, 4);
    if (size < 8 || size > commands.size() - at) return "has a damaged header";
    if (commands.number(at, 4) != segment_command) continue;
    if (auto defect = check_extent(file, commands.number(at + 40, 8), commands.number(at + 48, 8)); !defect.empty()) {
      return defect;
    }
    for (std::size_t section = at + 72; section < at + size; section += section_record) {
      binary.simulated |= commands.holds(section, simulated_section);
    }
  }
  return {};
}

}  // namespace cushim::platform
