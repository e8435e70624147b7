// The functions that the driver supplies to device code: printf, assert, malloc and free.
#include <cstdio>
#include <utility>

#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

constexpr std::size_t longest_string = 65536;
constexpr int widest_field = 1024;

u64 read_generic(Warp& warp, unsigned lane, u64 address, std::size_t size) {
  const Location location = locate(warp, lane, Space::generic, address, size, size, Access::read);
  return load_bits(location.bytes, size);
}

std::string read_string(Warp& warp, unsigned lane, u64 address, std::size_t limit = longest_string) {
  if (address == 0) return "(null)";
  std::string letters;
  while (letters.size() < limit) {
    const auto letter = static_cast<char>(read_generic(warp, lane, address++, 1));
    if (letter == '\0') break;
    letters += letter;
  }
  return letters;
}

/// The device's format is never handed to the host's printf: each conversion is rebuilt from checked parts.
class Printer {
 public:
  Printer(Warp& warp, unsigned lane, std::string_view format, u64 arguments)
      : warp_(warp), lane_(lane), rest_(format), next_(arguments) {}

  std::string run() {
    std::string output;
    while (!rest_.empty()) output += take("%") != '\0' ? conversion() : std::string(1, take(rest_.substr(0, 1)));
    return output;
  }

  u64 taken = 0;

 private:
  char take(std::string_view choices) {
    if (rest_.empty() || choices.find(rest_[0]) == std::string_view::npos) return '\0';
    return std::exchange(rest_, rest_.substr(1))[0];
  }

  u64 argument(std::size_t size) {
    ++taken;
    next_ = round_up(next_, size) + size;
    return read_generic(warp_, lane_, next_ - size, size);
  }

  int number() {
    if (take("*")) return static_cast<int>(std::clamp<s64>(sign_extend(argument(4), 32), -widest_field, widest_field));
    int value = 0;
    while (const char digit = take("0123456789")) value = std::min(value * 10 + (digit - '0'), widest_field);
    return value;
  }

  std::string conversion() {
    if (take("%")) return "%";
    std::string flags = "%";
    while (const char flag = take("-+ #0")) flags += flags.find(flag) == std::string::npos ? std::string(1, flag) : "";
    const int width = number(), precision = take(".") ? number() : -1;
    unsigned bits = 32;
    while (const char length = take("hlzjt")) bits = length == 'h' ? std::max(bits / 2, 8U) : 64;
    const auto format = [&](const std::string& ending, auto value) {
      const std::string pattern = flags + "*.*" + ending;
      const int length = std::snprintf(nullptr, 0, pattern.c_str(), width, precision, value);
      std::string printed(static_cast<std::size_t>(std::max(length, 0)), '\0');
      std::snprintf(printed.data(), printed.size() + 1, pattern.c_str(), width, precision, value);
      return printed;
    };
    const std::size_t size = bits == 64 ? 8 : 4;
    if (take("di")) return format("lld", static_cast<long long>(sign_extend(argument(size), bits)));
    if (const char kind = take("uoxX"))
      return format(cat("ll", kind), static_cast<unsigned long long>(argument(size) & low_bits(bits)));
    if (const char kind = take("eEfFgGaA")) return format(cat(kind), std::bit_cast<double>(argument(8)));
    if (take("p")) {
      const auto pointer = static_cast<unsigned long long>(argument(8));
      flags += pointer == 0 ? "" : "#";
      return pointer == 0 ? format("s", "(nil)") : format("llx", pointer);
    }
    if (take("c")) return format("s", std::string(1, static_cast<char>(argument(4))).c_str());
    if (!take("s")) return "%";
    const std::size_t limit = precision < 0 ? longest_string : static_cast<std::size_t>(precision);
    return format("s", read_string(warp_, lane_, argument(8), limit).c_str());
  }

  Warp& warp_;
  unsigned lane_;
  std::string_view rest_;
  u64 next_;
};

u64 device_printf(Warp& warp, unsigned lane, const std::byte* arguments) {
  const std::string format = read_string(warp, lane, load_bits(arguments, 8));
  Printer printer(warp, lane, format, load_bits(arguments + 8, 8));
  const std::string output = printer.run();
  if (warp.block.launch.print) warp.block.launch.print(output);
  return printer.taken;
}

u64 fail_assertion(Warp& warp, unsigned lane, const std::byte* arguments) {
  // The offsets of __assertfail's arguments.
  constexpr std::size_t condition = 0, file = 8, line = 16, function = 20;
  const auto string_at = [&](std::size_t offset) {
    return read_string(warp, lane, load_bits(arguments + offset, 8), 1024);
  };
  throw Stop{Fault::Kind::assertion, lane,
             cat("fails the assertion `", string_at(condition), "` at ", string_at(file), ":",
                 load_bits(arguments + line, 4), " in ", string_at(function))};
}

u64 device_malloc(Warp& warp, unsigned, const std::byte* arguments) {
  return warp.block.launch.memory.heap_allocate(load_bits(arguments, 8));
}

u64 device_aligned_malloc(Warp& warp, unsigned lane, const std::byte* arguments) {
  const u64 alignment = load_bits(arguments + 8, 8);
  if (!std::has_single_bit(alignment)) return 0;
  const u64 address = device_malloc(warp, lane, arguments);
  if (address % alignment == 0) return address;
  throw Stop{Fault::Kind::not_supported, lane, cat("cannot run: an alignment of ", alignment, " is not simulated")};
}

u64 device_free(Warp& warp, unsigned lane, const std::byte* arguments) {
  const u64 address = load_bits(arguments, 8);
  if (address == 0) return 0;
  LaunchState& launch = warp.block.launch;
  if (!launch.memory.heap_free(address)) {
    throw Stop{Fault::Kind::trap, lane, "frees an address " + describe_address(warp, lane, Space::generic, address),
               "free takes what malloc gave in device code, and only once"};
  }
  ++launch.heap_frees;
  return 0;
}

u64 set_graph_condition(Warp& warp, unsigned lane, const std::byte* arguments) {
  LaunchState& launch = warp.block.launch;
  if (launch.memory.set_graph_condition(load_bits(arguments, 8), static_cast<u32>(load_bits(arguments + 8, 4))))
    return 0;
  throw Stop{Fault::Kind::trap, lane, "gives cudaGraphSetConditional a handle that is no conditional node's"};
}

}  // namespace

Builtin find_builtin(std::string_view name) {
  if (name == "vprintf") return device_printf;
  if (name == "__assertfail") return fail_assertion;
  if (name == "malloc") return device_malloc;
  if (name == "free") return device_free;
  if (name == "__cuda_syscall_aligned_malloc") return device_aligned_malloc;
  if (name == "cudaGraphSetConditional") return set_graph_condition;
  return nullptr;
}

}  // namespace cushim::ptx
