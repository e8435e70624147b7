// Bounded reads of untrusted bytes.
#pragma once

#include <cstdint>
#include <string_view>

namespace cushim::sim::code {

/// Past these, an image is refused. docs/simulator/code.md lists them.
namespace limits {
inline constexpr std::uint64_t image_bytes = 1 << 30;
inline constexpr std::uint64_t unpacked_bytes = 256 << 20;  ///< of one image, over all of its entries
inline constexpr std::size_t units = 4096;
}  // namespace limits

/// Fails with CUDA_ERROR_INVALID_IMAGE: "the fatbin is damaged: `defect`".
[[noreturn]] void fail_damaged(std::string_view format, std::string_view defect);

/// A view whose every read is checked. A read past its end fails as damage to its format.
class ByteView {
 public:
  ByteView(std::string_view bytes, std::string_view format) : bytes_(bytes), format_(format) {}

  std::string_view bytes() const { return bytes_; }
  std::uint64_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }

  ByteView slice(std::uint64_t offset, std::uint64_t size) const;
  /// Little-endian, of 1 to 8 bytes.
  std::uint64_t number(std::uint64_t offset, std::size_t width) const;
  /// Up to a NUL, which must be there.
  std::string_view text(std::uint64_t offset) const;

  // Each of these moves the view's start past what it returns.
  ByteView take(std::uint64_t size);
  std::uint64_t take_number(std::size_t width);
  std::string_view take_text();

 private:
  std::string_view bytes_;
  std::string_view format_;
};

/// Where a header keeps a number.
struct Field {
  std::size_t offset;
  std::size_t width;

  std::uint64_t in(const ByteView& header) const { return header.number(offset, width); }
};

}  // namespace cushim::sim::code
