// What a launch does wrong, other than race, and goes on after as it would on a GPU: it uses uninitialised values, does
// what PTX leaves undefined, or touches the bytes between the regions of a pool that NVTX declares.
#pragma once

#include <map>

#include "detect/findings.hpp"
#include "device/suballocations.hpp"
#include "ptx/parallel/journal.hpp"

namespace cushim::detect {

class Misuses final : public ptx::Observer {
 public:
  explicit Misuses(const sim::Operation& kernel);

  void access(const ptx::MemoryAccess& access) override;
  void uninitialized(const ptx::UninitializedUse& use) override { uses_.push_back(use); }
  void misused(const ptx::Site& site, const std::string& report) override {
    undefined_.emplace(site.instruction, report);
  }

  /// Whether any of them would be reported.
  bool overruns_pool(const ptx::GlobalRuns& runs);
  /// Drops uses of uninitialised values. It asks about the instruction that loaded each.
  void drop_uses_if(detail::FunctionRef<bool(u32)> is_explained);
  void report(Reporter& reporter) const;

 private:
  struct Overrun {
    u64 block;
    unsigned thread;
    u64 address;
    const char* action;
  };

  bool has_pools() const { return !allowed_.holds(sim::Suballocations::Bounds{}); }
  /// The first byte of the range that is in no region.
  std::optional<u64> first_stray_byte(sim::Suballocations::Bounds range);

  const sim::Operation& kernel_;
  std::vector<ptx::UninitializedUse> uses_;
  std::map<u32, std::string> undefined_;  ///< the reports, by instruction
  sim::Suballocations::Bounds allowed_;   ///< around the latest access; without a pool, every address
  std::map<u32, Overrun> overruns_;       ///< the first of each instruction
};

}  // namespace cushim::detect
