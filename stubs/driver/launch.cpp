// Checks a launch as the real driver does, logs it, and hands it to the PTX interpreter or a test's host function.
#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>

#include "driver/journal.hpp"
#include "driver/scheduler.hpp"

namespace cushim::sim {
namespace {

using Bytes = std::vector<std::byte>;

class ContextMemory final : public ptx::DeviceMemory {
 public:
  explicit ContextMemory(const Context& context) : context_(context) {}

  std::optional<ptx::Region> find(std::uint64_t address) override {
    Allocation* found = gpu().memory.find(address);
    if (!found || found->freed || !may_touch(context_, *found)) return std::nullopt;
    return ptx::Region{found->address, found->size, found->bytes(), found->read_only};
  }

  std::string describe(std::uint64_t address) override {
    const Allocation* found = gpu().memory.find(address);
    return gpu().memory.describe(address) + (found && !may_touch(context_, *found) ? ", on another device" : "");
  }

 private:
  const Context& context_;
};

std::string triple(const ptx::Dim3& extents) { return text("(", extents[0], ",", extents[1], ",", extents[2], ")"); }

void check_shape(const Function& function, const ptx::Launch& launch) {
  const auto within = [](const ptx::Dim3& extents, const ptx::Dim3& most) {
    return std::equal(extents.begin(), extents.end(), most.begin(),
                      [](auto extent, auto limit) { return extent >= 1 && extent <= limit; });
  };
  const ptx::Kernel& kernel = function.kernel();
  if (!within(launch.grid, {0x7fffffff, 65535, 65535}))
    fail(CUDA_ERROR_INVALID_VALUE, text("no GPU takes the grid ", triple(launch.grid)));
  const std::uint32_t threads = launch.block[0] * launch.block[1] * launch.block[2];
  if (!within(launch.block, {1024, 1024, 64}) || threads > 1024)
    fail(CUDA_ERROR_INVALID_VALUE, text("no GPU takes the block ", triple(launch.block)));
  if ((kernel.max_threads != 0 && threads > kernel.max_threads) ||
      kernel.required_block.value_or(launch.block) != launch.block) {
    fail(CUDA_ERROR_INVALID_VALUE,
         text("the block ", triple(launch.block), " breaks the kernel's .maxntid or .reqntid"));
  }
  if (launch.dynamic_shared_bytes > static_cast<std::size_t>(function.max_dynamic_shared)) {
    fail(CUDA_ERROR_INVALID_VALUE,
         text("the kernel has opted in to only ", function.max_dynamic_shared, " bytes of dynamic shared memory"));
  }
}

Bytes gather_parameters(const ptx::Kernel& kernel, void** pointers, void** extra) {
  Bytes bytes(kernel.parameter_bytes);
  if (bytes.empty()) return bytes;
  require(!pointers != !extra, CUDA_ERROR_INVALID_VALUE, "the arguments must be given in exactly one of the two ways");
  if (pointers) {
    for (const ptx::Parameter& parameter : kernel.parameters) {
      std::memcpy(&bytes[parameter.offset], &out(static_cast<const char*>(*pointers++)), parameter.size);
    }
    return bytes;
  }
  const void* buffer = nullptr;
  std::size_t size = 0;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    require(*extra == CU_LAUNCH_PARAM_BUFFER_POINTER || *extra == CU_LAUNCH_PARAM_BUFFER_SIZE, CUDA_ERROR_INVALID_VALUE,
            "`extra` has an unknown key");
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = extra[1];
    if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) size = out(static_cast<std::size_t*>(extra[1]));
  }
  if (!buffer || size < bytes.size())
    reject(CUDA_ERROR_INVALID_VALUE,
           text(kernel.name, " takes ", bytes.size(), " bytes of arguments, and was given ", size));
  std::memcpy(bytes.data(), buffer, bytes.size());
  return bytes;
}

std::uint64_t word_of(std::span<const std::byte> bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data(), std::min(bytes.size(), sizeof word));
  return word;
}

bool is_pointer(std::span<const std::byte> bytes) {
  return bytes.size() == 8 && (AddressSpace::is_device_address(word_of(bytes)) || gpu().memory.find(word_of(bytes)));
}

std::string argument_text(const ptx::Parameter& parameter, std::span<const std::byte> bytes) {
  if (is_pointer(bytes)) return gpu().memory.name_of(word_of(bytes));
  if (parameter.type == "f32" || parameter.type == "f64") {
    const std::uint64_t word = word_of(bytes);
    char digits[32];
    std::snprintf(
        digits, sizeof digits, "%.9g",
        bytes.size() == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(word)) : std::bit_cast<double>(word));
    return digits;
  }
  if (!parameter.type.empty()) {
    const int unused_bits = 64 - 8 * static_cast<int>(bytes.size());  // compilers declare a signed int as .u32
    return text(static_cast<std::int64_t>(word_of(bytes) << unused_bits) >> unused_bits);
  }
  // A struct's padding differs from run to run, so only its pointers are shown.
  std::string members = text("{", bytes.size(), " bytes");
  for (std::size_t at = 0; at + 8 <= bytes.size(); at += 8) {
    if (is_pointer(bytes.subspan(at, 8)))
      members += text(", +", at, ":", gpu().memory.name_of(word_of(bytes.subspan(at, 8))));
  }
  return members + "}";
}

