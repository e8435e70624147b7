#include "device/kernel.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>

#include "device/code.hpp"
#include "device/coverage.hpp"
#include "device/gpu.hpp"
#include "device/long_launch.hpp"

namespace cushim::sim {

/// A grid, and the device's memory as it sees it.
class RunningKernel final : public ptx::DeviceMemory {
 public:
  explicit RunningKernel(Context& context) : context_(context) {}

  std::optional<ptx::Region> find(std::uint64_t address) override {
    const Allocation* found = gpu().memory.find(address);
    const Access access = found && !found->freed ? access_to(*found, context_) : Access::none;
    if (access == Access::none) return std::nullopt;
    uses_host_memory |= found->on_host();
    gpu().scheduler.may_signal_through(*found);

    // The rest of a large allocation is committed as the kernel comes to it.
    found->bytes(address, 1);
    const Backing::Run run = found->backing->committed_around(address - found->address);
    const std::uint64_t begin = found->address + run.begin;
    ptx::Region region{begin, run.end - run.begin, found->bytes(begin, 1), found->read_only || access == Access::read};
    region.host_visible = found->on_host();
    if (region.address + region.size - address <= Backing::page_size)
      region.upcoming = std::min(Backing::page_size, found->backing->size() - run.end);
    if (gpu().monitor) gpu().monitor->annotate(*found, region);
    return region;
  }

  std::string describe(std::uint64_t address) override {
    const Allocation* found = gpu().memory.find(address);
    std::string place = gpu().memory.describe(address);
    if (!found || found->freed || access_to(*found, context_) != Access::none) return place;
    return place + (found->kind == Allocation::Kind::mapped ? ", before cuMemSetAccess" : ", on another device");
  }

  std::uint64_t heap_allocate(std::uint64_t size) override {
    if (size == 0 || size > context_.limits[CU_LIMIT_MALLOC_HEAP_SIZE] - context_.heap_used) return 0;
    if (size > device_at(context_.device).free_bytes()) return 0;
    context_.heap_used += size;
    return gpu().memory.allocate(Allocation::Kind::heap, size, context_).address;
  }

  bool heap_free(std::uint64_t address) override {
    Allocation* found = gpu().memory.find(address);
    if (!found || found->freed || found->address != address || found->kind != Allocation::Kind::heap) return false;
    found->context->heap_used -= found->size;
    heap_freed_.push_back(found->backing);
    gpu().memory.release(*found);
    return true;
  }

  bool set_graph_condition(std::uint64_t handle, std::uint32_t value) override {
    const std::shared_ptr<Condition> condition = find_condition(handle);
    if (condition) condition->value = value;
    return condition != nullptr;
  }

  bool uses_host_memory = false;
  ThreadCounts thread_counts;
  std::optional<ptx::Grid> grid;
  LongLaunch long_launch;

 private:
  Context& context_;
  std::vector<std::shared_ptr<Backing>> heap_freed_;  ///< which the grid may still remember
};

namespace {

std::uint64_t word_of(std::span<const std::byte> bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data(), std::min(bytes.size(), sizeof word));
  return word;
}

bool is_pointer(std::span<const std::byte> bytes) {
  return bytes.size() == 8 && (AddressSpace::is_device_address(word_of(bytes)) || gpu().memory.find(word_of(bytes)));
}

std::string argument_text(const ptx::Parameter& parameter, std::span<const std::byte> bytes) {
  const std::uint64_t word = word_of(bytes);
  if (is_pointer(bytes)) return gpu().memory.name_of(word);
  if (parameter.type == "f32" || parameter.type == "f64") {
    const double value =
        bytes.size() == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(word)) : std::bit_cast<double>(word);
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.9g", value);
    return digits;
  }
  if (!parameter.type.empty() && bytes.size() <= sizeof word) {
    const int unused_bits = 64 - 8 * static_cast<int>(bytes.size());  // compilers declare a signed int as .u32
    return cat(static_cast<std::int64_t>(word << unused_bits) >> unused_bits);
  }
  // A struct's padding differs from run to run, so only its pointers are shown.
  std::string members = cat("{", bytes.size(), " bytes");
  for (std::size_t at = 0; at + 8 <= bytes.size(); at += 8) {
    const std::span<const std::byte> member = bytes.subspan(at, 8);
    if (is_pointer(member)) members += cat(", +", at, ":", gpu().memory.name_of(word_of(member)));
  }
  return members + "}";
}

