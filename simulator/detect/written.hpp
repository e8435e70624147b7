// Which bytes of device memory have been written. Kernels keep this up themselves; other operations do it here.
#pragma once

#include <map>
#include <unordered_map>

#include "cushim/function_ref.hpp"
#include "detect/findings.hpp"
#include "device/memory.hpp"

namespace cushim::detect {

class WrittenBytes {
 public:
  explicit WrittenBytes(Reporter& reporter) : reporter_(reporter) {}

  /// Pinned memory is not followed, and neither is a variable, which starts as zeros. A page of managed memory counts
  /// as written once the host has touched it.
  void allocated(const sim::Allocation& allocation);
  void released(const sim::Allocation& allocation);
  /// A 1 for each byte that has been written. Null for memory that is not followed.
  std::uint8_t* flags(const sim::Allocation& allocation, u64 address, std::size_t size);

  /// For memory that the running kernel is about to be given.
  void give_to_kernel(const sim::Allocation& allocation);
  /// Whether the host has touched new pages of what the kernel was given, which the kernel may have seen it write.
  bool end_kernel(const sim::Operation& kernel);

  void started(const sim::Operation& operation);
  /// For a call that reads and writes these at once.
  void touched(const sim::Operation& operation, const std::vector<sim::Range>& ranges);

 private:
  struct Plane {
    std::weak_ptr<sim::Backing> backing;
    std::unique_ptr<sim::Backing> flags;
  };

  /// Whether there were any.
  bool mark_host_touches(const sim::Allocation& allocation);
  sim::Backing* plane_of(const sim::Allocation& allocation);
  void mark(const sim::Range& range, bool written);
  void copy(const sim::Range& to, const sim::Range& from);
  void check(const sim::Operation& operation, const sim::Range& range);

  Reporter& reporter_;
  std::unordered_map<const sim::Backing*, Plane> planes_;
  std::map<u64, std::set<std::shared_ptr<const sim::Allocation>>> managed_in_use_;  ///< by the serial of a kernel
};

/// Visits each row of a range with its address and size. A row that spans several mappings is visited in pieces.
void for_each_piece(const sim::Range& range, detail::FunctionRef<void(const sim::Allocation&, u64, u64)> visit);

}  // namespace cushim::detect
