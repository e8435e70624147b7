// Every allocation, by address.
//
// A device address is no host address, so a program that dereferences one crashes here as it would on a GPU. None is
// ever reused, and gaps lie between allocations, so that an overrun or a use after free always has a name.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <string>

#include "ptx/ptx.hpp"

namespace cushim::sim {

struct Context;

struct Allocation {
  enum class Kind { device, variable, pinned, managed, registered };

  bool on_host() const { return kind != Kind::device && kind != Kind::variable; }
  /// The host's memory behind it is made at the first touch.
  std::byte* bytes();

  Kind kind = Kind::device;
  std::string name;
  std::uint64_t address = 0;
  std::size_t size = 0;
  Context* context = nullptr;
  bool read_only = false;
  bool pooled = false;   ///< from cuMemAllocAsync, and so the device's and not one context's
  bool counted = false;  ///< made by the test in the open scope
  bool freeing = false;
  bool freed = false;
  std::byte fill{0xff};  ///< of what is untouched: a NaN in every floating-point type
  std::unique_ptr<std::byte, void (*)(void*)> storage{nullptr, std::free};
};

class AddressSpace {
 public:
  static bool is_device_address(std::uint64_t address) { return address >> 48 == first_address >> 48; }

  /// `host` is the caller's own memory, for Kind::registered.
  Allocation& allocate(Allocation::Kind kind, std::size_t size, Context& context, void* host = nullptr);
  void release(Allocation& allocation);

  /// The allocation that holds the address, even a freed one, or null.
  Allocation* find(std::uint64_t address);
  /// The allocation that holds all of the range, if that context may touch it. Anything else is a problem.
  Allocation& check(std::uint64_t address, std::size_t size, const Context& context, std::string_view what);
  std::byte* bytes(std::uint64_t address, std::size_t size, const Context& context, std::string_view what);
  /// Refuses null, a device address, and an overrun of pinned memory.
  std::byte* host_bytes(const void* pointer, std::size_t size, std::string_view what);

  /// "buffer1+16", "null" or "host".
  std::string name_of(std::uint64_t address);
  std::string describe(std::uint64_t address);

  std::size_t free_bytes(int device) const;
  void set_limit(std::optional<std::size_t> more);
  /// Numbers allocations from 1 again.
  void begin_scope();
  std::map<std::uint64_t, Allocation>& all() { return allocations_; }

 private:
  static constexpr std::uint64_t first_address = std::uint64_t{2} << 48;

  std::map<std::uint64_t, Allocation> allocations_;
  std::deque<std::uint64_t> graves_;
  std::uint64_t next_address_ = first_address + (1 << 20);
  std::map<int, std::size_t> used_;
  std::map<int, std::size_t> limits_;
  std::map<std::string, int> counters_;
};

bool may_touch(const Context& context, const Allocation& allocation);

}  // namespace cushim::sim
