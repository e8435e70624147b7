// What the race detector needs to know of a module's instructions. A function is studied when it is first asked about.
// The jobs of a launch may ask at once.
#pragma once

#include <algorithm>
#include <mutex>
#include <unordered_set>

#include "detect/code/analyses.hpp"

namespace cushim::detect {

/// Whether it reaches shared memory through the async proxy, as bulk copies, tensor copies, wgmma and tcgen05 do.
inline bool uses_async_proxy(const ptx::Spelling& spelling) {
  return spelling.opcode == "wgmma" || spelling.opcode == "tcgen05" || spelling.has("bulk");
}

/// The signatures of clusters that have no race in shared memory, whatever values they load and store.
class RaceFreeSignatures {
 public:
  bool contains(u64 signature) const {
    const std::lock_guard lock(mutex_);
    return signatures_.contains(signature);
  }

  void insert(u64 signature) {
    constexpr std::size_t most_kept = 1 << 16;
    const std::lock_guard lock(mutex_);
    if (signatures_.size() == most_kept) signatures_.clear();
    signatures_.insert(signature);
  }

  /// While no job runs.
  void insert_all(const RaceFreeSignatures& other) {
    for (const u64 signature : other.signatures_) insert(signature);
  }

 private:
  mutable std::mutex mutex_;
  std::unordered_set<u64> signatures_;
};

struct InstructionFacts {
  LoadPurpose purpose = LoadPurpose::flag;  ///< of a volatile load
  unsigned rounding_lane_bits = 0;  ///< of a store: the bits of a lane's number that change its value by rounding alone
};

class CodeFacts {
 public:
  explicit CodeFacts(const ptx::Program& program)
      : program_(program), has_async_proxy_(std::ranges::any_of(program.spellings, uses_async_proxy)) {
    for (const ptx::Function& function : program.functions) {
      if (function.entry < function.end) functions_[function.end] = &function;
    }
  }

  bool has_async_proxy() const { return has_async_proxy_; }

  InstructionFacts of(u32 instruction) {
    const ptx::Function* function = functions_.upper_bound(instruction)->second;
    const std::lock_guard lock(mutex_);
    if (studied_.insert(function).second) {
      const DataFlow code(program_, *function);
      for (const auto& [load, purpose] : find_purposes(code)) facts_[load].purpose = purpose;
      for (const auto& [store, bits] : find_butterfly_stores(code)) facts_[store].rounding_lane_bits = bits;
    }
    return facts_[instruction];
  }

  /// From the launches of its kernels that a screen has accepted.
  RaceFreeSignatures race_free;

 private:
  const ptx::Program& program_;
  const bool has_async_proxy_;
  std::map<u32, const ptx::Function*> functions_;  ///< by their end
  std::mutex mutex_;                               ///< for the next two
  std::set<const ptx::Function*> studied_;
  std::unordered_map<u32, InstructionFacts> facts_;
};

}  // namespace cushim::detect
