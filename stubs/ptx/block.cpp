#include "ptx/block.hpp"

#include <algorithm>
#include <cfenv>

namespace cushim::ptx {
namespace {

/// Results must not depend on the host program's rounding mode, or on its flushing of subnormals.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() { std::fegetenv(&saved_), std::fesetenv(FE_DFL_ENV); }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

Lanes& special(Warp& warp, Special which, std::size_t axis = 0) {
  return warp.specials[static_cast<std::size_t>(which) + axis];
}

}  // namespace

Block::Block(const Program& module, std::size_t kernel, const Launch& how, DeviceMemory& memory)
    : program(module),
      entry(module.functions[module.kernel_code[kernel].function]),
      launch(how),
      symbols(module.symbols.size()),
      memory_(memory),
      parameters_(how.parameters.begin(), how.parameters.end()) {
  lay_out_symbols(program.kernel_code[kernel]);
  const unsigned threads = launch.block[0] * launch.block[1] * launch.block[2];
  for (unsigned first = 0; first < threads; first += warp_size) {
    Warp& warp = warps_.emplace_back(*this, first / warp_size, static_cast<LaneMask>(low_bits(threads - first)));
    fill_specials(warp);
    special(warp, Special::total_smem_size).fill(program.kernels[kernel].shared_bytes + launch.dynamic_shared_bytes);
  }
}

// Gaps lie between shared variables, so that overrunning one is not mistaken for reaching the next.
void Block::lay_out_symbols(const Program::KernelCode& code) {
  constexpr std::size_t gap = 1024;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    if (program.symbols[i].space != Space::shared)
      symbols[i].fill(launch.variable_addresses[program.symbols[i].variable]);
  }
  std::size_t end = 0;
  const auto place = [&](const std::string& name, std::size_t size) {
    const std::size_t address = (end + 2 * gap - 1) / gap * gap;
    shared_variables_.push_back({name, address, size});
    end = address + size;
    return address;
  };
  std::optional<std::size_t> dynamic;
  for (const bool is_dynamic : {false, true}) {
    for (const std::size_t index : code.shared_symbols) {
      const Symbol& symbol = program.symbols[index];
      if ((symbol.size == 0) != is_dynamic) continue;
      if (is_dynamic && !dynamic) dynamic = place(symbol.name, launch.dynamic_shared_bytes);
      symbols[index].fill(is_dynamic ? *dynamic : place(symbol.name, symbol.size));
    }
  }
  shared_.resize(end);
  shared_states_.resize(end, outside);
}

void Block::fill_specials(Warp& warp) const {
  using enum Special;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    unsigned linear = warp.index * warp_size + lane;
    for (std::size_t axis = 0; axis < 3; linear /= launch.block[axis++]) {
      special(warp, tid, axis)[lane] = linear % launch.block[axis];
      special(warp, ntid, axis)[lane] = launch.block[axis];
      special(warp, nctaid, axis)[lane] = launch.grid[axis];
    }
    const std::pair<Special, u64> values[] = {{laneid, lane},
                                              {warpid, warp.index},
                                              {nwarpid, 64},
                                              {nsmid, program.target.multiprocessors},
                                              {gridid, 1},
                                              {lanemask_eq, bit_of(lane)},
                                              {lanemask_le, low_bits(lane + 1)},
                                              {lanemask_lt, low_bits(lane)},
                                              {lanemask_ge, ~low_bits(lane)},
                                              {lanemask_gt, ~low_bits(lane + 1)},
                                              {dynamic_smem_size, launch.dynamic_shared_bytes}};
    for (const auto& [which, value] : values) special(warp, which)[lane] = value;
  }
}

void Block::charge(std::size_t bytes) {
  charged_ += bytes;
  if (charged_ > limits::block_state_bytes)
    throw Stop{Fault::Kind::out_of_resources, 0, "needs more than 1 GiB for one block's registers and stacks"};
}

