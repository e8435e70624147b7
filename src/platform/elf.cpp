// ELF64. The offsets are those of the System V ABI.
#include <algorithm>

#include "platform/binary_reader.hpp"

namespace cushim::platform {
namespace {

constexpr std::size_t segment_size = 56, section_size = 64, dynamic_entry_size = 16;
constexpr std::size_t most_segments = 256, most_sections = 256, most_dynamic_bytes = 16384;
enum SegmentType { pt_load = 1, pt_dynamic = 2 };
enum DynamicTag { dt_null = 0, dt_needed = 1, dt_strtab = 5, dt_soname = 14, dt_rpath = 15, dt_runpath = 29 };

struct Segment {
  std::uint64_t offset, address, size;
};

Cpu elf_cpu(std::uint64_t machine) {
  return machine == 62 ? Cpu::x86_64 : machine == 183 ? Cpu::arm64 : machine == 21 ? Cpu::ppc64 : Cpu::other;
}

std::string read_dynamic(const Bytes& file, const Segment& dynamic, const std::vector<Segment>& loads, Binary& binary) {
  const Block table(file, dynamic.offset, std::min<std::size_t>(dynamic.size, most_dynamic_bytes));
  std::size_t end = 0;
  std::optional<std::uint64_t> strings;
  for (; table.number(end, 8) != dt_null; end += dynamic_entry_size) {
    if (table.number(end, 8) != dt_strtab) continue;
    const std::uint64_t address = table.number(end + 8, 8);
    for (const Segment& load : loads) {
      if (address - load.address < load.size) strings = address - load.address + load.offset;
    }
  }
  // A download that was given its full size and never finished has zeros here.
  if (!strings) return "is damaged: its dynamic section has no string table";

  for (std::size_t at = 0; at < end; at += dynamic_entry_size) {
    const auto text = [&](std::size_t limit) { return Block(file, *strings + table.number(at + 8, 8), limit).text(); };
    const std::uint64_t tag = table.number(at, 8);
    if (tag == dt_needed && binary.needed.size() < most_dependencies) binary.needed.push_back(text(256));
    if (tag == dt_soname) binary.soname = text(256);
    if (tag == dt_rpath) binary.rpath = text(4096);
    if (tag == dt_runpath) binary.runpath = text(4096);
  }
  return {};
}

bool has_simulated_section(const Bytes& file, const Block& header) {
  const std::size_t count = std::min<std::size_t>(header.number(60, 2), most_sections);
  const Block sections(file, header.number(40, 8), count * section_size);
  const Block names(file, sections.number(header.number(62, 2) * section_size + 24, 8), 4096);
  for (std::size_t i = 0; i < count; ++i) {
    if (names.holds(sections.number(i * section_size, 4), simulated_section)) return true;
  }
  return false;
}

}  // namespace

std::string read_elf(const Bytes& file, Cpu cpu, Binary& binary) {
  const Block header(file, 0, 64);
  if (header.number(4, 1) == 1) return "is a 32-bit library, and this program is 64-bit";
  if (header.number(4, 1) != 2) return "has a damaged header";
  const bool little_endian = header.number(5, 1) == 1;
  if (auto defect = check_cpu(little_endian ? elf_cpu(header.number(18, 2)) : Cpu::other, cpu); !defect.empty()) {
    return defect;
  }
  if (header.number(16, 2) != 3) return "is not a shared library";

  const std::size_t count = header.number(56, 2);
  if (header.number(54, 2) != segment_size || count > most_segments) return "has a damaged header";
  const Block segments(file, header.number(32, 8), count * segment_size);
  if (!segments.whole()) return check_extent(file, header.number(32, 8), count * segment_size);
  // The section table comes last, so it shows even a cut that spares every segment.
  if (auto defect = check_extent(file, header.number(40, 8), header.number(60, 2) * section_size); !defect.empty()) {
    return defect;
  }

  std::vector<Segment> loads;
  std::optional<Segment> dynamic;
  for (std::size_t at = 0; at < segments.size(); at += segment_size) {
    const Segment segment{segments.number(at + 8, 8), segments.number(at + 16, 8), segments.number(at + 32, 8)};
    const std::uint64_t type = segments.number(at, 4);
    if (type != pt_load && type != pt_dynamic) continue;
    if (auto defect = check_extent(file, segment.offset, segment.size); !defect.empty()) return defect;
    if (type == pt_load) loads.push_back(segment);
    if (type == pt_dynamic) dynamic = segment;
  }
  if (!dynamic) return "is not a shared library";
  binary.simulated = has_simulated_section(file, header);
  return read_dynamic(file, *dynamic, loads, binary);
}

}  // namespace cushim::platform
