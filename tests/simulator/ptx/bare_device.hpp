// Runs the PTX interpreter with no driver around it.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>

#include "ptx/ptx.hpp"

class BareDevice final : public cushim::ptx::DeviceMemory {
 public:
  /// It is zeroed. If it is `tracked`, it counts as unwritten all the same.
  std::uint64_t allocate(std::size_t size, bool tracked = false) {
    const std::uint64_t address = ++allocations_ << 32;
    blocks_[address].resize(size);
    if (tracked) written_[address].resize(size);
    return address;
  }

  std::vector<std::byte>& at(std::uint64_t address) { return blocks_.at(address); }

  /// Runs the first kernel, whose parameters take the values in turn.
  std::optional<cushim::ptx::Fault> run(const cushim::ptx::Module& module, const std::vector<std::uint64_t>& values,
                                        std::uint32_t grid, std::uint32_t block,
                                        std::uint64_t budget = cushim::ptx::default_instruction_budget) {
    return run(module, values, {{grid, 1, 1}, {block, 1, 1}, 0, {}, {}, budget, {}});
  }

  std::optional<cushim::ptx::Fault> run(const cushim::ptx::Module& module, const std::vector<std::uint64_t>& values,
                                        cushim::ptx::Launch launch) {
    std::vector<std::uint64_t> addresses;
    for (const auto& variable : module.variables()) addresses.push_back(allocate(variable.size));
    for (std::size_t i = 0; i < addresses.size(); ++i) module.initialize(i, addresses, at(addresses[i]));
    const cushim::ptx::Kernel& kernel = module.kernels()[0];
    std::vector<std::byte> parameters(kernel.parameter_bytes);
    for (std::size_t i = 0; i < std::min(values.size(), kernel.parameters.size()); ++i) {
      std::memcpy(&parameters[kernel.parameters[i].offset], &values[i],
                  std::min<std::size_t>(kernel.parameters[i].size, 8));
    }
    launch.parameters = parameters;
    launch.variable_addresses = addresses;
    return module.run(0, launch, *this);
  }

  std::optional<cushim::ptx::Region> find(std::uint64_t address) override {
    const auto found = blocks_.find(address >> 32 << 32);
    if (found == blocks_.end()) return std::nullopt;
    cushim::ptx::Region region{found->first, found->second.size(), found->second.data()};
    if (written_.contains(region.address)) region.written = written_[region.address].data();
    return region;
  }

  std::string describe(std::uint64_t address) override { return "at " + std::to_string(address); }
  std::uint64_t heap_allocate(std::uint64_t size) override { return allocate(size); }
  bool heap_free(std::uint64_t address) override { return blocks_.erase(address) == 1; }

 private:
  std::uint64_t allocations_ = 0;
  std::map<std::uint64_t, std::vector<std::uint8_t>> written_;
  std::map<std::uint64_t, std::vector<std::byte>> blocks_;
};
