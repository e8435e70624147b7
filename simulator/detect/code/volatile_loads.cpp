// What a volatile load is for. Volatile excuses a flag, and nothing else.
#include <algorithm>

#include "detect/code/analyses.hpp"

namespace cushim::detect {
namespace {

const ptx::Operand& address_of(ptx::Op op) {
  return *std::ranges::find_if(op.operands, [](const ptx::Operand& operand) { return operand.is_address; });
}

bool have_same_address(const DataFlow& code, u32 first, u32 second) {
  const ptx::Operand& a = address_of(code[first]);
  const ptx::Operand& b = address_of(code[second]);
  return a.bank == b.bank && a.slot == b.slot && a.offset == b.offset &&
         std::ranges::equal(code.writers(first, a), code.writers(second, b));
}

/// Those whose results reach a guard or an address. What goes to a call or to other than global memory might.
std::set<u32> find_deciding(const DataFlow& code) {
  std::vector<u32> deciding;
  for (u32 index = code.begin(); index < code.end(); ++index) {
    ptx::Op op = code[index];
    if (op.guarded) code.add_writers(deciding, index, op.guard);
    const bool passes_on = op.spelling->opcode == "st" && op.space() != ptx::Space::global;
    for (const ptx::Operand& operand : op.operands) {
      if (operand.is_address || passes_on || op.flow == ptx::Flow::decides) code.add_writers(deciding, index, operand);
    }
  }
  return code.with_inputs(std::move(deciding));
}

/// The reads that decide whether an innermost loop around them goes on.
std::vector<u32> find_polls(const DataFlow& code, const std::vector<u32>& reads) {
  std::vector<u32> polls;
  for (const u32 read : reads) {
    const auto jumps_back = [&](ptx::Op op) { return !op.targets.empty() && op.target <= read; };
    u32 last = read;
    while (last < code.end() && !jumps_back(code[last])) ++last;
    if (last == code.end()) continue;

    std::vector<u32> conditions;
    for (u32 index = code[last].target; index <= last; ++index) {
      ptx::Op op = code[index];
      const bool may_leave = index == last || (!op.targets.empty() && op.target > last);
      if (op.guarded && may_leave) code.add_writers(conditions, index, op.guard);
    }
    if (code.with_inputs(std::move(conditions)).contains(read)) polls.push_back(read);
  }
  return polls;
}

/// Ticket locks and barriers pass a turn on with `*word += 1`, after they have polled that word.
bool has_waited_for_turn(const DataFlow& code, u32 store, const std::vector<u32>& reads) {
  std::vector<u32> earlier;
  for (const u32 read : reads) {
    if (read < store && have_same_address(code, read, store)) earlier.push_back(read);
  }
  return !find_polls(code, earlier).empty();
}

}  // namespace

std::map<u32, LoadPurpose> find_purposes(const DataFlow& code) {
  std::vector<u32> loads;
  std::vector<u32> stores;
  std::vector<u32> strong_reads;
  for (u32 index = code.begin(); index < code.end(); ++index) {
    ptx::Op op = code[index];
    const std::string& opcode = op.spelling->opcode;
    if (opcode == "ld" && is_volatile(op)) loads.push_back(index);
    if (opcode == "st" && is_volatile(op)) stores.push_back(index);
    if ((opcode == "ld" || opcode == "atom") && (is_volatile(op) || op.order != ptx::MemoryOrder::weak))
      strong_reads.push_back(index);
  }
  if (loads.empty()) return {};

  std::map<u32, LoadPurpose> purposes;
  const std::set<u32> deciding = find_deciding(code);
  for (const u32 load : loads) purposes[load] = deciding.contains(load) ? LoadPurpose::flag : LoadPurpose::data;
  for (const u32 store : stores) {
    for (const u32 load : loads) {
      if (!have_same_address(code, load, store) || !code.with_inputs({store}).contains(load)) continue;
      if (!has_waited_for_turn(code, store, strong_reads)) purposes[load] = LoadPurpose::update;
    }
  }
  return purposes;
}

}  // namespace cushim::detect
