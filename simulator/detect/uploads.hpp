// Notices a pinned buffer that the host rewrites while a copy from it is pending.
//
// The host's stores are not seen, so the source is compared with what it held at the call. An upload is let go as soon
// as anything else could have changed its source, or could have held the copy back for the host. One that ran while the
// host paused is compared again when the host waits for it, since the host could not know that it had run.
#pragma once

#include "cushim/function_ref.hpp"
#include "detect/findings.hpp"

namespace cushim::detect {

class PendingUploads {
 public:
  explicit PendingUploads(Reporter& reporter) : reporter_(reporter) {}

  void queued(const sim::Operation& operation);
  void started(const sim::Operation& operation);
  void host_ordered(const sim::Clock& host, bool has_waited);

  void forget_overlapping(const sim::Range& written);
  void forget_allocation(u64 id);
  /// It has run the host's code, or waited for it, so the pending uploads that follow it may find other bytes.
  void excuse_after(const sim::Operation& operation);

 private:
  using Snapshot = std::shared_ptr<const std::vector<std::byte>>;

  struct Upload {
    sim::Origin origin;
    sim::Range source;
    u64 allocation = 0;
    Snapshot snapshot;
    sim::Moment moment = {};  ///< once it has run
  };

  struct Excuse {
    sim::Moment moment;
    u64 last_upload;  ///< the serial of the last that was pending then
  };

  bool is_excused(const sim::Operation& upload) const;
  /// The address of the first byte that has changed.
  static std::optional<u64> first_change(const Upload& upload);
  void report(const Upload& upload, u64 address);
  void forget_if(detail::FunctionRef<bool(const Upload&)> matches);

  Reporter& reporter_;
  std::map<u64, Upload> uploads_;  ///< by serial
  std::vector<Upload> unattended_;
  std::vector<Excuse> excuses_;
  /// The latest of each source, which many uploads of an unchanged buffer share.
  std::map<u64, std::weak_ptr<const std::vector<std::byte>>> snapshots_;
};

}  // namespace cushim::detect
