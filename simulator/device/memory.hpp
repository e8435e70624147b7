// Every allocation, by address.
//
// A device address is no host address, so a program that dereferences one crashes here as it would on a GPU. Gaps lie
// between allocations, and no address is reused until all have been, so an overrun or a use after free has a name.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "common/range.hpp"
#include "device/backing.hpp"
#include "device/suballocations.hpp"

namespace cushim::sim {

struct Context;
struct MemoryPool;

/// The granularity of virtual memory, and the alignment of all but small allocations.
inline constexpr std::size_t device_page_size = 2 << 20;

enum class Access { none, read, read_write };

/// What the program has said of some pages of managed memory.
struct Advice {
  struct Place {
    int type = 0;  ///< a CUmemLocationType; 0 for none
    int id = 0;

    friend bool operator==(const Place&, const Place&) = default;
  };

  bool read_mostly = false;
  Place preferred;
  Place prefetched;
  std::set<int> accessed_by;
};

/// Addresses that are mapped onto a backing store.
struct Allocation : std::enable_shared_from_this<Allocation> {
  enum class Kind {
    device,
    variable,  ///< of a module
    heap,      ///< from malloc in a kernel
    mapped,    ///< by cuMemMap
    pinned,
    managed,
    registered,
  };

  /// Whether the host reads and writes it directly, unseen.
  bool on_host() const { return kind == Kind::pinned || kind == Kind::managed || kind == Kind::registered; }
  /// Whether the program has it, as far as its calls so far say.
  bool is_held() const { return !freeing && (!freed || of_graph); }
  /// The bytes from an address within it.
  std::byte* bytes(std::uint64_t from, std::size_t count) const;
  /// "buffer1 (64 bytes, freed)".
  std::string summary() const;

  Kind kind = Kind::device;
  std::string name;
  std::uint64_t id = 0;
  std::uint64_t address = 0;
  std::size_t size = 0;
  int device = 0;
  Context* context = nullptr;        ///< null for what is the device's: a pool's, a graph's and mapped memory
  std::shared_ptr<Backing> backing;  ///< null once it is freed
  std::shared_ptr<MemoryPool> pool;
  std::map<int, Access> access;            ///< by device, for mapped memory and a graph's
  std::map<std::uint64_t, Advice> advice;  ///< by the offset from which it holds
  unsigned flags = 0;                      ///< as the caller gave them
  bool read_only = false;
  bool synchronous_copies = false;
  bool of_graph = false;
  bool counted = false;  ///< made by the test in the open scope
  bool freeing = false;  ///< its free has been asked for
  bool freed = false;
};

/// What kernels, memsets and libraries in that context may do with it.
Access access_to(const Allocation& allocation, const Context& context);

/// Whether it starts in the host's ordinary memory, of which the driver knows nothing.
bool is_pageable(const Range& range);

class AddressSpace {
 public:
  struct Span {
    std::uint64_t address;
    std::size_t size;
  };

  static bool is_device_address(std::uint64_t address) { return address >> 48 == first_address >> 48; }

  /// Fails if the device has no room. `host` is the caller's own memory, for Kind::registered.
  Allocation& allocate(Allocation::Kind kind, std::size_t size, Context& context, void* host = nullptr);
  void release(Allocation& allocation);

  /// Addresses that nothing else has.
  std::uint64_t reserve(std::size_t size);
  /// The same for cuMemAddressReserve, at `wanted` if no reservation has any of that range.
  std::uint64_t add_reservation(std::size_t size, std::size_t alignment, std::uint64_t wanted);
  void remove_reservation(std::uint64_t address) { reservations_.erase(address); }
  std::optional<Span> reservation_of(std::uint64_t address) const;
  /// Makes an allocation usable at its address, in place of any freed ones. It is named if it has no name.
  Allocation& map(std::shared_ptr<Allocation> allocation);
  /// Counts against the device's memory until it is destroyed.
  static std::shared_ptr<Backing> make_backing(int device, std::size_t size);

  /// The allocation that holds the address, even a freed one, or null.
  Allocation* find(std::uint64_t address) const;
  /// Refuses, as a problem, a range that is not all live memory. With a context, that must be allowed to touch it.
  Allocation& check(const Range& range, const Context* context) const;
  /// Refuses null, a device address, and an overrun of pinned memory.
  void check_host(const Range& range) const;
  /// As many of the bytes as lie together on the host, of a range that was checked. It may be pageable memory.
  std::span<std::byte> piece(std::uint64_t address, std::size_t size) const;
  void read(std::uint64_t address, std::span<std::byte> into) const;
  void write(std::uint64_t address, std::span<const std::byte> from) const;

  /// "buffer1+16", "null" or "host".
  std::string name_of(std::uint64_t address) const;
  /// "at offset 16 of buffer1 (64 bytes)", "0 bytes past the end of ...".
  std::string describe(std::uint64_t address) const;

  /// Numbers allocations from 1 again.
  void begin_scope();
  const std::map<std::uint64_t, std::shared_ptr<Allocation>>& all() const { return allocations_; }

  Suballocations suballocations;

 private:
  static constexpr std::uint64_t first_address = std::uint64_t{2} << 48;
  /// Reservations have the upper half, so that one can grow while other memory is allocated.
  static constexpr std::uint64_t first_reservation = first_address + (std::uint64_t{1} << 47);

  void remember_freed(std::uint64_t address);
  /// How a 32-bit offset may have led to the address, or nothing.
  std::string wrapped_offset_note(std::uint64_t address) const;

  std::map<std::uint64_t, std::shared_ptr<Allocation>> allocations_;
  std::map<std::uint64_t, std::size_t> reservations_;
  std::deque<std::uint64_t> freed_;
  std::uint64_t next_address_ = first_address;
  std::uint64_t next_reservation_ = first_reservation;
  std::map<std::string, int> counters_;
};

}  // namespace cushim::sim
