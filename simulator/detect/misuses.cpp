#include "detect/misuses.hpp"

#include "device/gpu.hpp"

namespace cushim::detect {

Misuses::Misuses(const sim::Operation& kernel)
    : kernel_(kernel),
      allowed_(
          sim::gpu().memory.suballocations.bounds_at(0, kernel.serial).value_or(sim::Suballocations::Bounds{0, 0})) {}

std::optional<u64> Misuses::first_stray_byte(sim::Suballocations::Bounds range) {
  while (!allowed_.holds(range)) {
    if (allowed_.holds(range.begin)) range.begin = allowed_.end;
    const auto bounds = sim::gpu().memory.suballocations.bounds_at(range.begin, kernel_.serial);
    if (!bounds) return range.begin;
    allowed_ = *bounds;
  }
  return std::nullopt;
}

void Misuses::access(const ptx::MemoryAccess& access) {
  if (access.space != ptx::Space::global || !has_pools()) return;
  ptx::for_lanes(access.site.lanes, [&](unsigned lane) {
    const std::optional<u64> stray = first_stray_byte({access.addresses[lane], access.addresses[lane] + access.size});
    if (!stray) return;
    const char* action = access.kind == ptx::Access::read ? "read" : "write";
    overruns_.try_emplace(access.site.instruction,
                          Overrun{access.site.block, thread_of(access.site, lane), *stray, action});
  });
}

bool Misuses::overruns_pool(const ptx::GlobalRuns& runs) {
  const auto strays = [this](const ptx::GlobalRun& run) {
    return first_stray_byte({run.address, run.address + run.size}).has_value();
  };
  return has_pools() && std::ranges::any_of(runs, strays);
}

void Misuses::drop_uses_if(detail::FunctionRef<bool(u32)> is_explained) {
  std::erase_if(uses_, [&](const ptx::UninitializedUse& use) { return is_explained(use.origin); });
}

void Misuses::report(Reporter& reporter) const {
  const auto& launch = std::get<sim::KernelLaunch>(kernel_.work);
  const sim::Function& function = *launch.function;
  const sim::AddressSpace& memory = sim::gpu().memory;
  const auto misuse_at = [&](u32 instruction, const char* action, const std::string& message) {
    return sim::Problem{.kind = sim::ProblemKind::misuse,
                        .message = message,
                        .kernel = function.name(),
                        .accesses = {sim::access_at(action, function.location(instruction))}};
  };
  for (const auto& [instruction, overrun] : overruns_) {
    const std::string message =
        cat("out-of-bounds ", overrun.action, " in kernel ", function.name(), ", ",
            memory.suballocations.describe(overrun.address, kernel_.serial), "\n  ", overrun.action, " by block ",
            coordinates(overrun.block, launch.shape.grid), " thread ", coordinates(overrun.thread, launch.shape.block),
            " at ", function.location(instruction).text());
    sim::Problem problem = misuse_at(instruction, overrun.action, message);
    if (const sim::Allocation* allocation = memory.find(overrun.address)) problem.allocation = allocation->name;
    reporter.report("pool|" + line_key(function, instruction), std::move(problem));
  }
  for (const ptx::UninitializedUse& use : uses_) {
    reporter.report(cat(line_key(function, use.origin), ">", line_key(function, use.site.instruction)),
                    sim::problem_of_use(function, {use.origin, use.site.instruction}, use.message));
  }
  for (const auto& [instruction, message] : undefined_)
    reporter.report(line_key(function, instruction), misuse_at(instruction, "use", message));
}

}  // namespace cushim::detect
