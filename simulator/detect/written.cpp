#include "detect/written.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "device/gpu.hpp"

namespace cushim::detect {

void for_each_piece(const sim::Range& range, detail::FunctionRef<void(const sim::Allocation&, u64, u64)> visit) {
  const sim::Allocation* allocation = nullptr;
  const auto visit_row = [&](u64 address, u64 end) {
    while (address < end) {
      if (!allocation || address - allocation->address >= allocation->size)
        allocation = sim::gpu().memory.find(address);
      if (!allocation || !allocation->backing) return;
      const u64 size = std::min(end, allocation->address + allocation->size) - address;
      visit(*allocation, address, size);
      address += size;
    }
  };
  // Rows that follow each other are visited as one.
  u64 begin = 0;
  u64 end = 0;
  for (u64 row = 0, rows = range.row_count(); row < rows; ++row) {
    const u64 address = range.row_address(row);
    if (address != end) {
      visit_row(begin, end);
      begin = address;
    }
    end = address + range.width;
  }
  visit_row(begin, end);
}

void WrittenBytes::allocated(const sim::Allocation& allocation) {
  using enum sim::Allocation::Kind;
  if (!allocation.backing) return;
  const bool is_watched_managed = allocation.kind == managed && allocation.backing->host_view();
  if (allocation.kind == variable || (allocation.on_host() && !is_watched_managed)) return;
  Plane& plane = planes_[allocation.backing.get()];
  if (!plane.backing.expired()) return;
  plane = {allocation.backing, std::make_unique<sim::Backing>(allocation.backing->size())};
  plane.flags->fill(std::byte{0});
}

void WrittenBytes::released(const sim::Allocation& allocation) {
  // Mapped memory keeps its contents for the next mapping.
  if (allocation.kind != sim::Allocation::Kind::mapped) planes_.erase(allocation.backing.get());
}

sim::Backing* WrittenBytes::plane_of(const sim::Allocation& allocation) {
  const auto found = planes_.find(allocation.backing.get());
  return found == planes_.end() || found->second.backing.expired() ? nullptr : found->second.flags.get();
}

std::uint8_t* WrittenBytes::flags(const sim::Allocation& allocation, u64 address, std::size_t size) {
  sim::Backing* plane = plane_of(allocation);
  if (!plane) return nullptr;
  return reinterpret_cast<std::uint8_t*>(plane->bytes(address - allocation.address, size));
}

bool WrittenBytes::mark_host_touches(const sim::Allocation& allocation) {
  sim::HostView* view = allocation.backing ? allocation.backing->host_view() : nullptr;
  if (!view || !plane_of(allocation)) return false;
  const std::vector<sim::HostView::Pages> touched = view->take_first_touches();
  for (const auto& [begin, end] : touched)
    mark({allocation.address + begin, std::min(end, allocation.size) - begin}, true);
  return !touched.empty();
}

void WrittenBytes::give_to_kernel(const sim::Allocation& allocation) {
  if (allocation.kind != sim::Allocation::Kind::managed) return;
  const sim::Operation* running = sim::gpu().scheduler.running();
  const bool is_kernel = running && running->is_kernel;
  if (is_kernel && !managed_in_use_[running->serial].insert(allocation.shared_from_this()).second) return;
  mark_host_touches(allocation);
}

bool WrittenBytes::end_kernel(const sim::Operation& kernel) {
  bool has_new_touches = false;
  for (const auto& memory : managed_in_use_[kernel.serial]) has_new_touches |= mark_host_touches(*memory);
  managed_in_use_.erase(kernel.serial);
  return has_new_touches;
}

void WrittenBytes::mark(const sim::Range& range, bool written) {
  for_each_piece(range, [&](const sim::Allocation& allocation, u64 address, u64 size) {
    sim::Backing* plane = plane_of(allocation);
    if (!plane) return;
    if (size == plane->size()) return plane->fill(std::byte{written});
    std::memset(flags(allocation, address, size), written ? 1 : 0, size);
  });
}

void WrittenBytes::copy(const sim::Range& to, const sim::Range& from) {
  const sim::Allocation* source = sim::gpu().memory.find(from.address);
  // What the host does with the bytes later cannot be seen, so they are not left unwritten where it can reach them.
  const bool stays_on_device = sim::AddressSpace::is_device_address(to.address);
  if (!source || !plane_of(*source) || !stays_on_device) return mark(to, true);
  mark_host_touches(*source);
  for (u64 row = 0, rows = to.row_count(); row < rows; ++row) {
    const u64 to_row = to.row_address(row);
    const u64 from_row = from.row_address(row);
    for_each_piece({to_row, to.width}, [&](const sim::Allocation& target, u64 start, u64 length) {
      std::uint8_t* destination = flags(target, start, length);
      if (!destination) return;
      const u64 origin = from_row + (start - to_row);
      for_each_piece({origin, length}, [&](const sim::Allocation& allocation, u64 address, u64 size) {
        if (const std::uint8_t* known = flags(allocation, address, size))
          std::memmove(destination + (address - origin), known, size);
      });
    });
  }
}

void WrittenBytes::check(const sim::Operation& operation, const sim::Range& range) {
  bool is_reported = false;
  for_each_piece(range, [&](const sim::Allocation& allocation, u64 address, u64 size) {
    const std::uint8_t* known = is_reported ? nullptr : flags(allocation, address, size);
    const auto* unwritten = static_cast<const std::uint8_t*>(known ? std::memchr(known, 0, size) : nullptr);
    if (!unwritten) return;
    is_reported = true;
    const u64 offset = address - allocation.address + static_cast<u64>(unwritten - known);
    const std::string message =
        cat("uninitialized value in ", describe(operation.origin), "\n  read as ", range.what, " from ",
            allocation.name, " (offset ", offset, ")\n  hint: nothing has written it since it was allocated");
    reporter_.report_call(sim::ProblemKind::uninitialized, operation.origin.call, range.what, allocation.name, message);
  });
}

void WrittenBytes::touched(const sim::Operation& operation, const std::vector<sim::Range>& ranges) {
  // An output may also be an input, under another name, so all are checked before any is marked.
  const sim::Range* copied = nullptr;
  for (const sim::Range& range : ranges) {
    if (const sim::Allocation* allocation = sim::gpu().memory.find(range.address)) mark_host_touches(*allocation);
    if (range.is_read() && !range.only_copied && !range.scratch) check(operation, range);
    if (!range.is_written() && range.only_copied) copied = &range;
  }
  for (const sim::Range& range : ranges) {
    if (!range.is_written()) continue;
    if (copied && ranges.size() == 2 && copied->width == range.width && copied->row_count() == range.row_count()) {
      copy(range, *copied);
    } else {
      mark(range, !range.scratch);
    }
  }
}

void WrittenBytes::started(const sim::Operation& operation) {
  if (const auto* transfer = std::get_if<sim::Copy>(&operation.work))
    return transfer->staged ? mark(transfer->to, true) : copy(transfer->to, transfer->from);
  if (const auto* set = std::get_if<sim::Memset>(&operation.work)) return mark(set->to, true);
  if (const auto* library = std::get_if<sim::LibraryCall>(&operation.work)) touched(operation, library->ranges);
}

}  // namespace cushim::detect
