#include "device/memory.hpp"

#include <algorithm>
#include <cstring>

#include "device/gpu.hpp"

namespace cushim::sim {
namespace {

constexpr std::size_t least_alignment = 512;
constexpr std::size_t host_page_size = 4096;
constexpr std::size_t gap = 1 << 20;
constexpr std::size_t most_freed_remembered = 4096;
constexpr std::size_t most_host_bytes = std::size_t{1} << 40;

const char* name_stem(const Allocation& allocation) {
  if (allocation.kind == Allocation::Kind::managed) return "managed";
  if (allocation.kind == Allocation::Kind::heap) return "heap";
  return allocation.on_host() ? "pinned" : "buffer";
}

Access access_in(const std::map<int, Access>& by_device, int device) {
  const auto found = by_device.find(device);
  return found == by_device.end() ? Access::none : found->second;
}

/// A graph's memory comes and goes as the graph runs, so only work that is running can tell.
bool is_gone(const Allocation& allocation) {
  return allocation.freed && (!allocation.of_graph || this_thread().work_depth > 0);
}

void check_access(const Range& range, const Allocation& allocation, const Context* context) {
  const bool mapped = allocation.kind == Allocation::Kind::mapped;
  if (mapped && !context) {  // a copy, which any device may make
    const Access needed = range.is_written() ? Access::read_write : Access::read;
    const auto suffices = [needed](const auto& entry) { return entry.second >= needed; };
    if (std::ranges::any_of(allocation.access, suffices)) return;
  } else {
    const Access access = context ? access_to(allocation, *context) : Access::read_write;
    if (access == Access::read_write || (access == Access::read && !range.is_written())) return;
  }
  const std::string subject = cat(range.what, ", ", allocation.summary());
  if (mapped) reject(CUDA_ERROR_INVALID_VALUE, subject + ", lacks the access that cuMemSetAccess gives");
  reject(CUDA_ERROR_INVALID_VALUE,
         cat(subject, ", is on device ", allocation.device, ", not on device ", context->device));
}

}  // namespace

std::byte* Allocation::bytes(std::uint64_t from, std::size_t count) const {
  return backing->bytes(backing_offset + (from - address), count);
}

std::string Allocation::summary() const { return cat(name, " (", size, " bytes", freed ? ", freed)" : ")"); }

Access access_to(const Allocation& allocation, const Context& context) {
  if (allocation.kind == Allocation::Kind::mapped) return access_in(allocation.access, context.device);
  if (allocation.on_host() || allocation.device == context.device) return Access::read_write;
  if (allocation.pool) return access_in(allocation.pool->access, context.device);
  if (allocation.of_graph) return access_in(allocation.access, context.device);
  return context.peers.contains(allocation.context) ? Access::read_write : Access::none;
}

std::shared_ptr<Backing> AddressSpace::make_backing(int device, std::size_t size) {
  Device& owner = device_at(device);
  if (size > owner.free_bytes())
    fail(CUDA_ERROR_OUT_OF_MEMORY, cat(size, " bytes were asked for, and ", owner.free_bytes(), " are free"));
  owner.used_bytes += size;
  return {new Backing(size), [&owner](const Backing* backing) {
            owner.used_bytes -= backing->size();
            delete backing;
          }};
}

std::uint64_t AddressSpace::reserve(std::size_t size) {
  const std::uint64_t address =
      round_up(next_address_ + gap, size >= host_page_size ? device_page_size : least_alignment);
  require(address + size < first_reservation, CUDA_ERROR_OUT_OF_MEMORY, "there are not that many addresses left");
  next_address_ = address + size;
  return address;
}

std::uint64_t AddressSpace::add_reservation(std::size_t size, std::size_t alignment, std::uint64_t wanted) {
  constexpr std::uint64_t room_to_grow = std::uint64_t{1} << 30;
  const auto fits = [size](std::uint64_t address) {
    return address >= first_reservation && is_device_address(address) && size < first_address &&
           is_device_address(address + size);
  };
  const auto next = reservations_.lower_bound(wanted);
  const bool is_free = !reservation_of(wanted) && (next == reservations_.end() || next->first - wanted >= size);
  const std::uint64_t address =
      fits(wanted) && is_free ? wanted : round_up(next_reservation_, std::max(alignment, device_page_size));
  require(fits(address), CUDA_ERROR_OUT_OF_MEMORY, "there are not that many addresses left");
  reservations_[address] = size;
  next_reservation_ = std::max(next_reservation_, address + size + room_to_grow);
  return address;
}

std::optional<AddressSpace::Span> AddressSpace::reservation_of(std::uint64_t address) const {
  const auto after = reservations_.upper_bound(address);
  if (after == reservations_.begin()) return std::nullopt;
  const auto& [start, size] = *std::prev(after);
  return address - start < size ? std::optional(Span{start, size}) : std::nullopt;
}

Allocation& AddressSpace::allocate(Allocation::Kind kind, std::size_t size, Context& context, void* host) {
  auto made = std::make_shared<Allocation>();
  made->kind = kind;
  made->size = size;
  made->device = context.device;
  made->context = &context;
  if (made->on_host()) {
    if (size > most_host_bytes) fail(CUDA_ERROR_OUT_OF_MEMORY, cat("the host has no room for ", size, " bytes"));
    made->backing =
        host ? std::make_shared<Backing>(static_cast<std::byte*>(host), size) : std::make_shared<Backing>(size);
    made->address = address_of(host ? host : made->backing->host_bytes());
  } else {
    made->backing = make_backing(context.device, size);
    made->address = reserve(size);
  }
  return map(std::move(made));
}

Allocation& AddressSpace::map(std::shared_ptr<Allocation> allocation) {
  Allocation& made = *allocation;
  if (made.name.empty()) {
    const bool by_host = made.kind != Allocation::Kind::variable && made.kind != Allocation::Kind::heap;
    made.counted = by_host && this_thread().owned_depth == 0;
    const bool numbered = made.counted || made.kind == Allocation::Kind::heap;
    made.name = numbered ? cat(name_stem(made), ++counters_[name_stem(made)]) : "workspace";
  }
  made.id = next_id();
  if (const Allocation* earlier = find(made.address)) allocations_.erase(std::uint64_t{earlier->address});
  allocations_.erase(allocations_.lower_bound(made.address), allocations_.lower_bound(made.address + made.size));
  allocations_.emplace(made.address, std::move(allocation));
  if (gpu().monitor && !made.freed) gpu().monitor->allocated(made);
  return made;
}

void AddressSpace::release(Allocation& allocation) {
  if (allocation.freed) return;
  if (gpu().monitor) gpu().monitor->released(allocation);
  allocation.freed = true;
  allocation.backing.reset();
  if (allocation.of_graph) return;
  const std::uint64_t address = allocation.address;
  if (allocation.on_host()) {
    allocations_.erase(address);  // the host will use that address again
    return;
  }
  freed_.push_back(address);
  if (freed_.size() <= most_freed_remembered) return;
  const auto oldest = allocations_.find(freed_.front());
  if (oldest != allocations_.end() && oldest->second->freed) allocations_.erase(oldest);
  freed_.pop_front();
}

Allocation* AddressSpace::find(std::uint64_t address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  Allocation& candidate = *std::prev(after)->second;
  return address - candidate.address < candidate.size ? &candidate : nullptr;
}

Allocation& AddressSpace::check(const Range& range, const Context* context) const {
  Allocation* first = find(range.address);
  if (!first || is_gone(*first)) {
    const char* verdict = first ? " is used after free: it is " : " is no device memory: it is ";
    reject(CUDA_ERROR_INVALID_VALUE, cat(range.what, verdict, describe(range.address)));
  }
  // Only mappings can adjoin.
  const std::uint64_t extent = range.extent();
  for (const Allocation* part = first;;) {
    const std::uint64_t end = part->address + part->size;
    const bool is_last = extent <= end - range.address;
    const Allocation* next = !is_last && part->kind == Allocation::Kind::mapped ? find(end) : nullptr;
    if (!is_last && (!next || next->freed)) {
      reject(CUDA_ERROR_INVALID_VALUE,
             cat(range.what, " overruns its allocation: ", extent, " bytes ", describe(range.address)));
    }
    check_access(range, *part, context);
    if (is_last) return *first;
    part = next;
  }
}

void AddressSpace::check_host(const Range& range) const {
  if (range.extent() == 0) return;
  if (range.address == 0 || is_device_address(range.address))
    reject(CUDA_ERROR_INVALID_VALUE, cat(range.what, " must be host memory, but it is ", name_of(range.address)));
  if (find(range.address)) check(range, nullptr);
}

std::span<std::byte> AddressSpace::piece(std::uint64_t address, std::size_t size) const {
  if (!is_device_address(address)) return {reinterpret_cast<std::byte*>(address), size};
  const Allocation& allocation = *find(address);
  const std::size_t count = std::min<std::size_t>(size, allocation.address + allocation.size - address);
  return {allocation.bytes(address, count), count};
}

void AddressSpace::read(std::uint64_t address, std::span<std::byte> into) const {
  for (std::size_t done = 0; done < into.size();) {
    const std::span<std::byte> part = piece(address + done, into.size() - done);
    std::memmove(&into[done], part.data(), part.size());
    done += part.size();
  }
}

void AddressSpace::write(std::uint64_t address, std::span<const std::byte> from) const {
  for (std::size_t done = 0; done < from.size();) {
    const std::span<std::byte> part = piece(address + done, from.size() - done);
    std::memmove(part.data(), &from[done], part.size());
    done += part.size();
  }
}

std::string AddressSpace::name_of(std::uint64_t address) const {
  if (address == 0) return "null";
  const Allocation* found = find(address);
  if (!found && is_device_address(address)) found = find(address - 1);  // a pointer to its end
  if (!found) return is_device_address(address) ? "wild" : "host";
  return address == found->address ? found->name : cat(found->name, "+", address - found->address);
}

std::string AddressSpace::describe(std::uint64_t address) const {
  if (const Allocation* found = find(address))
    return cat("at offset ", address - found->address, " of ", found->summary());
  const auto after = allocations_.upper_bound(address);
  if (after != allocations_.begin()) {
    const Allocation& before = *std::prev(after)->second;
    const std::uint64_t past = address - before.address - before.size;
    if (past < (before.on_host() ? least_alignment : gap / 2))
      return cat(past, " bytes past the end of ", before.summary());
  }
  if (after != allocations_.end() && !after->second->on_host() && after->first - address <= gap / 2)
    return cat(after->first - address, " bytes before the start of ", after->second->summary());
  if (reservation_of(address)) return "in a reserved range, where nothing is mapped";
  if (address < 65536) return address == 0 ? "null" : cat("null+", address);
  return is_device_address(address) ? "in no allocation" : "in no allocation (a host pointer?)";
}

void AddressSpace::begin_scope() {
  counters_.clear();
  for (auto& [address, allocation] : allocations_) {
    if (std::exchange(allocation->counted, false)) allocation->name = "earlier-" + allocation->name;
  }
}

}  // namespace cushim::sim
