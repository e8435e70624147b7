#include "detect/uploads.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "detect/written.hpp"
#include "device/gpu.hpp"

namespace cushim::detect {

void PendingUploads::queued(const sim::Operation& operation) {
  const auto* copy = std::get_if<sim::Copy>(&operation.work);
  const sim::Allocation* source = copy && !copy->staged ? sim::gpu().memory.find(copy->from.address) : nullptr;
  if (!source || !source->on_host()) return;

  std::vector<std::byte> bytes;
  for_each_piece(copy->from, [&](const sim::Allocation& allocation, u64 address, u64 size) {
    const std::byte* first = allocation.bytes(address, size);
    bytes.insert(bytes.end(), first, first + size);
  });
  if (uploads_.empty()) {
    snapshots_.clear();
    excuses_.clear();
  }
  Snapshot snapshot = snapshots_[copy->from.address].lock();
  if (!snapshot || *snapshot != bytes) snapshot = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  snapshots_[copy->from.address] = snapshot;
  uploads_.emplace(operation.serial, Upload{operation.origin, copy->from, source->id, snapshot});
}

void PendingUploads::excuse_after(const sim::Operation& operation) {
  if (!uploads_.empty()) excuses_.push_back({operation.moment, uploads_.rbegin()->first});
}

bool PendingUploads::is_excused(const sim::Operation& upload) const {
  return std::any_of(excuses_.rbegin(), excuses_.rend(), [&](const Excuse& excuse) {
    return upload.serial <= excuse.last_upload && upload.clock.includes(excuse.moment);
  });
}

std::optional<u64> PendingUploads::first_change(const Upload& upload) {
  const std::byte* expected = upload.snapshot->data();
  std::optional<u64> changed;
  for_each_piece(upload.source, [&](const sim::Allocation& allocation, u64 address, u64 size) {
    const std::byte* first = allocation.bytes(address, size);
    if (!changed && std::memcmp(first, expected, size) != 0)
      changed = address + static_cast<u64>(std::mismatch(first, first + size, expected).first - first);
    expected += size;
  });
  return changed;
}

void PendingUploads::report(const Upload& upload, u64 address) {
  const sim::Allocation& allocation = *sim::gpu().memory.find(address);
  const std::string message =
      cat("race condition between the host and an upload, on ", allocation.name, " (offset ",
          address - allocation.address, ")\n  write by the host\n  read by ", describe(upload.origin),
          "\n  hint: a copy reads pinned memory after its call has returned; wait for the stream or "
          "for an event before the buffer is written again");
  reporter_.report_call(sim::ProblemKind::stream_race, upload.origin.call, "upload", allocation.name, message);
}

void PendingUploads::forget_overlapping(const sim::Range& written) {
  const sim::Allocation* allocation = sim::gpu().memory.find(written.address);
  if (!allocation || !allocation->on_host()) return;
  forget_if([&](const Upload& upload) {
    const sim::Range& source = upload.source;
    return source.address < written.address + written.extent() && written.address < source.address + source.extent();
  });
}

void PendingUploads::started(const sim::Operation& operation) {
  constexpr std::size_t most_unattended = 64;
  const auto found = uploads_.extract(operation.serial);
  if (!found) return;
  Upload& upload = found.mapped();
  if (const std::optional<u64> address = first_change(upload)) {
    if (!is_excused(operation)) report(upload, *address);
  } else if (operation.unattended && unattended_.size() < most_unattended) {
    upload.moment = operation.moment;
    unattended_.push_back(std::move(upload));
  }
}

void PendingUploads::host_ordered(const sim::Clock& host, bool has_waited) {
  std::erase_if(unattended_, [&](const Upload& upload) {
    if (!host.includes(upload.moment)) return false;
    const std::optional<u64> address = has_waited ? first_change(upload) : std::nullopt;
    if (address) report(upload, *address);
    return true;
  });
}

void PendingUploads::forget_allocation(u64 id) {
  forget_if([&](const Upload& upload) { return upload.allocation == id; });
}

void PendingUploads::forget_if(detail::FunctionRef<bool(const Upload&)> matches) {
  std::erase_if(uploads_, [&](const auto& entry) { return matches(entry.second); });
  std::erase_if(unattended_, matches);
}

}  // namespace cushim::detect
