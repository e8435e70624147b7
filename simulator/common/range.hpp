// The bytes that an operation touches.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cushim::sim {

/// Rows of `width` adjacent bytes. With no axes there is one row; a matrix has one axis, and a batch of them two.
struct Range {
  enum class Use { read, write, read_write };
  struct Axis {
    std::uint64_t count;
    std::uint64_t stride;  ///< in bytes
  };

  std::uint64_t address = 0;  ///< of the lowest byte
  std::uint64_t width = 0;
  std::vector<Axis> axes = {};  ///< the innermost first
  Use use = Use::read;
  std::string what = {};     ///< for messages: "the source", "A"
  bool scratch = false;      ///< a workspace, which holds nothing of use afterwards
  bool only_copied = false;  ///< what is read is not used, so it may be uninitialised

  bool is_read() const { return use != Use::write; }
  bool is_written() const { return use != Use::read; }

  /// From the first byte to the end of the last. It saturates.
  std::uint64_t extent() const {
    constexpr std::uint64_t most = std::uint64_t{1} << 62;
    std::uint64_t total = width;
    for (const Axis& axis : axes) {
      if (axis.count == 0 || width == 0) return 0;
      if (total >= most || (axis.stride != 0 && axis.count - 1 > most / axis.stride)) return most;
      total += (axis.count - 1) * axis.stride;
    }
    return total;
  }

  std::uint64_t row_count() const {
    std::uint64_t rows = width == 0 ? 0 : 1;
    for (const Axis& axis : axes) rows *= axis.count;
    return rows;
  }

  std::uint64_t row_address(std::uint64_t row) const {
    std::uint64_t start = address;
    for (const Axis& axis : axes) {
      start += row % axis.count * axis.stride;
      row /= axis.count;
    }
    return start;
  }
};

}  // namespace cushim::sim
