// 64-bit Mach-O, as far as the simulated GPU needs: macOS has no CUDA.
#include <algorithm>

#include "platform/binary_reader.hpp"

namespace cushim::platform {

std::string read_mach_o(const Bytes& file, Cpu cpu, Binary& binary) {
  constexpr std::size_t header_size = 32, most_command_bytes = 65536, segment_record = 72, section_record = 80;
  constexpr Field cputype{4, 4}, sizeofcmds{20, 4};
  constexpr Field cmd{0, 4}, cmdsize{4, 4}, fileoff{40, 8}, filesize{48, 8};
  constexpr std::uint64_t lc_segment_64 = 0x19, x86_64 = 0x1000007, arm64 = 0x100000c;

  const Block header(file, 0, header_size);
  const std::uint64_t type = header.number(cputype);
  const Cpu found = type == x86_64 ? Cpu::x86_64 : type == arm64 ? Cpu::arm64 : Cpu::other;
  if (auto defect = check_cpu(found, cpu); !defect.empty()) return defect;
  const std::size_t command_bytes = std::min<std::size_t>(header.number(sizeofcmds), most_command_bytes);
  const Block commands(file, header_size, command_bytes);
  if (!commands.whole()) return check_extent(file, header_size, command_bytes);

  for (std::size_t at = 0, size = 0; at < commands.size(); at += size) {
    size = commands.number(cmdsize, at);
    if (size < 8 || size > commands.size() - at) return "has a damaged header";
    if (commands.number(cmd, at) != lc_segment_64) continue;
    const std::uint64_t offset = commands.number(fileoff, at), length = commands.number(filesize, at);
    if (auto defect = check_extent(file, offset, length); !defect.empty()) return defect;
    for (std::size_t section = at + segment_record; section < at + size; section += section_record) {
      binary.simulated |= commands.holds(section, simulated_section);
    }
  }
  return {};
}

}  // namespace cushim::platform