testing::Call describe_launch(const ptx::Kernel& kernel, const ptx::Launch& launch, const Bytes& parameters) {
  testing::Call call{testing::Call::Kind::launch,
                     kernel.name,
                     {},
                     {},
                     {launch.grid[0], launch.grid[1], launch.grid[2]},
                     {launch.block[0], launch.block[1], launch.block[2]},
                     launch.dynamic_shared_bytes};
  call.details =
      text("grid=", triple(launch.grid), " block=", triple(launch.block), " shared=", call.shared_bytes, " args=(");
  for (const ptx::Parameter& parameter : kernel.parameters) {
    const std::span<const std::byte> bytes(&parameters[parameter.offset], parameter.size);
    call.arguments.push_back({{bytes.begin(), bytes.end()}, argument_text(parameter, bytes)});
    call.details += text(call.arguments.size() > 1 ? ", " : "", call.arguments.back().text);
  }
  call.details += ")";
  return call;
}

Outcome run_on_host(const Orders::HostKernel& body, const testing::Call& call, ContextMemory& memory) {
  testing::HostLaunch launch{call, {}};
  for (const testing::Argument& argument : call.arguments) {
    std::span<std::byte>& reachable = launch.reachable.emplace_back();
    if (!is_pointer(argument.bytes)) continue;
    const std::uint64_t address = word_of(argument.bytes);
    if (const auto region = memory.find(address))
      reachable = std::span(region->bytes, region->size).subspan(address - region->address);
    if (const Allocation* found = gpu().memory.find(address); found && reachable.empty()) {
      return {CUDA_ERROR_ILLEGAL_ADDRESS,
              text("kernel ", call.name, " was given a pointer ", memory.describe(address))};
    }
  }
  const std::string failure = body(launch);
  return failure.empty()
             ? Outcome{}
             : Outcome{CUDA_ERROR_LAUNCH_FAILED, text("the host body of kernel ", call.name, " failed: ", failure)};
}

Outcome run_kernel(const Function& function, ptx::Launch launch, const Bytes& parameters, const testing::Call& call) {
  ContextMemory memory(*function.module->context);
  const Orders& orders = gpu().orders;
  if (const auto body = orders.kernels.find(call.name); body != orders.kernels.end())
    return run_on_host(body->second, call, memory);
  launch.parameters = parameters;
  launch.variable_addresses = function.module->variable_addresses;
  launch.instruction_budget = orders.instruction_budget.value_or(gpu().config.instruction_budget);
  launch.print = [](std::string_view output) {
    std::fwrite(output.data(), 1, output.size(), stdout);
    std::fflush(stdout);
  };
  const std::optional<ptx::Fault> fault = function.module->code.run(function.index, launch, memory);
  return fault ? Outcome{static_cast<int>(fault->kind), fault->message} : Outcome{};
}

CUresult launch_kernel(CUfunction handle, const ptx::Dim3& grid, const ptx::Dim3& block, unsigned shared,
                       CUstream stream_handle, void** pointers, void** extra) {
  Stream& stream = own_stream(stream_handle);
  const Function function = *gpu().functions.at(handle);
  const ptx::Kernel& kernel = function.kernel();
  if (function.module->context != stream.context)
    reject(CUDA_ERROR_INVALID_HANDLE, text(kernel.name, " was loaded in another context"));
  ptx::Launch launch;
  std::tie(launch.grid, launch.block, launch.dynamic_shared_bytes) = std::tuple(grid, block, shared);
  check_shape(function, launch);
  if (!kernel.not_simulated.empty() && !gpu().orders.kernels.contains(kernel.name))
    reject(CUDA_ERROR_NOT_SUPPORTED, kernel.not_simulated);
  const Bytes parameters = gather_parameters(kernel, pointers, extra);
  const testing::Call call = describe_launch(kernel, launch, parameters);
  enqueue(stream, {{}, [=] {
                     Outcome outcome;
                     const Outcome thrown =
                         barrier([&] { return outcome = run_kernel(function, launch, parameters, call), 0; },
                                 CUDA_ERROR_LAUNCH_FAILED, CUDA_ERROR_LAUNCH_FAILED);
                     if (thrown.status != 0) outcome = {CUDA_ERROR_LAUNCH_FAILED, thrown.message};
                     if (outcome.status != 0) report_problem(outcome.message);
                     return outcome;
                   }});
  log_call(stream, call);
  return CUDA_SUCCESS;
}

}  // namespace

namespace driver {

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void** pointers,
                        void** extra) {
  return launch_kernel(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, stream, pointers,
                       extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** pointers, void** extra) {
  const CUlaunchConfig& c = out(config);
  for (const CUlaunchAttribute& attribute : std::span(c.attrs, c.numAttrs)) {
    if (attribute.id != CU_LAUNCH_ATTRIBUTE_IGNORE && attribute.id != CU_LAUNCH_ATTRIBUTE_PRIORITY) {
      reject(CUDA_ERROR_NOT_SUPPORTED, text("launch attribute ", attribute.id, " is not simulated"));
    }
  }
  return launch_kernel(function, {c.gridDimX, c.gridDimY, c.gridDimZ}, {c.blockDimX, c.blockDimY, c.blockDimZ},
                       c.sharedMemBytes, c.hStream, pointers, extra);
}

}  // namespace driver
}  // namespace cushim::sim
