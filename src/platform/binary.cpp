#include "platform/binary.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "platform/binary_reader.hpp"

namespace cushim::platform {
namespace {

const char* cpu_name(Cpu cpu) {
  constexpr const char* names[] = {"x86-64", "arm64", "ppc64", "an unknown kind"};
  return names[static_cast<int>(cpu)];
}

std::optional<Format> format_of(const Block& start) {
  if (start.holds(0, "\177ELF")) return Format::elf;
  if (start.holds(0, "MZ")) return Format::pe;
  if (start.holds(0, "\xcf\xfa\xed\xfe")) return Format::mach_o;
  return std::nullopt;
}

bool is_text(const Block& start) {
  const std::string text = start.text();
  return text.size() == start.size() && std::ranges::all_of(text, [](unsigned char byte) {
           return (byte >= ' ' && byte != 0x7f) || byte == '\n' || byte == '\r' || byte == '\t';
         });
}

std::string find_defect(const Bytes& file, Format wanted, Cpu cpu, Binary& binary) {
  if (file.size() == 0) return "is empty";
  const Block start(file, 0, 64);
  const std::optional<Format> format = format_of(start);
  if (!format) return is_text(start) ? "is a text file, not a library" : "is not a library";
  constexpr const char* systems[] = {"Linux", "Windows", "macOS"};
  if (*format != wanted) return cat("is a library for ", systems[static_cast<int>(*format)]);
  if (!start.whole()) return check_extent(file, 0, 64);
  if (wanted == Format::elf) return read_elf(file, cpu, binary);
  return wanted == Format::pe ? read_pe(file, cpu, binary) : read_mach_o(file, cpu, binary);
}

/// Headers and names lie close together, so one read serves many.
class ReadAhead final : public Bytes {
 public:
  explicit ReadAhead(const Bytes& file) : file_(file) {}

  std::uint64_t size() const override { return file_.size(); }
  std::size_t read(std::uint64_t offset, std::span<char> into) const override {
    if (into.size() > window_.size()) return file_.read(offset, into);
    if (offset < start_ || offset + into.size() > start_ + filled_) {
      start_ = offset;
      filled_ = file_.read(offset, window_);
    }
    const std::size_t count = std::min<std::size_t>(into.size(), start_ + filled_ - offset);
    std::copy_n(window_.data() + (offset - start_), count, into.data());
    return count;
  }

 private:
  const Bytes& file_;
  mutable std::array<char, 2048> window_{};
  mutable std::uint64_t start_ = 0;
  mutable std::size_t filled_ = 0;
};

}  // namespace

Block::Block(const Bytes& file, std::uint64_t offset, std::size_t size) {
  if (offset < file.size()) {
    bytes_.resize(static_cast<std::size_t>(std::min<std::uint64_t>(size, file.size() - offset)));
    bytes_.resize(file.read(offset, bytes_));
  }
  whole_ = bytes_.size() == size;
}

std::uint64_t Block::number(Field field, std::size_t record) const {
  const std::size_t offset = record + field.offset;
  if (offset > bytes_.size() || field.width > bytes_.size() - offset) return 0;
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < field.width; ++i)
    value |= std::uint64_t{static_cast<unsigned char>(bytes_[offset + i])} << 8 * i;
  return value;
}

bool Block::holds(std::size_t offset, std::string_view expected) const {
  return offset <= bytes_.size() && std::string_view(bytes_).substr(offset).starts_with(expected);
}

std::string check_extent(const Bytes& file, std::uint64_t offset, std::uint64_t size) {
  if (size == 0 || (offset <= file.size() && size <= file.size() - offset)) return {};
  if (offset + size < offset) return "has a damaged header";
  return cat("is truncated: it has ", file.size(), " bytes and needs at least ", offset + size);
}

std::string check_cpu(Cpu found, Cpu wanted) {
  if (found == wanted) return {};
  return cat("is built for another CPU (", cpu_name(found), "), and this program for ", cpu_name(wanted));
}

Binary read_binary(const Bytes& bytes, Format format, Cpu cpu) {
  Binary binary;
  binary.defect = find_defect(ReadAhead(bytes), format, cpu, binary);
  return binary;
}

}  // namespace cushim::platform
