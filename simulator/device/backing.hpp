// The host's memory behind an allocation. A page costs nothing until it is touched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

#include "device/host_view.hpp"

namespace cushim::sim {

class Backing {
 public:
  static constexpr std::size_t page_size = 64 << 10;

  explicit Backing(std::size_t size) : size_(size) {}
  /// Memory that the host uses directly, and that is someone else's to free.
  Backing(std::byte* bytes, std::size_t size);
  Backing(std::unique_ptr<HostView> view, std::size_t size);
  Backing(const Backing&) = delete;
  Backing& operator=(const Backing&) = delete;
  ~Backing();

  std::size_t size() const { return size_; }
  /// Commits the pages of that range. What was never written reads as 0xff, a NaN in every floating-point type.
  std::byte* bytes(std::size_t offset, std::size_t size);
  /// Commits all of it as zeros, and gives the address at which the host uses it directly.
  std::byte* share_with_host();
  /// Null unless the host's touches of it can be seen.
  HostView* host_view() const { return host_view_.get(); }

  struct Run {
    std::size_t begin;
    std::size_t end;
  };
  /// The committed bytes around an offset that is committed.
  Run committed_around(std::size_t offset) const;
  /// Sets every byte, without committing any page.
  void fill(std::byte value);

 private:
  void reserve();
  void commit(std::size_t begin, std::size_t end);

  std::size_t size_;
  std::byte* start_ = nullptr;
  bool borrowed_ = false;
  std::unique_ptr<HostView> host_view_;
  std::byte untouched_{0xff};
  std::map<std::size_t, std::size_t> committed_;  ///< the end of each run, by its beginning
};

}  // namespace cushim::sim
