// Connects the detectors that were asked for to the device.
#include "device/monitor.hpp"

#include "detect/misuses.hpp"
#include "detect/races.hpp"
#include "detect/written.hpp"

namespace cushim::detect {
namespace {

class Detectors final : public sim::Monitor {
 public:
  Detectors(bool races, bool uninitialized) {
    if (races) races_.emplace(reporter_);
    if (uninitialized) written_.emplace(reporter_);
  }

  void allocated(sim::Allocation& allocation) override {
    if (written_) written_->allocated(allocation);
  }

  void released(sim::Allocation& allocation) override {
    if (races_) races_->released(allocation);
    if (written_) written_->released(allocation);
  }

  void annotate(const sim::Allocation& allocation, ptx::Region& region) override {
    if (!written_) return;
    written_->give_to_kernel(allocation);
    region.written = written_->flags(allocation, region.address, region.size);
  }

  void queued(const sim::Operation& operation) override {
    if (races_) races_->queued(operation);
  }

  void started(const sim::Operation& operation) override {
    if (races_) races_->started(operation);
    if (written_) written_->started(operation);
  }

  ptx::Observer* observer_for(const sim::Operation& kernel) override {
    Watch& watch = watches_.try_emplace(kernel.serial, kernel).first->second;
    if (!races_) return &watch.misuses;
    watch.races = races_->watch(kernel, watch.misuses);
    return watch.races.get();
  }

  // A dependent launch is ordered with the kernel before it thread by thread, which a screen does not follow.
  ptx::Screen* screen_for(const sim::Operation& kernel) override {
    return races_ && kernel.overlaps ? nullptr : &watches_.at(kernel.serial);
  }

  void touched(const sim::Operation& operation, const sim::Range& range) override {
    if (races_) races_->touched(operation, range);
    if (written_) written_->touched(operation, {range});
  }

  void finished(const sim::Operation& operation) override {
    const auto watch = watches_.extract(operation.serial);
    KernelRaces* races = watch ? watch.mapped().races.get() : nullptr;
    // A load that came before its store is a race, in whichever order they ran.
    if (races) watch.mapped().misuses.drop_uses_if([&](u32 load) { return races->findings().has_racing_read(load); });
    if (watch && written_ && written_->end_kernel(operation))
      watch.mapped().misuses.drop_uses_if([](u32) { return true; });
    if (races_) races_->finished(operation, races);
    if (watch) watch.mapped().misuses.report(reporter_);
  }

  void host_ordered(const sim::Clock& host, bool has_waited) override {
    if (races_) races_->host_ordered(host, has_waited);
  }

 private:
  struct Watch final : ptx::Screen {
    explicit Watch(const sim::Operation& kernel) : misuses(kernel) {}

    std::unique_ptr<ptx::JobObserver> observe_job(ptx::Journal& journal) override {
      return races ? races->observe_job(journal) : std::make_unique<ptx::JobObserver>(journal);
    }

    bool accept(std::span<const ptx::GlobalRuns* const> jobs) override {
      const auto overruns_pool = [this](const ptx::GlobalRuns* runs) { return misuses.overruns_pool(*runs); };
      return std::ranges::none_of(jobs, overruns_pool) && (!races || races->accept(jobs));
    }

    Misuses misuses;
    std::unique_ptr<KernelRaces> races;
  };

  Reporter reporter_;
  std::optional<Races> races_;
  std::optional<WrittenBytes> written_;
  std::map<u64, Watch> watches_;  ///< of the running kernels, by serial
};

}  // namespace
}  // namespace cushim::detect

std::unique_ptr<cushim::sim::Monitor> cushim::sim::make_monitor(const std::set<testing::Detect>& detect) {
  const bool races = detect.contains(testing::Detect::races);
  const bool uninitialized = detect.contains(testing::Detect::uninitialized);
  if (!races && !uninitialized) return nullptr;
  return std::make_unique<detect::Detectors>(races, uninitialized);
}
