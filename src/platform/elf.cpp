// ELF64. The names are those of the System V ABI.
#include <algorithm>

#include "platform/binary_reader.hpp"

namespace cushim::platform {
namespace {

constexpr std::size_t segment_size = 56, section_size = 64, dynamic_entry_size = 16;
constexpr std::size_t most_segments = 256, most_sections = 256, most_dynamic_bytes = 16384;
constexpr Field ei_class{4, 1}, ei_data{5, 1}, e_type{16, 2}, e_machine{18, 2}, e_phoff{32, 8}, e_shoff{40, 8};
constexpr Field e_phentsize{54, 2}, e_phnum{56, 2}, e_shnum{60, 2}, e_shstrndx{62, 2};
constexpr Field p_type{0, 4}, p_offset{8, 8}, p_vaddr{16, 8}, p_filesz{32, 8};
constexpr Field sh_name{0, 4}, sh_offset{24, 8};
constexpr Field d_tag{0, 8}, d_val{8, 8};
constexpr std::uint64_t elfclass32 = 1, elfclass64 = 2, elfdata2lsb = 1, et_dyn = 3;
enum Machine { em_ppc64 = 21, em_x86_64 = 62, em_aarch64 = 183 };
enum SegmentType { pt_load = 1, pt_dynamic = 2 };
enum DynamicTag { dt_null = 0, dt_needed = 1, dt_strtab = 5, dt_soname = 14, dt_rpath = 15, dt_runpath = 29 };

struct Segment {
  std::uint64_t offset, address, size;
};

Cpu elf_cpu(std::uint64_t machine) {
  switch (machine) {
    case em_x86_64: return Cpu::x86_64;
    case em_aarch64: return Cpu::arm64;
    case em_ppc64: return Cpu::ppc64;
    default: return Cpu::other;
  }
}

std::string read_dynamic(const Bytes& file, const Segment& dynamic, const std::vector<Segment>& loads, Binary& binary) {
  const Block table(file, dynamic.offset, std::min<std::size_t>(dynamic.size, most_dynamic_bytes));
  std::size_t end = 0;
  std::optional<std::uint64_t> strings;
  for (; table.number(d_tag, end) != dt_null; end += dynamic_entry_size) {
    if (table.number(d_tag, end) != dt_strtab) continue;
    const std::uint64_t address = table.number(d_val, end);
    for (const Segment& load : loads) {
      if (address - load.address < load.size) strings = address - load.address + load.offset;
    }
  }
  // A download that was given its full size and never finished has zeros here.
  if (!strings) return "is damaged: its dynamic section has no string table";

  for (std::size_t at = 0; at < end; at += dynamic_entry_size) {
    const auto text = [&](std::size_t limit) { return Block(file, *strings + table.number(d_val, at), limit).text(); };
    const std::uint64_t tag = table.number(d_tag, at);
    if (tag == dt_needed && binary.needed.size() < most_dependencies) binary.needed.push_back(text(256));
    if (tag == dt_soname) binary.soname = text(256);
    if (tag == dt_rpath) binary.rpath = text(4096);
    if (tag == dt_runpath) binary.runpath = text(4096);
  }
  return {};
}

bool has_simulated_section(const Bytes& file, const Block& header) {
  const std::size_t count = std::min<std::size_t>(header.number(e_shnum), most_sections);
  const Block sections(file, header.number(e_shoff), count * section_size);
  const Block names(file, sections.number(sh_offset, header.number(e_shstrndx) * section_size), 4096);
  for (std::size_t i = 0; i < count; ++i) {
    if (names.holds(sections.number(sh_name, i * section_size), simulated_section)) return true;
  }
  return false;
}

}  // namespace

std::string read_elf(const Bytes& file, Cpu cpu, Binary& binary) {
  const Block header(file, 0, 64);
  if (header.number(ei_class) == elfclass32) return "is a 32-bit library, and this program is 64-bit";
  if (header.number(ei_class) != elfclass64) return "has a damaged header";
  const Cpu found = header.number(ei_data) == elfdata2lsb ? elf_cpu(header.number(e_machine)) : Cpu::other;
  if (auto defect = check_cpu(found, cpu); !defect.empty()) return defect;
  if (header.number(e_type) != et_dyn) return "is not a shared library";

  const std::size_t count = header.number(e_phnum);
  if (header.number(e_phentsize) != segment_size || count > most_segments) return "has a damaged header";
  const Block segments(file, header.number(e_phoff), count * segment_size);
  if (!segments.whole()) return check_extent(file, header.number(e_phoff), count * segment_size);
  // The section table comes last, so it shows even a cut that spares every segment.
  const std::uint64_t section_bytes = header.number(e_shnum) * section_size;
  if (auto defect = check_extent(file, header.number(e_shoff), section_bytes); !defect.empty()) return defect;

  std::vector<Segment> loads;
  std::optional<Segment> dynamic;
  for (std::size_t at = 0; at < segments.size(); at += segment_size) {
    const Segment segment{segments.number(p_offset, at), segments.number(p_vaddr, at), segments.number(p_filesz, at)};
    const std::uint64_t type = segments.number(p_type, at);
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
