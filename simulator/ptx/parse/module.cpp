// The Module of ptx.hpp, and the linking that ends its parse.
#include <cstring>
#include <utility>

#include "ptx/parse/parser.hpp"

namespace cushim::ptx {
namespace {

/// The kernel, and each function that it may call.
std::vector<std::size_t> reachable_from(const Program& program, std::size_t kernel) {
  std::vector<std::size_t> found{kernel};
  std::vector<bool> seen(program.functions.size());
  const auto add = [&](std::size_t index) {
    if (!seen[index] && !program.functions[index].is_kernel) found.push_back(index);
    seen[index] = true;
  };
  bool added_targets = false;
  for (std::size_t next = 0; next < found.size(); ++next) {
    const Function& function = program.functions[found[next]];
    for (const std::size_t callee : function.callees) add(callee);
    if (!function.calls_indirectly || added_targets) continue;
    added_targets = true;
    for (std::size_t other = 0; other < seen.size(); ++other) {
      if (program.functions[other].address_taken) add(other);
    }
  }
  return found;
}

[[noreturn]] void refuse_unresolved(int line, const char* kind, const std::string& name) {
  throw LoadError{LoadError::Kind::invalid, line, cat("unresolved ", kind, " ", in_quotes(name)), true};
}

/// Those of the device runtime load, and fail by name when they are called.
bool is_supplied(const std::string& function) {
  return find_builtin(function) || function.starts_with("cuda") || function.starts_with("__cudaCDP");
}

void check_resolved(const Program& program, const Function& function) {
  const Linking linking = program.target.linking;
  if (linking == Linking::pending) return;
  if (!function.defined && !is_supplied(function.name)) refuse_unresolved(function.line, "function", function.name);
  for (const std::size_t used : function.symbols) {
    const Symbol& symbol = program.symbols[used];
    if (symbol.defined || symbol.space == Space::shared) continue;
    if (linking == Linking::done || symbol.size == 0) refuse_unresolved(symbol.line, "variable", symbol.name);
  }
}

/// Lists the variables for the driver, and returns the bytes of the constant ones.
std::size_t list_variables(Program& program) {
  std::size_t constant_bytes = 0;
  std::size_t global_bytes = 0;
  for (Symbol& symbol : program.symbols) {
    if (symbol.space == Space::shared) continue;
    const bool is_constant = symbol.space == Space::constant;
    symbol.variable = program.variables.size();
    program.variables.push_back(
        {symbol.name, std::max<std::size_t>(symbol.size, 1), symbol.alignment, is_constant, symbol.managed});
    (is_constant ? constant_bytes : global_bytes) += symbol.size;
  }
  check_module_limit(1, constant_bytes, limits::constant_bytes, "bytes of .const variables");
  check_module_limit(1, global_bytes, limits::variable_bytes, "bytes of variables");
  return constant_bytes;
}

/// A target such as sm_90a may have statically all that others must opt in to.
std::size_t most_static_shared(const isa::Architecture& architecture) {
  if (architecture.scope != isa::Architecture::Scope::exact) return limits::static_shared_bytes;
  return (architecture.sm >= 120 ? 99 : 227) << 10;
}

int registers_of(const Program& program, const Function& entry) {
  constexpr u32 least = 16, most = 32;
  const auto& counts = program.target.register_counts;
  if (const auto known = counts.find(entry.name); known != counts.end()) return known->second;
  const u32 limit = entry.kernel.register_limit;
  return static_cast<int>(std::clamp(entry.registers, least, limit >= least ? std::min(limit, most) : most));
}

void link_kernel(Program& program, std::size_t index, std::size_t most_shared) {
  const Function& entry = program.functions[index];
  Kernel kernel = entry.kernel;
  kernel.name = entry.name;
  kernel.registers = registers_of(program, entry);
  Program::KernelCode code;
  code.function = index;
  std::set<std::size_t> symbols;
  for (const std::size_t reached : reachable_from(program, index)) {
    const Function& function = program.functions[reached];
    symbols.insert(function.symbols.begin(), function.symbols.end());
    kernel.local_bytes += function.frame_bytes;
    code.uses_reserved_shared |= function.uses_reserved_shared;
    check_resolved(program, function);
  }
  code.symbols.assign(symbols.begin(), symbols.end());
  for (const std::size_t used : symbols) {
    const Symbol& symbol = program.symbols[used];
    if (symbol.space != Space::shared || symbol.size == 0) continue;
    kernel.shared_bytes = round_up(kernel.shared_bytes, symbol.alignment) + symbol.size;
  }
  if (kernel.shared_bytes > most_shared) {
    refuse(entry.line, cat(in_quotes(kernel.name), " uses ", kernel.shared_bytes,
                           " bytes of static shared memory, and the most is ", most_shared));
  }
  program.kernels.push_back(std::move(kernel));
  program.kernel_code.push_back(std::move(code));
}

}  // namespace

void link(Program& program, const isa::Architecture& architecture) {
  const std::size_t constant_bytes = list_variables(program);
  for (std::size_t index = 0; index < program.functions.size(); ++index) {
    if (program.functions[index].is_kernel && program.functions[index].defined)
      link_kernel(program, index, most_static_shared(architecture));
  }
  for (Kernel& kernel : program.kernels) kernel.constant_bytes = constant_bytes;
}

// CUDA 11 brought PTX 7, and so on. CUDA 12.6 brought no new version.
int newest_version_for_driver(int driver_version) {
  const int major = driver_version / 1000;
  const int minor = std::min(driver_version % 1000 / 10, 9);
  if (major == 12) return 80 + (minor <= 5 ? minor : minor - 1);
  return (major - 4) * 10 + minor;
}

std::string LoadError::log() const { return cat("ptx, line ", line, "; error   : ", message); }

std::variant<Module, LoadError> Module::parse(std::string_view source, const Target& target) {
  try {
    check_module_limit(1, source.size(), limits::module_bytes, "bytes");
    auto program = std::make_shared<Program>();
    program->target = target;
    program->source = source;
    Parser parser(*program);
    parser.parse_module();
    const std::string missing = missing_device_runtime(*program);
    if (!missing.empty() && target.linking != Linking::pending) return parse(cat(source, missing), target);
    link(*program, parser.header().target);
    return Module(std::move(program));
  } catch (LoadError& error) {
    return std::move(error);
  }
}

int Module::sm() const { return program_->sm; }
u32 Module::instruction_count() const { return static_cast<u32>(program_->code.size()); }
std::span<const Kernel> Module::kernels() const { return program_->kernels; }
std::span<const Variable> Module::variables() const { return program_->variables; }

void Module::initialize(std::size_t variable, std::span<const u64> variable_addresses,
                        std::span<std::byte> bytes) const {
  std::ranges::fill(bytes, std::byte{0});
  for (const Symbol& symbol : program_->symbols) {
    if (symbol.space == Space::shared || symbol.variable != variable) continue;
    std::ranges::copy(symbol.initial, bytes.begin());
    for (const Symbol::Reference& reference : symbol.references) {
      const u64 address = variable_addresses[program_->symbols[reference.symbol].variable];
      const u64 bits = (address + reference.addend) >> reference.shift;
      std::memcpy(&bytes[reference.offset], &bits, reference.size);
    }
  }
}

}  // namespace cushim::ptx