Outcome run_on_host(const Overrides::HostKernel& body, const Operation& operation) {
  testing::HostLaunch launch{describe(std::get<KernelLaunch>(operation.work)), {}};
  launch.call.stream = stream_name(operation.origin.stream);
  const std::string& name = launch.call.name;
  for (const testing::Argument& argument : launch.call.arguments) {
    std::span<std::byte>& reachable = launch.reachable.emplace_back();
    const std::uint64_t address = word_of(argument.bytes);
    const Allocation* found = is_pointer(argument.bytes) ? gpu().memory.find(address) : nullptr;
    if (!found) continue;
    if (found->freed || access_to(*found, *operation.context) == Access::none) {
      return {CUDA_ERROR_ILLEGAL_ADDRESS,
              cat("kernel ", name, " was given a pointer ", operation.kernel->describe(address))};
    }
    gpu().scheduler.may_signal_through(*found);
    reachable = gpu().memory.piece(address, found->address + found->size - address);
  }

  // What it only reads cannot be told, so the monitor hears of what it has changed.
  std::vector<std::vector<std::byte>> before;
  for (const std::span<std::byte> bytes : launch.reachable) {
    if (gpu().monitor) before.emplace_back(bytes.begin(), bytes.end());
  }
  const std::string failure = body(launch);
  for (std::size_t i = 0; i < before.size(); ++i) {
    const std::span<std::byte> now = launch.reachable[i];
    constexpr std::ptrdiff_t element = 8;  // a written element may have kept some of its bytes
    const std::ptrdiff_t first = std::mismatch(now.begin(), now.end(), before[i].begin()).first - now.begin();
    const std::ptrdiff_t end = now.rend() - std::mismatch(now.rbegin(), now.rend(), before[i].rbegin()).first;
    if (first >= end) continue;
    const auto begin = static_cast<std::uint64_t>(first / element * element);
    const std::uint64_t width = std::min<std::uint64_t>(round_up(end, element), now.size()) - begin;
    touch({word_of(launch.call.arguments[i].bytes) + begin, width, {}, Range::Use::write, cat("argument ", i)});
  }
  if (failure.empty()) return {};
  return {CUDA_ERROR_LAUNCH_FAILED, cat("the host body of kernel ", name, " failed: ", failure)};
}

void print(std::string_view output) {
  std::fwrite(output.data(), 1, output.size(), stdout);
  std::fflush(stdout);
}

Problem problem_of_shared_use(const Function& function, ptx::ReadAndUse instructions, std::string message) {
  Problem problem = problem_of_use(function, instructions, std::move(message));
  problem.subkind = "shared";
  return problem;
}

bool is_shared_use_suppressed(const Function& function, ptx::ReadAndUse instructions) {
  Problem problem = problem_of_shared_use(function, instructions, "");
  if (is_suppressed(problem)) return true;
  // A library's kernel may hand the spare slots that it has read to a functor, so the kernel answers for the use too.
  problem.accesses.back().frames.clear();
  return is_suppressed(problem);
}

ptx::Launch for_interpreter(const Operation& operation) {
  const Gpu& state = gpu();
  const auto& work = std::get<KernelLaunch>(operation.work);
  ptx::Launch launch;
  launch.grid = work.shape.grid;
  launch.block = work.shape.block;
  launch.dynamic_shared_bytes = work.shape.dynamic_shared_bytes;
  launch.parameters = work.parameters;
  launch.variable_addresses = work.function->module->variable_addresses;
  launch.instruction_budget = state.overrides.instruction_budget.value_or(state.config.instruction_budget);
  launch.print = print;
  launch.thread_counts = operation.kernel->thread_counts;
  launch.cluster = work.shape.cluster;
  if (!launch.cluster && work.function->required_cluster[0] != 0) launch.cluster = work.function->required_cluster;
  const ptx::Kernel& kernel = work.function->kernel();
  for (std::size_t axis = 0; axis < 3 && kernel.blocks_are_clusters && kernel.required_cluster; ++axis)
    launch.grid[axis] *= (*kernel.required_cluster)[axis];
  launch.cooperative = work.shape.cooperative;
  launch.jobs = state.config.jobs;
  if (state.monitor) {
    launch.observer = state.monitor->observer_for(operation);
    launch.screen = state.monitor->screen_for(operation);
  }
  launch.track_uninitialized = state.detect.contains(testing::Detect::uninitialized);
  launch.lets_off_shared_use = [function = work.function](ptx::ReadAndUse instructions) {
    return is_shared_use_suppressed(*function, instructions);
  };
  return launch;
}

