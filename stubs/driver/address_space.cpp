#include "driver/address_space.hpp"

#include <algorithm>
#include <cstring>

#include "driver/gpu.hpp"

namespace cushim::sim {
namespace {

constexpr std::size_t alignment = 512, gap = 1 << 20, most_graves = 4096;

std::uint64_t aligned(std::uint64_t address) { return (address + alignment - 1) / alignment * alignment; }

std::string summary(const Allocation& allocation) {
  return text(allocation.name, " (", allocation.size, " bytes", allocation.freed ? ", freed)" : ")");
}

}  // namespace

std::byte* Allocation::bytes() {
  if (kind == Kind::registered) return reinterpret_cast<std::byte*>(address);
  const bool untouched = !storage;
  if (untouched) storage.reset(static_cast<std::byte*>(std::malloc(size + alignment)));
  if (!storage) fail(CUDA_ERROR_OUT_OF_MEMORY, text("the host has no room for ", summary(*this)));
  auto* start = reinterpret_cast<std::byte*>(aligned(reinterpret_cast<std::uintptr_t>(storage.get())));
  if (untouched) std::memset(start, std::to_integer<int>(fill), size);
  return start;
}

bool may_touch(const Context& context, const Allocation& allocation) {
  return allocation.on_host() || allocation.context->device == context.device;
}

Allocation& AddressSpace::allocate(Allocation::Kind kind, std::size_t size, Context& context, void* host) {
  Allocation made;
  made.kind = kind;
  made.size = size;
  made.context = &context;
  const std::size_t available = made.on_host() ? std::size_t{1} << 40 : free_bytes(context.device);
  if (size > available)
    fail(CUDA_ERROR_OUT_OF_MEMORY, text(size, " bytes were asked for, and ", available, " are free"));

  made.counted = this_thread().owned_depth == 0 && kind != Allocation::Kind::variable;
  const std::string stem = kind == Allocation::Kind::device    ? "buffer"
                           : kind == Allocation::Kind::managed ? "managed"
                                                               : "pinned";
  made.name = made.counted ? text(stem, ++counters_[stem]) : "workspace";
  if (made.on_host()) {
    made.address = reinterpret_cast<std::uintptr_t>(host ? host : made.bytes());
  } else {
    made.address = std::exchange(next_address_, aligned(next_address_ + size + gap));
    used_[context.device] += size;
  }
  const std::uint64_t address = made.address;
  return allocations_.emplace(address, std::move(made)).first->second;
}

void AddressSpace::release(Allocation& allocation) {
  if (allocation.on_host()) {
    allocations_.erase(allocation.address);  // the host will use that address again
    return;
  }
  used_[allocation.context->device] -= allocation.size;
  allocation.freed = true;
  allocation.storage.reset();
  graves_.push_back(allocation.address);
  if (graves_.size() > most_graves) {
    allocations_.erase(graves_.front());
    graves_.pop_front();
  }
}

Allocation* AddressSpace::find(std::uint64_t address) {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  Allocation& candidate = std::prev(after)->second;
  return address - candidate.address < candidate.size ? &candidate : nullptr;
}

Allocation& AddressSpace::check(std::uint64_t address, std::size_t size, const Context& context,
                                std::string_view what) {
  Allocation* found = find(address);
  if (!found || found->freed) {
    reject(CUDA_ERROR_INVALID_VALUE,
           text(what, found ? " is used after free: it is " : " is no device memory: it is ", describe(address)));
  }
  if (size > found->size - (address - found->address)) {
    reject(CUDA_ERROR_INVALID_VALUE, text(what, " overruns its allocation: ", size, " bytes ", describe(address)));
  }
  if (!may_touch(context, *found)) {
    reject(CUDA_ERROR_INVALID_VALUE, text(what, ", ", summary(*found), ", is on device ", found->context->device,
                                          ", not on device ", context.device));
  }
  return *found;
}

std::byte* AddressSpace::bytes(std::uint64_t address, std::size_t size, const Context& context, std::string_view what) {
  if (size == 0) return nullptr;
  Allocation& allocation = check(address, size, context, what);
  return allocation.bytes() + (address - allocation.address);
}

std::byte* AddressSpace::host_bytes(const void* pointer, std::size_t size, std::string_view what) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if (size > 0 && (address == 0 || is_device_address(address))) {
    reject(CUDA_ERROR_INVALID_VALUE, text(what, " must be host memory, but it is ", name_of(address)));
  }
  if (Allocation* pinned = find(address); pinned && size > 0) check(address, size, *pinned->context, what);
  return reinterpret_cast<std::byte*>(address);
}

std::string AddressSpace::name_of(std::uint64_t address) {
  if (address == 0) return "null";
  const Allocation* found = find(address);
  if (!found && is_device_address(address)) found = find(address - 1);  // a pointer to its end
  if (!found) return is_device_address(address) ? "wild" : "host";
  return address == found->address ? found->name : text(found->name, "+", address - found->address);
}

std::string AddressSpace::describe(std::uint64_t address) {
  if (const Allocation* found = find(address))
    return text("at offset ", address - found->address, " of ", summary(*found));
  const auto after = allocations_.upper_bound(address);
  if (after != allocations_.begin()) {
    const Allocation& before = std::prev(after)->second;
    const std::uint64_t past = address - before.address - before.size;
    if (past < (before.on_host() ? alignment : gap / 2)) return text(past, " bytes past the end of ", summary(before));
  }
  if (after != allocations_.end() && !after->second.on_host() && after->first - address <= gap / 2) {
    return text(after->first - address, " bytes before the start of ", summary(after->second));
  }
  if (address < 65536) return address == 0 ? "null" : text("null+", address);
  return is_device_address(address) ? "in no allocation" : "in no allocation (a host pointer?)";
}

std::size_t AddressSpace::free_bytes(int device) const {
  const auto value_in = [device](const auto& sizes, std::size_t otherwise) {
    return sizes.contains(device) ? sizes.at(device) : otherwise;
  };
  const std::size_t limit = value_in(limits_, gpu().config.capacity());
  return limit - std::min(limit, value_in(used_, 0));
}

void AddressSpace::set_limit(std::optional<std::size_t> more) {
  limits_.clear();
  for (int device = 0; more && device < gpu().config.count; ++device) {
    const std::size_t limit = used_[device] + std::min(*more, free_bytes(device));
    limits_[device] = limit;
  }
}

void AddressSpace::begin_scope() {
  counters_.clear();
  for (auto& [address, allocation] : allocations_) {
    if (std::exchange(allocation.counted, false)) allocation.name = "earlier-" + allocation.name;
  }
}

}  // namespace cushim::sim
