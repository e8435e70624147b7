// Makes fatbins, for tests that need one that nvcc would not make.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

struct TestEntry {
  static constexpr std::uint64_t ptx = 1;
  static constexpr std::uint64_t cubin = 2;
  static constexpr std::uint64_t lz4 = 0x2000;
  static constexpr std::uint64_t zstd = 0x8000;
  static constexpr std::uint64_t exact = 0x100000;
  static constexpr std::uint64_t family = 0x200000;

  std::uint64_t sm = 0;
  std::string payload;
  std::uint64_t kind = ptx;
  std::uint64_t flags = 0;
  std::uint64_t unpacked_size = 0;
};

inline std::string make_fatbin(const std::vector<TestEntry>& entries) {
  std::string fatbin("\x50\xed\x55\xba\x01\x00\x10\x00--------", 16);
  for (const TestEntry& entry : entries) {
    const std::uint64_t size = entry.payload.size();
    const std::uint64_t header[] = {
        entry.kind | std::uint64_t{64} << 32, size, size, entry.sm << 32, 0, entry.flags, 0, entry.unpacked_size};
    fatbin.append(reinterpret_cast<const char*>(header), sizeof header);
    fatbin += entry.payload;
  }
  const std::uint64_t entries_size = fatbin.size() - 16;
  std::memcpy(&fatbin[8], &entries_size, sizeof entries_size);
  return fatbin;
}
