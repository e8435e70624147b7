// Notices a host that touches the destination of a copy which is still pending.
//
// The OS says which pages the host has touched, so only those that hold nothing but the destination are watched. A
// download is let go as soon as the host may have had a reason to look: to poll it, or before it lets the copy go on.
#pragma once

#include "detect/findings.hpp"
#include "detect/reporter.hpp"
#include "device/memory.hpp"

namespace cushim::detect {

class PendingDownloads {
 public:
  explicit PendingDownloads(Reporter& reporter) : reporter_(reporter) {}

  void queued(const sim::Operation& operation);
  void started(const sim::Operation& operation);
  void host_ordered(const sim::Clock& host, bool has_waited);

  void forget_overlapping(u64 address, u64 size);
  void forget_all() { downloads_.clear(); }

 private:
  /// Keeps its pages isolated, so that a touch of their neighbours does not count.
  class Watch {
   public:
    Watch(const sim::Allocation& allocation, sim::HostView::Pages pages);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    u64 size() const { return pages_.size(); }
    bool was_touched() const;

    u64 serial = 0;  ///< of the latest copy to these pages

   private:
    std::shared_ptr<sim::Backing> backing_;
    sim::HostView::Pages pages_;
    bool works_;
  };

  /// A download that found its destination touched.
  struct Touched {
    sim::Origin origin;
    sim::Moment moment;
    std::string allocation;
    u64 offset = 0;
  };

  void report(const Touched& download);

  Reporter& reporter_;
  /// These ran while the host paused. It was polling them if it looks again before it waits.
  std::vector<Touched> unattended_;
  std::map<u64, Watch> downloads_;  ///< by the address of the first page; they do not overlap
};

}  // namespace cushim::detect
