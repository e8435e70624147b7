#include "detect/downloads.hpp"

#include "base/text.hpp"
#include "device/gpu.hpp"

namespace cushim::detect {
namespace {

/// Each takes some of the mappings that the OS allows a process.
constexpr std::size_t most_watched_downloads = 1024;

struct Destination {
  const sim::Allocation& allocation;
  sim::HostView::Pages pages;
  u64 offset;

  u64 first_page() const { return allocation.address + pages.begin; }
};

/// Nothing unless the operation is a copy that fills whole pages which can be watched.
std::optional<Destination> destination_of(const sim::Operation& operation) {
  const auto* copy = std::get_if<sim::Copy>(&operation.work);
  if (!copy || copy->to.extent() != copy->to.width * copy->to.row_count()) return std::nullopt;
  const sim::Allocation* allocation = sim::gpu().memory.find(copy->to.address);
  if (!allocation || !allocation->backing || !allocation->backing->host_view()) return std::nullopt;
  const u64 offset = copy->to.address - allocation->address;
  if (copy->to.extent() > allocation->size - offset) return std::nullopt;
  const sim::HostView::Pages pages = allocation->backing->host_view()->pages_within(offset, copy->to.extent());
  return pages.size() == 0 ? std::nullopt : std::optional(Destination{*allocation, pages, offset});
}

}  // namespace

PendingDownloads::Watch::Watch(const sim::Allocation& allocation, sim::HostView::Pages pages)
    : backing_(allocation.backing),
      pages_(pages),
      works_(backing_->host_view()->set_isolated(pages, true) && backing_->host_view()->forget_touches(pages)) {}

PendingDownloads::Watch::~Watch() { backing_->host_view()->set_isolated(pages_, false); }

bool PendingDownloads::Watch::was_touched() const { return works_ && backing_->host_view()->touched(pages_) == true; }

void PendingDownloads::forget_overlapping(u64 address, u64 size) {
  auto first = downloads_.upper_bound(address);
  if (first != downloads_.begin() && address - std::prev(first)->first < std::prev(first)->second.size()) --first;
  downloads_.erase(first, downloads_.lower_bound(address + std::max<u64>(size, 1)));
}

void PendingDownloads::queued(const sim::Operation& operation) {
  const std::optional<Destination> to = destination_of(operation);
  if (!to) return;
  // What the host has touched under an earlier copy to the same pages still counts.
  const auto earlier = downloads_.find(to->first_page());
  const bool goes_on = earlier != downloads_.end() && earlier->second.size() == to->pages.size() &&
                       sim::gpu().scheduler.is_pending(earlier->second.serial);
  if (!goes_on) forget_overlapping(to->first_page(), to->pages.size());
  if (!goes_on && downloads_.size() >= most_watched_downloads) return;
  downloads_.try_emplace(to->first_page(), to->allocation, to->pages).first->second.serial = operation.serial;
}

void PendingDownloads::started(const sim::Operation& operation) {
  const std::optional<Destination> to = destination_of(operation);
  const auto watch = to ? downloads_.find(to->first_page()) : downloads_.end();
  if (!to || watch == downloads_.end() || watch->second.serial != operation.serial) return;
  const bool was_touched = watch->second.was_touched();
  downloads_.erase(watch);
  // A host that polls the destination may query the stream between its looks.
  if (!was_touched || operation.polled) return;

  const Touched download{operation.origin, operation.moment, to->allocation.name, to->offset};
  if (!operation.unattended) return report(download);
  if (unattended_.size() < most_watched_downloads) unattended_.push_back(download);
}

void PendingDownloads::host_ordered(const sim::Clock& host, bool has_waited) {
  std::erase_if(unattended_, [&](const Touched& download) {
    if (!host.includes(download.moment)) return false;
    if (has_waited) report(download);
    return true;
  });
}

void PendingDownloads::report(const Touched& download) {
  const std::string message =
      cat("race condition between the host and a download, on ", download.allocation, " (offset ", download.offset,
          ")\n  write by ", describe(download.origin), "\n  read or write by the host\n",
          "  hint: a copy writes pinned memory after its call has returned; wait for the stream or for an event "
          "before the buffer is used");
  reporter_.report_call(sim::ProblemKind::stream_race, download.origin.call, "download", download.allocation, message);
}

}  // namespace cushim::detect
