#pragma once

#include <string>

#include "platform/files.hpp"

/// A file's bytes, in memory.
class MemoryBytes final : public cushim::platform::Bytes {
 public:
  explicit MemoryBytes(std::string bytes) : bytes_(std::move(bytes)) {}

  std::uint64_t size() const override { return bytes_.size(); }
  std::size_t read(std::uint64_t offset, std::span<char> into) const override {
    bytes_read += into.size();
    return bytes_.copy(into.data(), into.size(), offset);
  }

  mutable std::size_t bytes_read = 0;

 private:
  std::string bytes_;
};
