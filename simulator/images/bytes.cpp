#include "images/bytes.hpp"

#include <cuda.h>

#include <cstring>

#include "base/text.hpp"
#include "common/failure.hpp"

namespace cushim::sim::code {

void fail_damaged(std::string_view format, std::string_view defect) {
  fail(CUDA_ERROR_INVALID_IMAGE, cat("the ", format, " is damaged: ", defect));
}

ByteView ByteView::slice(std::uint64_t offset, std::uint64_t size) const {
  if (offset > bytes_.size() || size > bytes_.size() - offset) fail_damaged(format_, "a part of it lies past its end");
  return {bytes_.substr(offset, size), format_};
}

std::uint64_t ByteView::number(std::uint64_t offset, std::size_t width) const {
  std::uint64_t value = 0;
  std::memcpy(&value, slice(offset, width).bytes_.data(), width);
  return value;
}

std::string_view ByteView::text(std::uint64_t offset) const {
  const std::size_t end = bytes_.find('\0', offset);
  if (end == std::string_view::npos) fail_damaged(format_, "a name in it has no end");
  return bytes_.substr(offset, end - offset);
}

ByteView ByteView::take(std::uint64_t size) {
  const ByteView taken = slice(0, size);
  bytes_.remove_prefix(size);
  return taken;
}

std::uint64_t ByteView::take_number(std::size_t width) { return take(width).number(0, width); }

std::string_view ByteView::take_text() {
  const std::string_view taken = text(0);
  bytes_.remove_prefix(taken.size() + 1);
  return taken;
}

}  // namespace cushim::sim::code