void Block::run_block() {
  executed = 0;
  if (std::exchange(barriers_in_use_, 0) != 0) barriers_ = {};
  for (const SharedVariable& variable : shared_variables_) {
    std::fill_n(shared_.begin() + static_cast<std::ptrdiff_t>(variable.address), variable.size, std::byte{0xff});
    std::fill_n(shared_states_.begin() + static_cast<std::ptrdiff_t>(variable.address), variable.size, unwritten);
  }
  for (Warp& warp : warps_) {
    running_ = &warp;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (Lanes& id = special(warp, Special::ctaid, axis); id[0] != position[axis]) id.fill(position[axis]);
    }
    warp.restart();
  }
  for (bool progress = true; std::exchange(progress, false);) {
    for (Warp& warp : warps_) {
      if (!warp.can_run()) continue;
      (running_ = &warp)->run();
      progress = true;
    }
  }
  for (Warp& warp : warps_) {
    if (warp.alive == 0) continue;
    running_ = &warp;
    warp.current = &warp.last_instruction(first_of(warp.alive));
    throw Stop{Fault::Kind::timeout, first_of(warp.alive),
               "can never complete: every thread that is left waits for another"};
  }
}

std::optional<Fault> Block::run_grid() {
  const DefaultFloatingPoint environment;
  try {
    for (position[2] = 0; position[2] < launch.grid[2]; ++position[2]) {
      for (position[1] = 0; position[1] < launch.grid[1]; ++position[1]) {
        for (position[0] = 0; position[0] < launch.grid[0]; ++position[0]) run_block();
      }
    }
    return std::nullopt;
  } catch (const Stop& stop) {
    const Instruction& at = running_->current ? *running_->current : program.code[entry.entry];
    const auto id = [&](std::size_t axis) { return special(*running_, Special::tid, axis)[stop.lane]; };
    return Fault{stop.kind, at.line,
                 text("kernel ", entry.name, ", PTX line ", at.line, ", block (", position[0], ",", position[1], ",",
                      position[2], "), thread (", id(0), ",", id(1), ",", id(2), "): ", at.name, " ", stop.what)};
  }
}

void Block::arrive(Warp& warp, LaneMask arriving, unsigned barrier, unsigned expected) {
  barriers_in_use_ |= 1U << barrier;
  barriers_[barrier].arrived[warp.index] |= arriving;
  barriers_[barrier].expected = expected;
  warp.waiting |= arriving;
  check_barriers(warp);
}

// As on a GPU, a barrier counts whole warps, and threads that have ended do not hold it up.
void Block::check_barriers(Warp& warp) {
  for_lanes(barriers_in_use_, [&](unsigned number) {
    Barrier& barrier = barriers_[number];
    if (LaneMask& arrived = barrier.arrived[warp.index]; arrived != 0 && arrived == warp.alive) {
      barrier.whole_warps |= 1U << warp.index;
      if (warp.last_instruction(first_of(arrived)).has(Mod::arrive)) warp.waiting &= ~std::exchange(arrived, 0);
    }
    if (barrier.whole_warps == 0) return;
    const auto is_in = [&](const Warp& other) {
      return other.alive == 0 || (barrier.whole_warps >> other.index & 1) != 0;
    };
    const bool complete =
        barrier.expected == 0
            ? std::all_of(warps_.begin(), warps_.end(), is_in)
            : static_cast<unsigned>(std::popcount(barrier.whole_warps)) * warp_size >= barrier.expected;
    if (complete) release(barrier);
  });
}

void Block::release(Barrier& barrier) {
  const auto each_reducing = [&](const auto& visit) {
    for_lanes(barrier.whole_warps, [&](unsigned index) {
      Warp& warp = warps_[index];
      for_lanes(barrier.arrived[index], [&](unsigned lane) {
        if (const Instruction& at = warp.last_instruction(lane); at.has(Mod::red)) visit(warp, lane, at);
      });
    });
  };
  u64 voters = 0, in_favour = 0;
  each_reducing([&](Warp& warp, unsigned lane, const Instruction& at) {
    ++voters, in_favour += warp.value(lane, at.operands.back());
  });
  if (voters > 0) {
    each_reducing([&](Warp& warp, unsigned lane, const Instruction& at) {
      warp.result(lane, 0) = at.has(Mod::popc)   ? in_favour
                             : at.has(Mod::and_) ? u64{in_favour == voters}
                                                 : u64{in_favour > 0};
    });
  }
  for_lanes(std::exchange(barrier.whole_warps, 0),
            [&](unsigned index) { warps_[index].waiting &= ~std::exchange(barrier.arrived[index], 0); });
}

}  // namespace cushim::ptx
