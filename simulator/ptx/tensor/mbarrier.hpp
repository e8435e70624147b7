// An mbarrier: its phase completes when no arrival is pending and its transaction count is zero.
#pragma once

#include "ptx/tensor/transfer.hpp"

namespace cushim::ptx::tensor {

class Mbarrier {
 public:
  /// Of arrivals, and of the transaction count on either side of zero.
  static constexpr s64 largest_count = (1 << 20) - 1;

  /// The one at a thread's address. It stops the launch if none has been initialised there.
  static Mbarrier& at(Warp& warp, unsigned lane, Space space, u64 address);
  static void initialize(Warp& warp, unsigned lane, Space space, u64 address, u64 count);
  static void invalidate(Warp& warp, unsigned lane, Space space, u64 address);
  /// Words for what a thread that waits on that address waits for.
  static std::string describe_wait(Warp& warp, unsigned lane, Space space, u64 address);

  /// With `drops`, later phases expect that many fewer.
  void arrive(Warp& warp, unsigned lane, u64 count, bool drops);
  /// tcgen05.commit: one arrival, which completes the accesses with that MemoryAccess::async number.
  void arrive_with_work(Warp& warp, unsigned lane, u64 async);
  void expect_bytes(unsigned lane, u64 bytes);
  void complete_bytes(u64 bytes);
  /// Makes the transfer count its bytes here once it is done.
  void attach(Transfer transfer);
  /// cp.async.mbarrier.arrive: the arrival is made after `land`, which is called once the phase is waited for.
  void arrive_later(Warp& warp, unsigned lane, bool is_expected, std::function<void()> land);
  /// Late arrivals too. Returns whether there were any.
  bool perform_transfers();
  /// Whether the latest phase of that parity is complete. Transfers are performed if they alone hold it up.
  bool has_completed(unsigned phase_parity);

  unsigned parity() const { return (phase_ - first_phase_) % 2; }
  bool is_in(const Block& block) const { return owner_ == &block; }
  u32 pending() const { return pending_; }
  SyncObject current() const { return {owner_->number, address_, phase_}; }
  /// The phase before the current one, unless this is the first.
  std::optional<SyncObject> last_completed() const;

 private:
  bool awaits_only_transfers() const { return pending_ == late_arrivals_.size(); }
  /// Checks that `count` more arrivals fit the phase, and tells the observer of them.
  void announce_arrivals(Warp& warp, unsigned lane, u64 count);
  void complete_phase_if_due();

  Block* owner_ = nullptr;
  u32 address_ = 0;
  bool is_valid_ = false;
  u64 phase_ = 0;        ///< it goes on counting when the address is initialised again
  u64 first_phase_ = 0;  ///< at the latest initialisation
  u32 expected_ = 0;
  u32 pending_ = 0;
  s64 expected_bytes_ = 0;  ///< in this phase
  s64 completed_bytes_ = 0;
  std::vector<Transfer> transfers_;
  std::vector<std::function<void()>> late_arrivals_;  ///< each is still pending
};

}  // namespace cushim::ptx::tensor
