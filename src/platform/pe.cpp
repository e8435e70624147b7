// PE32+. The offsets are those of Microsoft's "PE Format".
#include "platform/binary_reader.hpp"

namespace cushim::platform {

std::string read_pe(const Bytes& file, Cpu cpu, Binary& binary) {
  constexpr std::size_t file_header = 24, section_header = 40, import_descriptor = 20, most_pe_sections = 96;
  constexpr std::size_t import_directory = file_header + 120;

  const std::uint64_t start = Block(file, 0, 64).number(60, 4);
  const Block header(file, start, import_directory + 8);
  if (!header.whole()) return check_extent(file, start, import_directory + 8);
  if (!header.holds(0, {"PE\0\0", 4})) return "is not a library";
  if (header.number(file_header, 2) == 0x10b) return "is a 32-bit library, and this program is 64-bit";
  const std::uint64_t machine = header.number(4, 2);
  const Cpu found = machine == 0x8664 ? Cpu::x86_64 : machine == 0xaa64 ? Cpu::arm64 : Cpu::other;
  if (auto defect = check_cpu(found, cpu); !defect.empty()) return defect;
  if ((header.number(22, 2) & 0x2000) == 0) return "is a program, not a DLL";

  const std::size_t count = header.number(6, 2);
  if (header.number(file_header, 2) != 0x20b || count > most_pe_sections) return "has a damaged header";
  const std::uint64_t table = start + file_header + header.number(20, 2);
  const Block sections(file, table, count * section_header);
  if (!sections.whole()) return check_extent(file, table, count * section_header);
  for (std::size_t at = 0; at < sections.size(); at += section_header) {
    if (auto defect = check_extent(file, sections.number(at + 20, 4), sections.number(at + 16, 4)); !defect.empty()) {
      return defect;
    }
    binary.simulated |= sections.holds(at, simulated_section);
  }

  const auto offset_of = [&](std::uint64_t address) {
    for (std::size_t at = 0; at < sections.size(); at += section_header) {
      const std::uint64_t into = address - sections.number(at + 12, 4);
      if (into < sections.number(at + 16, 4)) return sections.number(at + 20, 4) + into;
    }
    return file.size();
  };
  const Block imports(file, offset_of(header.number(import_directory, 4)), most_dependencies * import_descriptor);
  for (std::size_t at = 0; imports.number(at + 12, 4) != 0; at += import_descriptor) {
    binary.needed.push_back(Block(file, offset_of(imports.number(at + 12, 4)), 256).text());
  }
  return {};
}

}  // namespace cushim::platform