Progress ended(const Function& function, Outcome outcome, std::vector<ProblemAccess> accesses = {}) {
  const ProblemKind kind = outcome.status == CUDA_ERROR_NOT_SUPPORTED ? ProblemKind::not_simulated : ProblemKind::fault;
  if (outcome.status != 0)
    report_problem({kind, outcome.message, ptx::demangled(function.kernel().name), {}, std::move(accesses)});
  return {std::move(outcome)};
}

}  // namespace

Progress run_kernel(Operation& operation) {
  const Function& function = *std::get<KernelLaunch>(operation.work).function;
  if (!operation.kernel) {
    operation.kernel = std::make_shared<RunningKernel>(*operation.context);
    const auto& host_kernels = gpu().overrides.kernels;
    if (const auto body = host_kernels.find(function.kernel().name); body != host_kernels.end())
      return ended(function, run_on_host(body->second, operation));
    operation.kernel->thread_counts = make_thread_counts(function.module->code);
    operation.kernel->grid.emplace(function.module->code, function.index, for_interpreter(operation),
                                   *operation.kernel);
  }
  ptx::Grid& grid = *operation.kernel->grid;
  const ptx::Grid::Status status = grid.step();
  const bool has_ended = status == ptx::Grid::Status::finished || status == ptx::Grid::Status::faulted;
  if (!has_ended) {
    operation.kernel->long_launch.note_step(function.kernel(), grid);
    return {std::nullopt, status != ptx::Grid::Status::waiting, status == ptx::Grid::Status::speculating};
  }
  count_source_lines(function.module->code, operation.kernel->thread_counts);
  if (status == ptx::Grid::Status::finished) return {Outcome{}};
  const ptx::Fault& fault = grid.fault();
  if (fault.shared_use) {
    report_problem(problem_of_shared_use(function, *fault.shared_use, fault.message));
    return {Outcome{static_cast<int>(fault.kind), fault.message}};
  }
  return ended(function, {static_cast<int>(fault.kind), fault.message}, {access_at("fault", fault.location)});
}

bool uses_host_memory(const RunningKernel& kernel) { return kernel.uses_host_memory; }

testing::Call describe(const KernelLaunch& launch) {
  const LaunchShape& shape = launch.shape;
  const ptx::Kernel& kernel = launch.function->kernel();
  testing::Call call{testing::Call::Kind::launch, kernel.name, {}, {}};
  call.grid = {shape.grid[0], shape.grid[1], shape.grid[2]};
  call.block = {shape.block[0], shape.block[1], shape.block[2]};
  call.shared_bytes = shape.dynamic_shared_bytes;
  call.details = cat("grid=", to_text(shape.grid), " block=", to_text(shape.block), " shared=", call.shared_bytes);
  if (shape.cluster) call.details += " cluster=" + to_text(*shape.cluster);
  if (shape.cooperative) call.details += " cooperative";
  call.details += " args=(";
  for (const ptx::Parameter& parameter : kernel.parameters) {
    const auto bytes = std::span(launch.parameters).subspan(parameter.offset, parameter.size);
    call.arguments.push_back({{bytes.begin(), bytes.end()}, argument_text(parameter, bytes)});
    call.details += cat(call.arguments.size() > 1 ? ", " : "", call.arguments.back().text);
  }
  call.details += ")";
  return call;
}

}  // namespace cushim::sim
