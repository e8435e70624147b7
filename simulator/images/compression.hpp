// The compression of a fatbin's entries, undone by the system's own libraries.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cushim::sim::code {

enum class Compression { none, lz4, zstd };

/// Fails unless it comes to exactly `size` bytes. The library is opened at the first call that needs it.
std::string decompress(Compression compression, std::string_view packed, std::size_t size);

}  // namespace cushim::sim::code
