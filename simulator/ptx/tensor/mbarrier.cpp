#include "ptx/tensor/mbarrier.hpp"

#include <map>
#include <utility>

namespace cushim::ptx::tensor {
namespace {

constexpr std::size_t mbarrier_bytes = 8;

/// A block's mbarriers. Their state is kept here, since what shared memory holds of them is opaque.
struct Mbarriers final : Extension {
  bool on_idle() override {
    bool progress = false;
    for (auto& [address, barrier] : by_address) progress |= barrier.perform_transfers();
    return progress;
  }

  std::map<u64, Mbarrier> by_address;
};

Location locate_mbarrier(Warp& warp, unsigned lane, Space space, u64 address, Access access) {
  const Location location = locate(warp, lane, space, address, mbarrier_bytes, mbarrier_bytes, access);
  if (location.space != Space::shared)
    throw Stop{Fault::Kind::invalid_address_space, lane, "names an mbarrier that is not in shared memory"};
  return location;
}

Mbarrier& mbarrier_in(const Location& location) {
  return location.owner->extensions.get<Mbarriers>().by_address[location.address];
}

}  // namespace

Mbarrier& Mbarrier::at(Warp& warp, unsigned lane, Space space, u64 address) {
  const Location location = locate_mbarrier(warp, lane, space, address, Access::read);
  Mbarrier& barrier = mbarrier_in(location);
  if (!barrier.is_valid_) {
    throw Stop{Fault::Kind::trap, lane,
               cat("uses the mbarrier ", describe_address(warp, lane, space, address),
                   barrier.owner_ ? ", which has been invalidated" : ", which is not initialized"),
               "mbarrier.init must come first, with a barrier between it and other threads' uses"};
  }
  // To the race detector this is a read, which must follow the initialisation.
  observe_range(warp, lane, location, mbarrier_bytes, Access::read);
  return barrier;
}

void Mbarrier::initialize(Warp& warp, unsigned lane, Space space, u64 address, u64 count) {
  const Location location = locate_mbarrier(warp, lane, space, address, Access::write);
  if (count > largest_count)
    throw Stop{Fault::Kind::trap, lane, cat("expects ", count, " arrivals; the most is ", largest_count)};
  observe_range(warp, lane, location, mbarrier_bytes, Access::write, 0, reinterpret_cast<const std::byte*>(&count));
  store_bits(location.bytes, mbarrier_bytes, count);
  mark_written(location, mbarrier_bytes);

  Mbarrier& barrier = mbarrier_in(location);
  barrier.perform_transfers();
  const u64 next_phase = barrier.owner_ ? barrier.phase_ + 1 : 0;
  barrier = {};
  barrier.owner_ = location.owner;
  barrier.address_ = static_cast<u32>(location.address);
  barrier.is_valid_ = true;
  barrier.phase_ = barrier.first_phase_ = next_phase;
  barrier.expected_ = barrier.pending_ = static_cast<u32>(count);
}

void Mbarrier::invalidate(Warp& warp, unsigned lane, Space space, u64 address) {
  mbarrier_in(locate_mbarrier(warp, lane, space, address, Access::write)).is_valid_ = false;
}

std::string Mbarrier::describe_wait(Warp& warp, unsigned lane, Space space, u64 address) {
  const Location location = locate_mbarrier(warp, lane, space, address, Access::read);
  const Mbarrier& barrier = mbarrier_in(location);
  std::string words = cat("waits for phase ", barrier.phase_ - barrier.first_phase_, " (parity ", barrier.parity(),
                          ") of the mbarrier ", describe_address(warp, lane, space, address), ": ", barrier.pending_,
                          " of its ", barrier.expected_, " arrivals are pending");
  const s64 missing = barrier.expected_bytes_ - barrier.completed_bytes_;
  if (missing == 0) return words;
  return cat(words, ", and it expects ", barrier.expected_bytes_, " bytes of transactions but has had ",
             barrier.completed_bytes_, " (", std::abs(missing), missing > 0 ? " too few)" : " too many)");
}

void Mbarrier::announce_arrivals(Warp& warp, unsigned lane, u64 count) {
  // The copies that hold this phase up may well have finished by now.
  if (awaits_only_transfers()) perform_transfers();
  if (const u64 room = pending_ - late_arrivals_.size(); count > room) {
    throw Stop{Fault::Kind::trap, lane,
               cat("makes ", count, " arrivals at an mbarrier whose phase has only ", room, " of ", expected_,
                   " pending, and has had ", completed_bytes_, " of ", expected_bytes_, " bytes"),
               "check the count given to mbarrier.init, and that a phase is waited for before the next begins"};
  }
  if (warp.observer) warp.observer->release(warp.site(bit_of(lane)), current());
}

void Mbarrier::arrive_later(Warp& warp, unsigned lane, bool is_expected, std::function<void()> land) {
  announce_arrivals(warp, lane, is_expected ? 1 : 0);
  if (!is_expected) ++pending_;
  late_arrivals_.push_back(std::move(land));
}

void Mbarrier::arrive(Warp& warp, unsigned lane, u64 count, bool drops) {
  announce_arrivals(warp, lane, count);
  pending_ -= static_cast<u32>(count);
  if (drops) expected_ -= std::min(static_cast<u32>(count), expected_);
  complete_phase_if_due();
}

void Mbarrier::arrive_with_work(Warp& warp, unsigned lane, u64 async) {
  announce_arrivals(warp, lane, 1);
  if (warp.observer) warp.observer->async_commit(warp.site(bit_of(lane)), async, current());
  --pending_;
  complete_phase_if_due();
}

void Mbarrier::expect_bytes(unsigned lane, u64 bytes) {
  if (awaits_only_transfers()) perform_transfers();
  if (bytes > largest_count)
    throw Stop{Fault::Kind::trap, lane, cat("expects ", bytes, " bytes; the most is ", largest_count)};
  expected_bytes_ += static_cast<s64>(bytes);
  complete_phase_if_due();
}

void Mbarrier::complete_bytes(u64 bytes) {
  completed_bytes_ += static_cast<s64>(bytes);
  complete_phase_if_due();
}

void Mbarrier::attach(Transfer transfer) {
  transfer.announce();
  transfers_.push_back(std::move(transfer));
}

bool Mbarrier::perform_transfers() {
  if (transfers_.empty() && late_arrivals_.empty()) return false;
  for (const std::function<void()>& land : std::exchange(late_arrivals_, {})) {
    land();
    --pending_;
  }
  // They count together, so that a phase which expects too few bytes does not complete by luck.
  u64 bytes = 0;
  for (const Transfer& transfer : std::exchange(transfers_, {})) {
    transfer.perform();
    bytes += transfer.counted_bytes;
    if (Observer* observer = transfer.warp->observer) {
      observer->async_release(transfer.reading, current());
      observer->async_release(transfer.writing, current());
    }
  }
  complete_bytes(bytes);
  return true;
}

bool Mbarrier::has_completed(unsigned phase_parity) {
  if (phase_parity == parity() && awaits_only_transfers()) perform_transfers();
  return phase_parity != parity();
}

std::optional<SyncObject> Mbarrier::last_completed() const {
  if (phase_ == first_phase_) return std::nullopt;
  return SyncObject{owner_->number, address_, phase_ - 1};
}

void Mbarrier::complete_phase_if_due() {
  if (pending_ != 0 || expected_bytes_ != completed_bytes_) return;
  ++phase_;
  pending_ = expected_;
  expected_bytes_ = completed_bytes_ = 0;
  owner_->cluster.note_progress();
}

}  // namespace cushim::ptx::tensor
