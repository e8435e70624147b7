#include "images/cubin.hpp"

#include <cuda.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "common/failure.hpp"

namespace cushim::sim::code {
namespace {

namespace elf_header {
constexpr std::size_t size = 64;
constexpr std::string_view start = "\177ELF\2\1\1";  // 64 bits, little-endian, version 1
constexpr Field abi_version{8, 1};
constexpr Field type{16, 2};
constexpr Field machine{18, 2};
constexpr Field version{20, 4};
constexpr Field sections{40, 8};
constexpr Field sm_before_abi_8{48, 1};
constexpr Field sm{49, 1};
constexpr Field own_size{52, 2};
constexpr Field section_size{58, 2};
constexpr Field section_count{60, 2};
constexpr Field names_section{62, 2};

constexpr std::uint64_t type_executable = 2;
constexpr std::uint64_t machine_cuda = 190;
/// This as the index of the names, or 0 as the count, says that section 0 has the real one.
constexpr std::uint64_t extended_index = 0xffff;
}  // namespace elf_header

namespace section_header {
constexpr std::size_t size = 64;
constexpr Field name{0, 4};
constexpr Field type{4, 4};
constexpr Field offset{24, 8};
constexpr Field bytes{32, 8};
constexpr Field link{40, 4};

constexpr std::uint64_t type_data = 1;
constexpr std::uint64_t type_symbols = 2;
constexpr std::uint64_t type_strings = 3;
constexpr std::uint64_t type_relocations_with_addends = 4;
constexpr std::uint64_t type_relocations = 9;
constexpr std::uint64_t type_cuda_info = 0x70000000;
}  // namespace section_header

namespace symbol_entry {
constexpr std::size_t size = 24;
constexpr Field name{0, 4};
}  // namespace symbol_entry

/// .nv.info is a list of these, which cuobjdump -elf prints.
namespace info_entry {
constexpr std::size_t size = 4;
constexpr Field format{0, 1};
constexpr Field attribute{1, 1};
constexpr Field payload_size{2, 2};
// In the payload of a count of registers.
constexpr Field symbol{0, 4};
constexpr Field registers{4, 4};

constexpr std::uint64_t format_with_payload = 4;
constexpr std::uint64_t attribute_register_count = 0x2f;
constexpr std::uint64_t most_registers = 255;
}  // namespace info_entry

constexpr std::string_view ptx_section_name = ".nv_debug_ptx_txt";
/// Only the start of a name is ever compared, and a bound keeps the search for its end short.
constexpr std::size_t longest_section_name = 64;

/// The others hold code and data for the GPU, and some of those have a size but no bytes in the file.
bool is_read(const ByteView& header) {
  constexpr std::uint64_t types[] = {section_header::type_data,
                                     section_header::type_symbols,
                                     section_header::type_strings,
                                     section_header::type_relocations,
                                     section_header::type_relocations_with_addends,
                                     section_header::type_cuda_info};
  return std::ranges::count(types, section_header::type.in(header)) > 0;
}

ByteView contents(const ByteView& file, const ByteView& header) {
  return file.slice(section_header::offset.in(header), section_header::bytes.in(header));
}

ByteView section_table(const ByteView& file) {
  if (!file.slice(0, elf_header::size).bytes().starts_with(elf_header::start))
    fail_damaged("cubin", "it is not a 64-bit little-endian ELF file");
  if (elf_header::machine.in(file) != elf_header::machine_cuda)
    fail(CUDA_ERROR_INVALID_IMAGE, "this ELF file is for the host, and is not a cubin");
  if (elf_header::section_size.in(file) != section_header::size)
    fail_damaged("cubin", "its section headers are not 64 bytes");
  const std::uint64_t offset = elf_header::sections.in(file);
  std::uint64_t count = elf_header::section_count.in(file);
  if (count == 0) count = section_header::bytes.in(file.slice(offset, section_header::size));
  return file.slice(offset, std::min(count, limits::image_bytes) * section_header::size);
}

void put_field(std::string& file, std::size_t header, Field field, std::uint64_t value) {
  std::memcpy(&file[header + field.offset], &value, field.width);
}

}  // namespace

Cubin::Cubin(std::string_view bytes) {
  const ByteView file(bytes, "cubin");
  ByteView table = section_table(file);
  const Field sm = elf_header::abi_version.in(file) >= 8 ? elf_header::sm : elf_header::sm_before_abi_8;
  sm_ = static_cast<int>(sm.in(file));

  std::uint64_t names_index = elf_header::names_section.in(file);
  if (names_index == elf_header::extended_index) names_index = section_header::link.in(table);
  const ByteView names = contents(file, table.slice(names_index * section_header::size, section_header::size));
  while (!table.empty()) {
    const ByteView header = table.take(section_header::size);
    if (!is_read(header)) continue;
    ByteView from_name = names;
    from_name.take(section_header::name.in(header));
    const std::string_view name = from_name.bytes().substr(0, longest_section_name);
    sections_.push_back({name.substr(0, name.find('\0')), contents(file, header)});
  }
}

const Cubin::Section* Cubin::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

std::vector<Cubin::Section> Cubin::ptx_sections() const {
  std::vector<Section> found = sections_;
  std::erase_if(found, [](const Section& each) { return !each.name.starts_with(ptx_section_name); });
  return found;
}

RegisterCounts Cubin::register_counts() const {
  const Section* info = section(".nv.info");
  const Section* symbols = section(".symtab");
  const Section* names = section(".strtab");
  if (!info || !symbols || !names) return {};
  RegisterCounts counts;
  std::uint64_t name_bytes = 0;
  for (ByteView rest = info->bytes; !rest.empty();) {
    const ByteView entry = rest.take(info_entry::size);
    if (info_entry::format.in(entry) != info_entry::format_with_payload) continue;
    const ByteView payload = rest.take(info_entry::payload_size.in(entry));
    if (info_entry::attribute.in(entry) != info_entry::attribute_register_count) continue;

    const ByteView symbol = symbols->bytes.slice(info_entry::symbol.in(payload)*symbol_entry::size, symbol_entry::size);
    const std::string_view name = names->bytes.text(symbol_entry::name.in(symbol));
    name_bytes += name.size();
    if (name_bytes > limits::unpacked_bytes) fail_damaged("cubin", "the names of its functions are too long");
    const std::uint64_t registers = info_entry::registers.in(payload);
    if (registers > 0 && registers <= info_entry::most_registers) counts.emplace(name, static_cast<int>(registers));
  }
  return counts;
}

std::string_view take_line(std::string_view& ptx) {
  const std::string_view line = ptx.substr(0, ptx.find('\0'));
  ptx.remove_prefix(std::min(line.size() + 1, ptx.size()));
  return line;
}

std::uint64_t cubin_size(const char* start) {
  // Nothing is read from this view but what a header points to.
  const ByteView file({start, limits::image_bytes}, "cubin");
  ByteView table = section_table(file);
  std::uint64_t size = std::max<std::uint64_t>(elf_header::size, elf_header::sections.in(file) + table.size());
  while (!table.empty()) {
    const ByteView header = table.take(section_header::size);
    if (is_read(header)) size = std::max(size, section_header::offset.in(header) + contents(file, header).size());
  }
  return size;
}

std::string make_cubin(std::string_view ptx, int sm) {
  constexpr std::size_t section_count = 3;  // the null section, the names and the PTX
  constexpr std::string_view names_name = ".shstrtab";
  constexpr std::string_view nul{"\0", 1};
  const std::string names = cat(nul, names_name, nul, ptx_section_name, nul);

  std::string file(elf_header::start);
  file.resize(elf_header::size + section_count * section_header::size);
  put_field(file, 0, elf_header::abi_version, 8);
  put_field(file, 0, elf_header::type, elf_header::type_executable);
  put_field(file, 0, elf_header::machine, elf_header::machine_cuda);
  put_field(file, 0, elf_header::version, 1);
  put_field(file, 0, elf_header::sections, elf_header::size);
  put_field(file, 0, elf_header::sm, static_cast<std::uint64_t>(sm));
  put_field(file, 0, elf_header::own_size, elf_header::size);
  put_field(file, 0, elf_header::section_size, section_header::size);
  put_field(file, 0, elf_header::section_count, section_count);
  put_field(file, 0, elf_header::names_section, 1);

  std::size_t header = elf_header::size;
  const auto add_section = [&](std::string_view name, std::uint64_t type, std::string_view bytes) {
    header += section_header::size;
    put_field(file, header, section_header::name, names.find(name));
    put_field(file, header, section_header::type, type);
    put_field(file, header, section_header::offset, file.size());
    put_field(file, header, section_header::bytes, bytes.size());
    file += bytes;
  };
  add_section(names_name, section_header::type_strings, names);
  add_section(ptx_section_name, section_header::type_data, ptx);
  return file;
}

}  // namespace cushim::sim::code
