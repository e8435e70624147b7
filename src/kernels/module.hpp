// What lies behind a Kernel.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "cushim/kernel.hpp"
#include "runtime/device.hpp"

namespace cushim::detail {

inline constexpr std::string_view elf_magic = "\177ELF", fatbin_magic = "\x50\xed\x55\xba";

/// Whether building the same code again may succeed.
bool is_transient(const Error& error);

struct Module {
  /// The device's context must be current.
  static Result<std::shared_ptr<Module>> load(Device& device, const std::string& image);

  explicit Module(Device& owner) : device(owner) {}
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  Device& device;
  CUmodule native = nullptr;
  std::map<std::string, std::string> lowered_names;
};

struct Function {
  static Result<Kernel> find(const std::shared_ptr<Module>& module, std::string_view entry);

  std::shared_ptr<Module> module;
  std::string name;
  CUfunction native = nullptr;
  std::optional<std::vector<std::size_t>> parameter_sizes;  ///< unknown before driver 12.4
  std::atomic<std::size_t> shared_limit = 0;                ///< dynamic bytes that need no further opting in
  std::mutex raising_limit;
};

}  // namespace cushim::detail
