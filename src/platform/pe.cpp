// PE32+. The names are those of Microsoft's "PE Format".
#include "platform/binary_reader.hpp"

namespace cushim::platform {

std::string read_pe(const Bytes& file, Cpu cpu, Binary& binary) {
  constexpr std::size_t file_header = 24, section_header = 40, import_descriptor = 20, most_pe_sections = 96;
  constexpr Field e_lfanew{60, 4};
  constexpr Field machine{4, 2}, number_of_sections{6, 2}, size_of_optional_header{20, 2}, characteristics{22, 2};
  constexpr Field magic{file_header, 2}, import_table{file_header + 120, 4};
  constexpr Field virtual_address{12, 4}, size_of_raw_data{16, 4}, pointer_to_raw_data{20, 4};  // of a section
  constexpr Field name{12, 4};                                                                  // of an import
  constexpr std::size_t header_size = import_table.offset + 8;
  constexpr std::uint64_t pe32 = 0x10b, pe32_plus = 0x20b, amd64 = 0x8664, arm64 = 0xaa64, is_dll = 0x2000;

  const std::uint64_t start = Block(file, 0, 64).number(e_lfanew);
  const Block header(file, start, header_size);
  if (!header.whole()) return check_extent(file, start, header_size);
  if (!header.holds(0, {"PE\0\0", 4})) return "is not a library";
  if (header.number(magic) == pe32) return "is a 32-bit library, and this program is 64-bit";
  const std::uint64_t type = header.number(machine);
  const Cpu found = type == amd64 ? Cpu::x86_64 : type == arm64 ? Cpu::arm64 : Cpu::other;
  if (auto defect = check_cpu(found, cpu); !defect.empty()) return defect;
  if ((header.number(characteristics) & is_dll) == 0) return "is a program, not a DLL";

  const std::size_t count = header.number(number_of_sections);
  if (header.number(magic) != pe32_plus || count > most_pe_sections) return "has a damaged header";
  const std::uint64_t table = start + file_header + header.number(size_of_optional_header);
  const Block sections(file, table, count * section_header);
  if (!sections.whole()) return check_extent(file, table, count * section_header);
  for (std::size_t at = 0; at < sections.size(); at += section_header) {
    const std::uint64_t offset = sections.number(pointer_to_raw_data, at), size = sections.number(size_of_raw_data, at);
    if (auto defect = check_extent(file, offset, size); !defect.empty()) return defect;
    binary.simulated |= sections.holds(at, simulated_section);
  }

  const auto offset_of = [&](std::uint64_t address) {
    for (std::size_t at = 0; at < sections.size(); at += section_header) {
      const std::uint64_t into = address - sections.number(virtual_address, at);
      if (into < sections.number(size_of_raw_data, at)) return sections.number(pointer_to_raw_data, at) + into;
    }
    return file.size();
  };
  const Block imports(file, offset_of(header.number(import_table)), most_dependencies * import_descriptor);
  for (std::size_t at = 0; imports.number(name, at) != 0; at += import_descriptor) {
    binary.needed.push_back(Block(file, offset_of(imports.number(name, at)), 256).text());
  }
  return {};
}

}  // namespace cushim::platform
