// atom and red. Lanes take their turns in order, so the result is the same on every run.
#include "ptx/instructions/atomic.hpp"

#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

u64 float_result(Operation operation, const Type& type, u64 old, u64 operand, bool ftz) {
  static const Instruction plain;
  u64 packed = 0;
  for (unsigned part = 0; part < type.parts; ++part) {
    const double a = to_double(part_of(type, old, part), type.format, ftz);
    const double b = to_double(part_of(type, operand, part), type.format, ftz);
    const double value = operation != Operation::add ? extreme(a, b, operation == Operation::max)
                         : type.bits == 64           ? a + b
                                                     : sum_for_rounding(a, b, Rounding::nearest_even);
    packed |= from_double(plain, value, type.format, ftz) << part * type.part_bits();
  }
  return packed;
}

}  // namespace

u64 atomic_result(Operation operation, const Type& type, u64 old, u64 operand, bool ftz) {
  if (type.is_float()) return float_result(operation, type, old, operand, ftz);
  switch (operation) {
    case Operation::add: return old + operand;
    case Operation::inc: return old >= operand ? 0 : old + 1;
    case Operation::dec: return old == 0 || old > operand ? operand : old - 1;
    case Operation::min: return is_less(type, old, operand) ? old : operand;
    case Operation::max: return is_less(type, old, operand) ? operand : old;
    case Operation::and_: return old & operand;
    case Operation::or_: return old | operand;
    case Operation::xor_: return old ^ operand;
    default: return operand;
  }
}

namespace {

/// One lane's atomic. Its operands are the results, the address, the values, and for .cas the replacements.
class AtomicUpdate {
 public:
  AtomicUpdate(Warp& warp, Op op, unsigned lane)
      : warp_(warp),
        op_(op),
        lane_(lane),
        size_(op.type().bytes()),
        total_(size_ * op.width),
        address_index_(op.operands[0].written ? op.width : 0),
        location_(locate(warp, lane, op.space(), warp.value(lane, op.operands[address_index_]), total_, total_,
                         Access::update)) {}

  void run() {
    const bool is_cas = op_.operation == Operation::cas;
    const bool ftz = op_.type().name == "f32" && location_.space != Space::shared;  // the ISA has it so
    std::array<u64, 8> old{};
    std::array<std::byte, 32> updated{};
    bool writes = true;
    for (std::size_t i = 0; i < op_.width; ++i) {
      old[i] = op_.type().extend(load_bits(location_.bytes + i * size_, size_));
      const u64 operand = warp_.value(lane_, value(i));
      if (is_cas && operand != old[i]) writes = false;
      store_bits(&updated[i * size_], size_,
                 is_cas ? warp_.value(lane_, value(op_.width + i))
                        : atomic_result(op_.operation, op_.type(), old[i], operand, ftz));
    }
    if (warp_.observer) observe(writes, updated.data());
    for (std::size_t i = 0; i < op_.width; ++i) follow_taints(i, writes);
    if (writes) std::memcpy(location_.bytes, updated.data(), total_);
    for (std::size_t i = 0; i < address_index_; ++i) warp_.set_value(lane_, op_.operands[i], old[i]);
    if (lane_ == first_of(warp_.lanes))
      warp_.polling.note(location_.address, old[0], op_.result_is_read ? poll_source(op_, location_.space, false) : 0);
  }

 private:
  const Operand& value(std::size_t i) const { return op_.operands[address_index_ + 1 + i]; }

  void observe(bool writes, const std::byte* updated) const {
    Lanes addresses;
    std::array<const std::byte*, warp_size> old;
    std::array<std::byte, std::size_t{32} * warp_size> values;
    addresses[lane_] = location_.address;
    old[lane_] = location_.bytes;
    std::memcpy(&values[lane_ * total_], updated, total_);
    MemoryAccess access = access_by(warp_, bit_of(lane_), location_, writes ? Access::update : Access::read, total_);
    access.addresses = addresses.data();
    access.old = old.data();
    access.values = writes ? values.data() : nullptr;
    access.result_used = op_.result_is_read;
    const Operation operation = op_.operation;
    const bool counts = operation == Operation::add || operation == Operation::inc || operation == Operation::dec;
    access.atomic = operation == Operation::cas ? MemoryAccess::Atomic::compare_and_swap
                    : counts                    ? MemoryAccess::Atomic::counting
                                                : MemoryAccess::Atomic::other;
    warp_.observer->access(access);
  }

  // An atomic on part of a word is a .cas or a bitwise one on all of it, so those leave the other bytes as they were.
  void follow_taints(std::size_t i, bool writes) {
    if (!location_.states && !warp_.has_taints()) return;
    const Location element = location_ + i * size_;
    const Taint in_memory = taint_at(warp_, element, size_);
    const Operation operation = op_.operation;
    Taint stored = warp_.taint(lane_, value(operation == Operation::cas ? op_.width + i : i));
    if (operation == Operation::cas) {
      if (in_memory.bits == low_bits(8 * size_)) report_use(warp_, lane_, in_memory, "compares");
    } else if (operation != Operation::exch) {
      stored |= in_memory;
      const bool is_bitwise =
          operation == Operation::and_ || operation == Operation::or_ || operation == Operation::xor_;
      stored = stored.derived(is_bitwise ? stored.bits : ~u64{0});
    }
    if (writes) store_taint(warp_, lane_, element, size_, stored);
    if (address_index_ > 0) warp_.set_taint(lane_, op_.operands[i], operation == Operation::cas ? Taint{} : in_memory);
  }

  Warp& warp_;
  Op op_;
  const unsigned lane_;
  const std::size_t size_, total_, address_index_;
  const Location location_;
};

void update(Warp& warp, Op op) {
  const auto held = warp.block.launch.lock();
  for_lanes(warp.lanes, [&](unsigned lane) { AtomicUpdate(warp, op, lane).run(); });
}

}  // namespace

#define PTX_ORDERING " {relaxed|acquire|release|acq_rel} {" PTX_SCOPES "} {global|" PTX_SHARED "} {L2::cache_hint} "
// clang-format off
#define PTX_ATOMIC(operation, types, sm) \
  {"atom" PTX_ORDERING operation, types, "=T* A T* b64?", update, sm, Flow::own}, \
  {"red" PTX_ORDERING operation, types, "A T* b64?", update, sm, Flow::own}
// clang-format on

Family atomic_forms() {
  static constexpr Form forms[] = {
      PTX_ATOMIC("and|or|xor", "b32|b64", 0),
      PTX_ATOMIC("add", "u32|s32|u64|f32|f64", 0),
      PTX_ATOMIC("inc|dec", "u32", 0),
      PTX_ATOMIC("min|max", "u32|s32|u64|s64", 0),
      PTX_ATOMIC("add noftz", "f16|f16x2", 70),
      PTX_ATOMIC("add noftz", "bf16|bf16x2", 90),
      PTX_ATOMIC("add v2|v4", "f32", 90),
      PTX_ATOMIC("add|min|max noftz v2|v4|v8", "f16|bf16|f16x2|bf16x2", 90),
      {"atom" PTX_ORDERING "exch", "b32|b64|b128", "=T* A T* b64?", update, 0, Flow::own},
      {"atom" PTX_ORDERING "cas", PTX_BITS "|b128", "=T* A T* T*", update, 0, Flow::own},
  };
  return forms;
}

}  // namespace cushim::ptx
