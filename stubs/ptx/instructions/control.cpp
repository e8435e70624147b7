// Branches, calls, exits and a block's barriers.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

void jump(Warp& warp, Op op) { warp.branch(warp.lanes, op.targets[0]); }

void jump_by_index(Warp& warp, Op op) {
  const Source index = warp.in(op, 0);
  warp.park(0);  // so that each lane below is branched on its own
  for_lanes(warp.lanes, [&](unsigned lane) {
    if (index[lane] >= op.targets.size())
      throw Stop{Fault::Kind::invalid_pc, lane,
                 text("has index ", index[lane], " into ", op.targets.size(), " labels")};
    warp.branch(bit_of(lane), op.targets[index[lane]]);
  });
}

void exit_threads(Warp& warp, Op) { warp.end_threads(warp.lanes); }
void trap(Warp& warp, Op) { throw Stop{Fault::Kind::trap, first_of(warp.lanes), "was reached"}; }
void sleep(Warp& warp, Op) { warp.note_polling(); }
void count_event(Warp&, Op) {}  // for a profiler, and there is none

/// The values of a parked lane's places, end to end.
std::vector<std::byte> gather(Warp& warp, unsigned lane, const std::vector<Place>& from,
                              const std::vector<Place>& sized_as) {
  std::vector<std::byte> bytes;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const std::size_t size = sized_as[i].size;
    const std::array<u64, 2> value{warp.value(lane, from[i].value)};
    const auto* start =
        from[i].in_register ? reinterpret_cast<const std::byte*>(value.data()) : &warp.threads[lane].local[value[0]];
    bytes.insert(bytes.end(), start, start + size);
  }
  return bytes;
}

void scatter(Warp& warp, unsigned lane, const std::byte* bytes, const std::vector<Place>& to) {
  for (const Place& place : to) {
    if (place.in_register) warp.slot(lane, place.value.slot) = load_bits(bytes, std::min<std::size_t>(place.size, 8));
    if (!place.in_register) std::memcpy(&warp.threads[lane].local[warp.value(lane, place.value)], bytes, place.size);
    bytes += place.size;
  }
}

std::size_t callee_of(Warp& warp, unsigned lane, Op op) {
  if (op.call->callee) return *op.call->callee;
  const auto& functions = warp.block.program.functions;
  const u64 index = warp.value(lane, op.operands[0]) - first_function_address;
  if (index >= functions.size() || !functions[index].address_taken || functions[index].is_kernel)
    throw Stop{Fault::Kind::invalid_pc, lane, "goes to an address that is no function's"};
  if (!op.call->fits(functions[index]))
    throw Stop{Fault::Kind::invalid_pc, lane, text("does not match the parameters of ", functions[index].name)};
  return index;
}

void wait_at_barrier(Warp& warp, Op op) {
  const std::size_t first = op.has(Mod::red) ? 1 : 0;
  const unsigned lane = first_of(warp.lanes);
  const u64 barrier = warp.in(op, first)[lane],
            expected = op.operands.size() > 2 * first + 1 ? warp.in(op, first + 1)[lane] : 0;
  if (barrier > 15 || expected % warp_size != 0)
    throw Stop{Fault::Kind::illegal_instruction, lane, "needs a barrier from 0 to 15, and a multiple of 32 threads"};
  warp.park(warp.lanes);
  warp.block.arrive(warp, warp.lanes, static_cast<unsigned>(barrier), static_cast<unsigned>(expected));
}

}  // namespace

// The return register holds the caller's next instruction, the callee, and the top of the caller's frame.
void run_call(Warp& warp, Op op) {
  warp.park(warp.lanes);
  for_lanes(warp.lanes, [&](unsigned lane) {
    Thread& thread = warp.threads[lane];
    const std::size_t index = callee_of(warp, lane, op);
    const Function& callee = warp.block.program.functions[index];
    std::vector<std::byte> arguments = gather(warp, lane, op.call->arguments, callee.parameters);
    if (!callee.defined) {
      arguments.resize(std::max<std::size_t>(arguments.size(), 64));
      std::vector<std::byte> results = gather(warp, lane, op.call->results, callee.results);
      const u64 result = find_builtin(callee.name)(warp, lane, arguments.data());
      if (!results.empty()) store_bits(results.data(), std::min<std::size_t>(results.size(), 8), result);
      return scatter(warp, lane, results.data(), op.call->results);
    }
    const u64 way_back = thread.pc | u64{index} << 20 | u64{thread.frame_top} << 40;
    ++thread.depth;
    warp.open_frame(lane, callee);
    warp.slot(lane, return_register) = way_back;
    scatter(warp, lane, arguments.data(), callee.parameters);
  });
}

void run_return(Warp& warp, Op) {
  if (warp.threads[first_of(warp.lanes)].depth == 0) return warp.end_threads(warp.lanes);
  warp.park(warp.lanes);
  for_lanes(warp.lanes, [&](unsigned lane) {
    Thread& thread = warp.threads[lane];
    const u64 way_back = warp.slot(lane, return_register);
    const Function& callee = warp.block.program.functions[way_back >> 20 & low_bits(20)];
    const std::vector<std::byte> results = gather(warp, lane, callee.results, callee.results);
    --thread.depth;
    thread.pc = static_cast<std::uint32_t>(way_back & low_bits(20));
    thread.frame_top = way_back >> 40;
    scatter(warp, lane, results.data(), warp.last_instruction(lane).call->results);
  });
}

// Time is the count of the block's instructions, so it passes, and is the same on every run.
void run_read_clock(Warp& warp, Op) {
  using enum Special;
  const u64 now = warp.block.executed * 32;
  for (const Special timer : {clock, clock64, globaltimer, globaltimer_lo})
    warp.specials[static_cast<std::size_t>(timer)].fill(now);
  for (const Special timer : {clock_hi, globaltimer_hi}) warp.specials[static_cast<std::size_t>(timer)].fill(now >> 32);
}

// clang-format off
#define PTX_BARRIER(opcode) \
  {opcode " sync", "", "u32 u32?", wait_at_barrier}, \
  {opcode " arrive", "", "u32 u32", wait_at_barrier}, \
  {opcode " red popc", "u32", "=T u32 !pred", wait_at_barrier}, \
  {opcode " red popc", "u32", "=T u32 u32 !pred", wait_at_barrier}, \
  {opcode " red and|or", "pred", "=T u32 !pred", wait_at_barrier}, \
  {opcode " red and|or", "pred", "=T u32 u32 !pred", wait_at_barrier}
// clang-format on

Family control_forms() {
  static constexpr Form forms[] = {
      {"bra {uni}", "", "L", jump},
      {"brx idx {uni}", "", "u32 L", jump_by_index},
      {"ret {uni}", "", "", run_return},
      {"exit", "", "", exit_threads},
      {"trap", "", "", trap},
      {"nanosleep", "u32", "T", sleep, 70},
      {"pmevent {mask}", "", "#", count_event},
      PTX_BARRIER("bar {cta}"),
      PTX_BARRIER("barrier {cta} {aligned}"),
  };
  return forms;
}

}  // namespace cushim::ptx
