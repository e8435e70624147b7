// atom and red. Lanes take their turns in order, so the result is the same on every run.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

MemoryAccess::Atomic atomic_kind(Operation operation) {
  using enum MemoryAccess::Atomic;
  if (operation == Operation::cas) return compare_and_swap;
  return operation == Operation::add || operation == Operation::inc || operation == Operation::dec ? counting : other;
}

/// `updated` is what the lane is about to write, or null if it only reads.
void observe_atomic(Warp& warp, Op op, unsigned lane, const Location& location, const std::byte* updated) {
  Lanes addresses;
  std::array<const std::byte*, warp_size> old;
  addresses[lane] = location.address;
  old[lane] = location.bytes;
  const std::size_t size = std::size_t{op.type().bytes()} * op.width;
  MemoryAccess access = access_by(warp, bit_of(lane), location, updated ? Access::update : Access::read, size);
  access.addresses = addresses.data();
  access.old = old.data();
  access.values = updated;
  access.first_value = lane;
  access.result_used = op.result_is_read;
  access.atomic = atomic_kind(op.operation);
  warp.observer->access(access);
}

/// Returns the taint of the result. An atomic on part of a word is a .cas or a bitwise one on all of it, so those leave
/// the other bytes as they were.
Taint follow_atomic_taints(Warp& warp, Op op, unsigned lane, const Location& element, Taint stored, bool writes) {
  const std::size_t size = op.type().bytes();
  const Taint in_memory = taint_at(warp, element, size);
  const Operation operation = op.operation;
  if (operation == Operation::cas) {
    if (in_memory.bits == low_bits(8 * size)) report_use(warp, lane, in_memory, "compares");
  } else if (operation != Operation::exch) {
    stored |= in_memory;
    const bool is_bitwise = operation == Operation::and_ || operation == Operation::or_ || operation == Operation::xor_;
    stored = stored.derived(is_bitwise ? stored.bits : ~u64{0});
  }
  if (writes) store_taint(warp, lane, element, size, stored);
  return operation == Operation::cas ? Taint{} : in_memory;
}

/// The operands are the results, the address, the values, and for .cas the replacements.
void update(Warp& warp, Op op, unsigned lane) {
  const std::size_t size = op.type().bytes(), total = size * op.width;
  const std::size_t results = op.operands[0].written ? op.width : 0;
  const u64 address = warp.value(lane, op.operands[results]);
  const Location location = locate(warp, lane, op.space(), address, total, total, Access::update);
  const bool is_cas = op.operation == Operation::cas;
  const Operand* values = &op.operands[results + 1];
  const Operand* stored = is_cas ? values + op.width : values;
  const bool ftz = op.type().name == "f32" && location.space != Space::shared;  // the ISA has it so

  std::array<u64, 8> old{};
  std::array<std::byte, 32> updated{};
  bool writes = true;
  for (std::size_t i = 0; i < op.width; ++i) {
    old[i] = op.type().extend(load_bits(location.bytes + i * size, size));
    if (is_cas && warp.value(lane, values[i]) != old[i]) writes = false;
    const u64 value = warp.value(lane, stored[i]);
    store_bits(&updated[i * size], size, is_cas ? value : atomic_result(op.operation, op.type(), old[i], value, ftz));
  }
  if (warp.observer) observe_atomic(warp, op, lane, location, writes ? updated.data() : nullptr);
  for (std::size_t i = 0; i < op.width && (location.states || warp.has_taints()); ++i) {
    const Taint taint = follow_atomic_taints(warp, op, lane, location + i * size, warp.taint(lane, stored[i]), writes);
    if (results > 0) warp.set_taint(lane, op.operands[i], taint);
  }
  if (writes) std::memcpy(location.bytes, updated.data(), total);
  for (std::size_t i = 0; i < results; ++i) warp.set_value(lane, op.operands[i], old[i]);
  if (lane == first_of(warp.lanes))
    warp.polling.note(location.address, old[0], op.result_is_read ? poll_source(op, location.space, false) : 0);
}

}  // namespace

#define PTX_ORDERING " {$semantics} {$scope} {global|$any_shared} {L2::cache_hint} "
// clang-format off
#define PTX_ATOMIC(words) \
  {"atom" PTX_ORDERING words, "=T* A T* b64?", by_lane<update>, Flow::own}, \
  {"red" PTX_ORDERING words, "A T* b64?", by_lane<update>, Flow::own}
// clang-format on

Family atomic_forms() {
  static constexpr Form forms[] = {
      PTX_ATOMIC("$logic b32|b64"),
      PTX_ATOMIC("add $word|u64|f32|f64"),
      PTX_ATOMIC("inc|dec u32"),
      PTX_ATOMIC("min|max $long"),
      PTX_ATOMIC("add noftz $half|$bfloat"),
      PTX_ATOMIC("v2|v4|v8 *"),
      {"atom" PTX_ORDERING "exch b32|b64|b128", "=T* A T* b64?", by_lane<update>, Flow::own},
      {"atom" PTX_ORDERING "cas $bits|b128", "=T* A T* T*", by_lane<update>, Flow::own},
  };
  return forms;
}

}  // namespace cushim::ptx
