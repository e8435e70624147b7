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

void PendingUploads::check(const Upload& upload, const sim::Operation& operation) {
  const std::byte* expected = upload.snapshot->data();
  bool is_unchanged = true;
  for_each_piece(upload.source, [&](const sim::Allocation& allocation, u64 address, u64 size) {
    const std::byte* first = allocation.bytes(address, size);
    if (is_unchanged && std::memcmp(first, expected, size) != 0) {
      is_unchanged = false;
      if (is_excused(operation)) return;
      const auto same = static_cast<u64>(std::mismatch(first, first + size, expected).first - first);
      const std::string message =
          cat("race condition between the host and an upload, on ", allocation.name, " (offset ",
              address - allocation.address + same, ")\n  write by the host\n  read by ", describe(upload.origin),
              "\n  hint: a copy reads pinned memory after its call has returned; wait for the stream or "
              "for an event before the buffer is written again");
      reporter_.report(cat("host|", upload.origin.call, "|", allocation.name),
                       problem_of_call(sim::ProblemKind::stream_race, upload.origin, allocation.name, message));
    }
    expected += size;
  });
}

void PendingUploads::forget_overlapping(const sim::Range& written) {
  const sim::Allocation* allocation = sim::gpu().memory.find(written.address);
  if (!allocation || !allocation->on_host()) return;
  std::erase_if(uploads_, [&](const auto& entry) {
    const sim::Range& source = entry.second.source;
    return source.address < written.address + written.extent() && written.address < source.address + source.extent();
  });
}

void PendingUploads::started(const sim::Operation& operation) {
  if (const auto upload = uploads_.extract(operation.serial)) check(upload.mapped(), operation);
}

void PendingUploads::forget_allocation(u64 id) {
  std::erase_if(uploads_, [&](const auto& entry) { return entry.second.allocation == id; });
}

}  // namespace cushim::detect
