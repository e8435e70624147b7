// Runs a launch's blocks one after another, in the same storage.
#pragma once

#include "ptx/warp.hpp"

namespace cushim::ptx {

enum class Access { read, write, update };

class Block {
 public:
  Block(const Program& module, std::size_t kernel, const Launch& how, DeviceMemory& memory);

  std::optional<Fault> run_grid();

  /// The host's bytes for a thread's access, which must be aligned to `alignment`. It stops the launch if it is wrong.
  std::byte* reach(Warp& warp, unsigned lane, Space space, u64 address, std::size_t size, std::size_t alignment,
                   Access access);

  /// reach() for each running lane, aligned to the size.
  using Places = std::array<std::byte*, warp_size>;
  Places reach_each(Warp& warp, Space space, Source addresses, std::size_t size, Access access);

  /// The lanes of `warp` that wait at a block's barrier. `expected` is 0 for all of the block's threads.
  void arrive(Warp& warp, LaneMask arriving, unsigned barrier, unsigned expected);
  /// After lanes of `warp` have arrived or ended.
  void check_barriers(Warp& warp);
  /// Counts memory for registers and stacks against the limit.
  void charge(std::size_t bytes);

  const Program& program;
  const Function& entry;
  const Launch& launch;
  std::vector<Lanes> symbols;
  u64 executed = 0;
  Dim3 position{};

 private:
  struct Barrier {
    std::array<LaneMask, warp_size> arrived{};
    std::uint32_t whole_warps = 0;
    unsigned expected = 0;
  };
  struct SharedVariable {
    std::string name;
    std::size_t address, size;
  };
  enum SharedState : std::uint8_t { outside, unwritten, written };

  void lay_out_symbols(const Program::KernelCode& code);
  void fill_specials(Warp& warp) const;
  void run_block();
  void release(Barrier& barrier);
  std::byte* reach_shared(unsigned lane, std::uint32_t address, std::size_t size, Access access);
  std::string describe(const Warp& warp, unsigned lane, Space space, u64 address) const;
  std::string describe_shared(u64 address) const;

  DeviceMemory& memory_;
  Region region_;  ///< of the latest global access
  std::vector<Region> known_regions_;
  std::vector<std::byte> parameters_;
  std::deque<Warp> warps_;
  Warp* running_ = nullptr;
  std::array<Barrier, 16> barriers_;
  std::uint32_t barriers_in_use_ = 0;
  std::vector<SharedVariable> shared_variables_;
  std::vector<std::byte> shared_;
  std::vector<SharedState> shared_states_;
  std::size_t charged_ = 0;
};

}  // namespace cushim::ptx
