// Finds the stores of a floating-point reduction by shfl.bfly, which leaves its result in each of the lanes.
//
// Those results can differ by rounding: where a compiler fuses the first addition with the product before it, each lane
// rounds its partner's product but not its own. Compilers still take them for one value, and let all lanes store it.
#include "detect/code/analyses.hpp"
#include "ptx/execute/specials.hpp"

namespace cushim::detect {
namespace {

constexpr unsigned lane_bits = 5;
constexpr u64 all_bits = ~u64{0};

/// How a register's value goes from lane to lane.
struct Variation {
  void add(const Variation& other) {
    for (unsigned bit = 0; bit < lane_bits; ++bit) changed_by[bit] |= other.changed_by[bit];
    exchanged |= other.exchanged;
    rounded |= other.rounded;
  }

  /// For each bit of a lane's number, the bits of the value that depend on it, other than through a butterfly.
  std::array<u64, lane_bits> changed_by{};
  unsigned exchanged = 0;  ///< the lane bits of the butterflies that it has been through
  unsigned rounded = 0;    ///< those of them that floating-point arithmetic has followed
};

Variation variation_of_special(const ptx::Operand& operand) {
  using ptx::Special;
  Variation variation;
  if (operand.slot == ptx::slot_of(Special::tid) || operand.slot == ptx::slot_of(Special::laneid)) {
    for (unsigned bit = 0; bit < lane_bits; ++bit) variation.changed_by[bit] = u64{1} << bit;
  } else if (operand.slot >= ptx::slot_of(Special::lanemask_eq)) {
    variation.changed_by.fill(all_bits);
  }
  return variation;
}

class ButterflySearch {
 public:
  explicit ButterflySearch(const DataFlow& code) : code_(code), results_(code.end() - code.begin()) {}

  std::map<u32, unsigned> run() {
    for (u32 index = code_.begin(); index < code_.end(); ++index) {
      if (const unsigned bits = butterfly_bits(index)) mark_reduced(index, code_[index].operands[shuffled], bits);
    }
    if (reduced_.empty()) return {};
    // The second pass sees what a loop carries from one trip to the next.
    for (int pass = 0; pass < 2; ++pass) {
      for (u32 index = code_.begin(); index < code_.end(); ++index) results_[index - code_.begin()] = result_of(index);
    }
    std::map<u32, unsigned> stores;
    for (u32 index = code_.begin(); index < code_.end(); ++index) {
      if (const unsigned bits = rounding_bits_of_store(index)) stores[index] = bits;
    }
    return stores;
  }

 private:
  // The operands of shfl.
  static constexpr std::size_t shuffled = 2;
  static constexpr std::size_t source_lane = 3;

  unsigned butterfly_bits(u32 index) const {
    if (code_[index].mode != ptx::Mode::bfly) return 0;
    return static_cast<unsigned>(code_.constant(index, code_[index].operands[source_lane]).value_or(0) %
                                 ptx::warp_size);
  }

  /// A butterfly's input is what gets reduced. So are the factors of one that is a product, which a fused add reads.
  void mark_reduced(u32 reader, const ptx::Operand& operand, unsigned bits) {
    for (const u32 index : code_.writers(reader, operand)) {
      if ((reduced_[index] & bits) == bits) continue;
      reduced_[index] |= bits;
      ptx::Op op = code_[index];
      const std::string& opcode = op.spelling->opcode;
      const bool only_widens = opcode == "cvt" && op.type().is_float() == op.source_type().is_float();
      if (opcode != "mov" && opcode != "mul" && !only_widens) continue;
      for (const ptx::Operand& input : op.operands) mark_reduced(index, input, bits);
    }
  }

  Variation input(u32 index, const ptx::Operand& operand) const {
    if (operand.bank == ptx::Bank::warp_specials) return variation_of_special(operand);
    Variation variation;
    for (const u32 writer : code_.writers(index, operand)) variation.add(results_[writer - code_.begin()]);
    return variation;
  }

  /// The bits of the result that depend on these bits of the sources. Indices are cut from a thread's number by
  /// masks and shifts, and their sums are taken to have no carries.
  u64 bits_reached(u32 index, u64 bits) const {
    ptx::Op op = code_[index];
    const std::string& opcode = op.spelling->opcode;
    if (bits == 0) return 0;
    if (op.type().is_float() || op.operands.size() < 2) return all_bits;
    if (opcode == "or" || opcode == "xor" || opcode == "add") return bits;
    if (opcode == "mov" || opcode == "cvt") return op.operands.size() == 2 ? bits : all_bits;
    if (opcode == "mad" && !code_.constant(index, op.operands[2])) return bits;

    const std::optional<u64> constant = op.operands.size() > 2 ? code_.constant(index, op.operands[2]) : std::nullopt;
    if (!constant) return all_bits;
    if (opcode == "and") return bits & *constant;
    if (opcode == "shl") return bits << *constant % 64;
    if (opcode == "shr") return bits >> *constant % 64;
    if (opcode == "bfe")
      return bits >> *constant % 64 & ptx::low_bits(code_.constant(index, op.operands[3]).value_or(64));
    return all_bits;
  }

  Variation result_of(u32 index) const {
    ptx::Op op = code_[index];
    Variation result;
    if (op.operands.empty()) return result;
    for (const ptx::Operand& operand : op.operands) result.add(input(index, operand));
    if (op.guarded) result.add(input(index, op.guard));
    if (op.spelling->opcode == "shfl" && op.mode == ptx::Mode::idx)
      result.changed_by = input(index, op.operands[source_lane]).changed_by;
    for (u64& bits : result.changed_by) bits = bits_reached(index, bits);
    if (op.spelling->opcode.ends_with("mma") || op.spelling->opcode == "ldmatrix") result.changed_by.fill(all_bits);

    result.exchanged |= butterfly_bits(index);
    if (op.type().is_float() && op.spelling->opcode != "mov") result.rounded |= result.exchanged;
    const auto reduced = reduced_.find(index);
    if (reduced != reduced_.end()) ptx::for_lanes(reduced->second, [&](unsigned bit) { result.changed_by[bit] = 0; });
    return result;
  }

  unsigned rounding_bits_of_store(u32 index) const {
    ptx::Op op = code_[index];
    if (op.spelling->opcode != "st" && op.spelling->opcode != "stmatrix") return 0;
    Variation stored;
    for (const ptx::Operand& operand : op.operands) {
      if (!operand.is_address) stored.add(input(index, operand));
    }
    unsigned bits = stored.rounded;
    for (unsigned bit = 0; bit < lane_bits; ++bit) {
      if (stored.changed_by[bit] != 0) bits &= ~(1U << bit);
    }
    // Four neighbours hold each row of a matrix, and lane i gives the address of row i.
    return op.spelling->opcode == "stmatrix" ? bits / 4 : bits;
  }

  const DataFlow& code_;
  std::map<u32, unsigned> reduced_;  ///< the lane bits over which each instruction's result is reduced
  std::vector<Variation> results_;
};

}  // namespace

std::map<u32, unsigned> find_butterfly_stores(const DataFlow& code) { return ButterflySearch(code).run(); }

}  // namespace cushim::detect
