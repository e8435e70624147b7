#include "ptx/tensor/accumulators.hpp"

#include "ptx/execute/block.hpp"

namespace cushim::ptx::tensor {
namespace {

Plane& plane_at(Warp& warp, u32 slot) { return *warp.result_planes(Operand{.slot = slot}); }

u32 plane_count(const Operand& operand) {
  if (operand.bank != Bank::registers || operand.is_sink()) return 0;
  return operand.is_wide ? 2 : 1;
}

}  // namespace

AccumulatorsInFlight::Ahead::Ahead(Warp& warp, std::span<const Operand> registers, u64 sequence, u32 instruction)
    : warp_(warp), flight_(warp.extensions.get<AccumulatorsInFlight>()) {
  for (const Operand& operand : registers) {
    for (u32 slot = operand.slot; slot < operand.slot + plane_count(operand); ++slot) {
      if (operand.written) {
        Coming& coming = flight_.coming_.try_emplace(slot, Coming{plane_at(warp, slot)}).first->second;
        coming.sequence = sequence;
        coming.instruction = instruction;
      }
      if (flight_.coming_.contains(slot)) slots_.push_back(slot);
    }
  }
  std::sort(slots_.begin(), slots_.end());
  slots_.erase(std::unique(slots_.begin(), slots_.end()), slots_.end());
  for (const u32 slot : slots_) std::swap(plane_at(warp, slot), flight_.coming_[slot].value);
  warp.before_instruction = follow;
}

AccumulatorsInFlight::Ahead::~Ahead() {
  for (const u32 slot : slots_) std::swap(plane_at(warp_, slot), flight_.coming_[slot].value);
}

void AccumulatorsInFlight::deliver(Warp& warp, u64 count) {
  std::erase_if(coming_, [&](const auto& entry) {
    const auto& [slot, coming] = entry;
    if (coming.sequence < count) plane_at(warp, slot) = coming.value;
    return coming.sequence < count;
  });
  if (coming_.empty()) warp.before_instruction = nullptr;
}

void AccumulatorsInFlight::follow(Warp& warp, Op op) {
  if (op.spelling == nullptr || op.spelling->opcode == "wgmma") return;
  auto& flight = warp.extensions.get<AccumulatorsInFlight>();
  const Coming* source = flight.newest_source(op);
  if (source && (op.flow == Flow::moved || op.flow == Flow::steered)) {
    const Ahead ahead(warp, op.operands, source->sequence, source->instruction);
    op.general(warp, op);
    return;
  }
  if (source) flight.report_early_read(warp, *source);
  flight.forget_results(op);
}

const AccumulatorsInFlight::Coming* AccumulatorsInFlight::newest_source(Op op) const {
  const Coming* newest = nullptr;
  for (const Operand& operand : op.operands) {
    if (operand.written || plane_count(operand) == 0) continue;
    const auto found = coming_.find(operand.slot);
    if (found != coming_.end() && (!newest || found->second.sequence > newest->sequence)) newest = &found->second;
  }
  return newest;
}

void AccumulatorsInFlight::forget_results(Op op) {
  for (const Operand& operand : op.operands) {
    for (u32 i = 0; operand.written && i < plane_count(operand); ++i) coming_.erase(operand.slot + i);
  }
}

void AccumulatorsInFlight::report_early_read(Warp& warp, const Coming& coming) const {
  LaunchState& launch = warp.block.launch;
  if (!warp.observer || !launch.tracks_uninitialized) return;
  if (!launch.reported_uses.emplace(coming.instruction, warp.current_index()).second) return;
  const std::string message =
      cat("uninitialized value in kernel ", demangled(launch.kernel.name), ": ", warp.current->spelling->name,
          " at PTX line ", warp.current->line, " reads an accumulator of the wgmma at PTX line ",
          launch.program.code[coming.instruction].line,
          ", which is still in flight\n  hint: wgmma.commit_group and wgmma.wait_group must come first");
  warp.observer->uninitialized({warp.site(bit_of(first_of(warp.lanes))), coming.instruction, message});
}

}  // namespace cushim::ptx::tensor
