#include "detect/findings.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "device/call_log.hpp"
#include "device/problems.hpp"

namespace cushim::detect {
namespace {

constexpr std::size_t most_without_lines = 10;
const std::string& tensor_memory_name =
    *new std::string("tensor memory");  // never freed, since kernels may run at exit

std::string describe_place(const std::string& name, u64 offset, bool is_shared) {
  if (name != tensor_memory_name) return cat(is_shared ? "shared variable " : "", name, " (offset ", offset, ")");
  const u64 lane = offset / ptx::tensor_memory_columns * ptx::tensor_lanes_per_byte;
  return cat(name, " (lanes ", lane, " to ", lane + ptx::tensor_lanes_per_byte - 1, ", column ",
             offset % ptx::tensor_memory_columns, ")");
}

ptx::SourceLocation location_of(const Source& source) { return source.task->function->location(source.instruction); }

std::string verb_of(const Source& source) {
  if (source.verb) return source.verb;
  const char* verb = source.writes() ? "write" : "read";
  if (source.is_async) return cat("asynchronous ", verb);
  return source.is_atomic ? cat("atomic ", verb) : verb;
}

sim::ProblemAccess access_of(const Source& source) {
  if (source.task->function) return sim::access_at(verb_of(source), location_of(source));
  return {verb_of(source), {{source.task->origin.call}}};
}

std::string on_stream(const sim::Origin& origin) {
  const std::string stream = origin.stream.legacy ? "the default stream" : sim::stream_name(origin.stream);
  return origin.graph_node < 0 ? cat(" on ", stream) : cat(" on ", stream, " (graph node ", origin.graph_node, ")");
}

/// The one that is a programmatic dependent launch of the other, or null.
const Source* dependent_of(const Source& a, const Source& b) {
  if (a.task->may_overlap(*b.task)) return &a;
  return b.task->may_overlap(*a.task) ? &b : nullptr;
}

std::string hint_between_operations(const Source& first, const Source& second) {
  if (const Source* dependent = dependent_of(first, second)) {
    if (!dependent->is_noncoherent) return "a programmatic dependent launch must run griddepcontrol.wait first";
    return "griddepcontrol.wait does not order an ld.global.nc; load without __ldg or const __restrict__";
  }
  const sim::Origin& a = first.task->origin;
  const sim::Origin& b = second.task->origin;
  if (a.graph_node >= 0 && b.graph_node >= 0 && a.stream.id == b.stream.id) return "no edge of the graph orders them";
  const char* hint = "no event or synchronization orders the two streams";
  if (a.stream.legacy == b.stream.legacy || a.stream.device != b.stream.device) return hint;
  return cat(hint, ", and the default stream is not ordered with a non-blocking one");
}

/// Null where nothing at all orders the two, and the hint depends on who they are.
const char* hint_for(Cause cause) {
  switch (cause) {
    case Cause::volatile_stores: return "one stores under a lock, and the lock does not order the other";
    case Cause::no_proxy_fence: return "a barrier does not order the async proxy; fence.proxy.async must lie between";
    case Cause::stale_data: return "volatile excuses a flag; its data needs a fence that reaches the reader first";
    case Cause::lost_update: return "a volatile load and store are not one atomic, so updates get lost; use an atomic";
    case Cause::lock_not_released:
      return "each holder of the lock needs a fence that reaches the other, before it frees it";
    case Cause::lock_not_acquired:
      return "each holder of the lock needs a fence that reaches the other, after it takes it";
    case Cause::in_place:
    case Cause::unordered: break;
  }
  return nullptr;
}

}  // namespace

std::string coordinates(u64 index, const ptx::Dim3& size) {
  return cat("(", index % size[0], ",", index / size[0] % size[1], ",", index / size[0] / size[1], ")");
}

std::string describe(const sim::Origin& origin) { return cat(origin.call, on_stream(origin)); }

std::string describe(const Task& task) {
  return task.function ? cat("kernel ", task.function->name(), on_stream(task.origin)) : describe(task.origin);
}

bool Findings::add(Conflict conflict) {
  auto& [first, second, place, cause] = conflict;
  const Source& a = history_[first.source];
  const Source& b = history_[second.source];
  // The report must not depend on which of them ran first.
  const bool is_reversed = a.writes() == b.writes() ? b.task->serial < a.task->serial : b.writes();
  if (is_reversed) std::swap(first, second);

  const bool is_shared = place.name == nullptr;
  if (is_shared) place = in_variable(place);
  const bool is_between_blocks = a.task == b.task && first.block != second.block && !is_shared;
  const bool is_in_place = a.writes() != b.writes() && (first.block > second.block || first.changes_nothing);
  if (cause == Cause::unordered && is_between_blocks && is_in_place) cause = Cause::in_place;
  has_race_in_shared_ = has_race_in_shared_ || is_shared;

  const auto [index, is_new] = indices_.try_emplace({first.source, second.source, cause, place.name}, races_.size());
  if (is_new) races_.push_back({first, second, cause, place.name ? *place.name : "", place.offset, is_shared});
  auto& threads = races_[index->second].threads;
  if (threads.size() > most_counted) return false;
  threads.insert({first.block, first.thread, second.block, second.thread});
  return true;
}

Place Findings::in_variable(const Place& place) const {
  if (place.position >= ptx::tensor_memory_address)
    return {&tensor_memory_name, place.position - ptx::tensor_memory_address, place.position};
  Place found = place;
  for (const ptx::SharedVariable& variable : shared_variables) {
    if (place.position >= variable.address) found = {&variable.name, place.position - variable.address, place.position};
  }
  return found;
}

bool Findings::has_racing_read(u32 instruction) const {
  return std::ranges::any_of(races_, [&](const Race& race) {
    const Source& source = history_[race.second.source];
    return source.task->function && source.instruction == instruction;
  });
}

// Only the end of a launch shows these.
bool Findings::is_let_off(const Race& race) const {
  const Source& a = history_[race.first.source];
  const Source& b = history_[race.second.source];
  if (race.cause == Cause::volatile_stores) return !a.is_under_lock && !b.is_under_lock;
  return a.is_atomic && b.seeds_compare_and_swap;
}

std::string Findings::lines_of(const Race& race) {
  const bool between = history_[race.first.source].task != history_[race.second.source].task;
  const auto side = [&](SourceId id) {
    const Source& source = history_[id];
    const Task& task = *source.task;
    std::string& line = lines_[id];
    if (line.empty()) line = task.function ? line_key(*task.function, source.instruction) : task.origin.call;
    return between ? cat(verb_of(source), line, on_stream(task.origin)) : line;
  };
  const std::string first = side(race.first.source);
  const std::string second = side(race.second.source);
  return cat(std::min(first, second), "|", std::max(first, second));
}

std::string Findings::describe_party(const Party& party, bool with_operation) const {
  const Source& source = history_[party.source];
  const Task& task = *source.task;
  if (!task.function || source.verb) return cat(verb_of(source), " by ", describe(task));
  return cat(verb_of(source), " by ", with_operation ? describe(task) + ", " : "", "block ",
             coordinates(party.block, task.grid), " thread ", coordinates(party.thread, task.block), " at ",
             location_of(source).text());
}

std::string Findings::hint(const Race& race) const {
  const Source& a = history_[race.first.source];
  const Source& b = history_[race.second.source];
  if (const char* specific = hint_for(race.cause)) return specific;
  if (a.scope && b.scope) return "the scope of one of them does not include the other thread";
  if (a.task != b.task) return hint_between_operations(a, b);
  if (race.first.in_flight || race.second.in_flight) return "nothing has waited for the asynchronous access";
  if (a.channel != 0 || b.channel != 0)
    return "no wait for an mbarrier or a warpgroup, and no barrier after one, orders them";
  if (race.first.block != race.second.block) {
    if (race.is_shared) return "no cluster barrier or mbarrier orders them";
    return "nothing orders the two blocks: use atomics, or a flag with a fence on each side, or two kernels";
  }
  if (!are_in_one_warp(race.first.thread, race.second.thread)) return "no barrier orders them";
  return "no barrier or __syncwarp orders them, and the lanes of a warp need not run in step";
}

std::string Findings::message(const Race& race) const {
  const Task& task = *history_[race.first.source].task;
  const bool between = &task != history_[race.second.source].task;
  std::string text = cat("race condition ", between ? "between operations" : "in kernel " + task.function->name(),
                         ", on ", describe_place(race.name, race.offset, race.is_shared));
  for (const Party& party : {race.first, race.second}) text += "\n  " + describe_party(party, between);
  text += "\n  hint: " + hint(race);

  const std::size_t more = std::min(race.threads.size() - 1, most_counted);
  if (between || more == 0) return text;
  return cat(text, "; ", more == most_counted ? "at least " : "", more,
             more == 1 ? " more pair of threads races" : " more pairs of threads race", " at these two lines");
}

// All but its message.
sim::Problem Findings::problem_of(const Race& race) const {
  const Source& a = history_[race.first.source];
  const Source& b = history_[race.second.source];
  const Source* dependent = dependent_of(a, b);
  const Task& either = a.task->function ? *a.task : *b.task;
  const Task& kernel = dependent ? *dependent->task : either;
  sim::Problem problem{a.task == b.task ? sim::ProblemKind::race : sim::ProblemKind::stream_race, ""};
  if (kernel.function) problem.kernel = kernel.function->name();
  problem.allocation = race.name;
  problem.accesses = {access_of(a), access_of(b)};
  if (dependent) problem.subkind = "dependent-launch";
  if (race.cause == Cause::in_place) problem.subkind = "in-place";
  return problem;
}

bool Findings::is_suppressed(const Race& race) const {
  sim::Problem problem = problem_of(race);
  if (sim::is_suppressed(problem)) return true;
  // A dependent launch that does not wait is at fault as a whole, whoever's code then makes the accesses.
  problem.accesses.clear();
  return dependent_of(history_[race.first.source], history_[race.second.source]) && sim::is_suppressed(problem);
}

// One race for each pair of lines and each variable or allocation.
std::vector<Findings::Mistake> Findings::merge_by_lines() {
  std::vector<Mistake> mistakes;
  std::map<std::pair<std::string, std::string>, Race*> by_lines;
  for (Race& race : races_) {
    if (is_let_off(race)) continue;
    const std::string lines = lines_of(race);
    const auto [same, is_new] = by_lines.try_emplace({lines, race.name}, &race);
    if (is_new) {
      mistakes.push_back({lines, &race});
      continue;
    }
    Race& merged = *same->second;
    if (race.cause > merged.cause) std::swap(race, merged);
    merged.threads.merge(race.threads);
  }
  return mistakes;
}

void Findings::report(Reporter& reporter) {
  std::map<std::string, std::size_t> allocations;  // so far, by lines
  std::size_t without_lines = 0;
  for (const auto& [lines, race] : merge_by_lines()) {
    if (without_lines > most_without_lines || reporter.is_full()) break;
    if (is_suppressed(*race)) continue;
    const Source& write = history_[race->first.source];
    // A kernel's own race is the same mistake when it is launched on other buffers, so those go by their order.
    const bool is_in_kernel = write.task->function && write.task == history_[race->second.source].task;
    const std::size_t ordinal = allocations[lines]++;
    std::string key = cat(lines, "|", is_in_kernel && !race->is_shared ? cat(ordinal) : race->name);
    sim::Problem problem = problem_of(*race);
    problem.message = message(*race);
    // Each trip of an unrolled loop has PTX lines of its own, which must not crowd out the races of other kernels.
    if (write.task->function && location_of(write).file.empty()) ++without_lines;
    if (without_lines > most_without_lines) {
      key = write.task->function->name();
      problem.message = cat("more race conditions in kernel ", key, " are not reported\n",
                            "  hint: compile with -lineinfo to get one report for each pair of source lines");
    }
    reporter.report(key, std::move(problem));
  }
  races_.clear();
  indices_.clear();
}

}  // namespace cushim::detect
