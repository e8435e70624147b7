#include "images/fatbin.hpp"

#include "base/text.hpp"

namespace cushim::sim::code {
namespace {

namespace fatbin_header {
constexpr Field header_size{6, 2};
constexpr Field entries_size{8, 8};
/// The magic number, version 1, and the header's size.
constexpr std::string_view start{"\x50\xed\x55\xba\x01\x00\x10\x00", 8};
}  // namespace fatbin_header

namespace entry_header {
constexpr Field kind{0, 2};
constexpr Field header_size{4, 4};
constexpr Field padded_size{8, 8};
constexpr Field packed_size{16, 4};
constexpr Field sm{28, 4};
constexpr Field flags{40, 8};
constexpr Field unpacked_size{56, 8};
constexpr std::uint64_t least_size = 48;

constexpr std::uint64_t kind_ptx = 1;
constexpr std::uint64_t kind_cubin = 2;
constexpr std::uint64_t flag_lz4 = 0x2000;
constexpr std::uint64_t flag_zstd = 0x8000;
constexpr std::uint64_t flag_architecture = 0x100000;
constexpr std::uint64_t flag_family = 0x200000;
}  // namespace entry_header

FatbinEntry take_entry(ByteView& entries) {
  const std::uint64_t header_size = entry_header::header_size.in(entries);
  if (header_size < entry_header::least_size) fail_damaged("fatbin", "an entry's header is too small");
  const ByteView header = entries.take(header_size);
  const ByteView payload = entries.take(entry_header::padded_size.in(header));
  const std::uint64_t kind = entry_header::kind.in(header);
  const std::uint64_t flags = entry_header::flags.in(header);

  FatbinEntry entry;
  if (kind == entry_header::kind_ptx) entry.kind = FatbinEntry::Kind::ptx;
  if (kind == entry_header::kind_cubin) entry.kind = FatbinEntry::Kind::cubin;
  entry.sm = static_cast<int>(entry_header::sm.in(header));
  if (flags & entry_header::flag_architecture) entry.scope = FatbinEntry::Scope::architecture;
  if (flags & entry_header::flag_family) entry.scope = FatbinEntry::Scope::family;
  if (flags & entry_header::flag_lz4) entry.compression = Compression::lz4;
  if (flags & entry_header::flag_zstd) entry.compression = Compression::zstd;
  if (entry.compression == Compression::none) {
    entry.payload = payload.bytes();
    entry.unpacked_size = payload.size();
  } else {
    entry.payload = payload.slice(0, entry_header::packed_size.in(header)).bytes();
    entry.unpacked_size = entry_header::unpacked_size.in(header);
  }
  return entry;
}

}  // namespace

bool cubin_runs_on(int cubin_sm, int device_sm) { return cubin_sm / 10 == device_sm / 10 && cubin_sm <= device_sm; }

bool FatbinEntry::runs_on(int device_sm) const {
  if (kind == Kind::other) return false;
  if (scope == Scope::architecture) return sm == device_sm;
  if (scope == Scope::family || kind == Kind::cubin) return cubin_runs_on(sm, device_sm);
  return sm <= device_sm;
}

std::string FatbinEntry::architecture() const {
  const char* prefix = kind == Kind::cubin ? "sm_" : kind == Kind::ptx ? "compute_" : "lto_";
  const char* suffix = scope == Scope::architecture ? "a" : scope == Scope::family ? "f" : "";
  return cat(prefix, sm, suffix);
}

std::uint64_t fatbin_size(std::string_view header) {
  const ByteView view(header, "fatbin");
  if (fatbin_header::header_size.in(view) != fatbin_header_bytes) fail_damaged("fatbin", "its header is not 16 bytes");
  const std::uint64_t entries_size = fatbin_header::entries_size.in(view);
  if (entries_size > limits::image_bytes) fail_damaged("fatbin", cat("it claims over ", limits::image_bytes, " bytes"));
  return fatbin_header_bytes + entries_size;
}

std::vector<FatbinEntry> read_fatbin(std::string_view fatbin) {
  ByteView rest = ByteView(fatbin, "fatbin").slice(0, fatbin_size(fatbin));
  rest.take(fatbin_header_bytes);
  std::vector<FatbinEntry> entries;
  while (rest.size() >= entry_header::least_size) {
    if (entries.size() == limits::units) fail_damaged("fatbin", cat("it has over ", limits::units, " entries"));
    entries.push_back(take_entry(rest));
  }
  return entries;
}

std::vector<std::string_view> find_fatbins(std::string_view file) {
  std::vector<std::string_view> found;
  std::size_t start = file.find(fatbin_header::start);
  while (start != std::string_view::npos) {
    found.push_back(ByteView(file, "fatbin").slice(start, fatbin_size(file.substr(start))).bytes());
    start = file.find(fatbin_header::start, start + found.back().size());
  }
  return found;
}

}  // namespace cushim::sim::code
