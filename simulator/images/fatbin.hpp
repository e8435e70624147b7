// The container in which nvcc puts a kernel's code for several GPUs. Its layout is that of CUDA 11 to 13.
#pragma once

#include <string_view>
#include <vector>

#include "images/bytes.hpp"
#include "images/compression.hpp"

namespace cushim::sim::code {

inline constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";
inline constexpr std::size_t fatbin_header_bytes = 16;

struct FatbinEntry {
  enum class Kind { ptx, cubin, other };
  /// The suffix of its architecture: none, "a" or "f".
  enum class Scope { onward, architecture, family };

  Kind kind = Kind::other;
  int sm = 0;
  Scope scope = Scope::onward;
  Compression compression = Compression::none;
  std::string_view payload;
  std::uint64_t unpacked_size = 0;

  bool runs_on(int device_sm) const;
  /// Such as "sm_80" or "compute_90a".
  std::string architecture() const;
};

/// The size of the whole fatbin, from its header alone.
std::uint64_t fatbin_size(std::string_view header);
std::vector<FatbinEntry> read_fatbin(std::string_view fatbin);
/// The fatbins inside a host object file or an archive of them, whatever its format.
std::vector<std::string_view> find_fatbins(std::string_view file);

/// Machine code runs within its major version only.
bool cubin_runs_on(int cubin_sm, int device_sm);

}  // namespace cushim::sim::code
