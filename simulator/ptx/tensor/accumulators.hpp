// The results of a warp's wgmma instructions, which reach its registers only when it waits for them.
#pragma once

#include <unordered_map>

#include "ptx/execute/warp.hpp"

namespace cushim::ptx::tensor {

/// Compilers copy accumulators that are in flight, and ptxas merges the copies into one register. So a move of such a
/// register is made on its coming value too. Any other instruction sees the old value.
class AccumulatorsInFlight final : public Extension {
 public:
  /// While it lives, these registers hold their coming values, and what is written to them is in flight.
  class Ahead {
   public:
    Ahead(Warp& warp, std::span<const Operand> registers, u64 sequence, u32 instruction);
    Ahead(const Ahead&) = delete;
    ~Ahead();

   private:
    Warp& warp_;
    AccumulatorsInFlight& flight_;
    std::vector<u32> slots_;
  };

  /// Delivers the results of the warp's first `count` wgmma instructions.
  void deliver(Warp& warp, u64 count);

 private:
  struct Coming {
    Plane value;
    u64 sequence = 0;     ///< of the wgmma in its warp, from 0
    u32 instruction = 0;  ///< that wgmma
  };

  static void follow(Warp& warp, Op op);
  const Coming* newest_source(Op op) const;
  void forget_results(Op op);
  void report_early_read(Warp& warp, const Coming& coming) const;

  std::unordered_map<u32, Coming> coming_;  ///< by plane
};

}  // namespace cushim::ptx::tensor
