#include "detect/findings.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "device/call_log.hpp"
#include "device/problems.hpp"

namespace cushim::detect {
namespace {

constexpr std::size_t most_without_lines = 10;

std::string coordinates(u64 index, const ptx::Dim3& size) {
  return cat("(", index % size[0], ",", index / size[0] % size[1], ",", index / size[0] / size[1], ")");
}

std::string kernel_name(const Task& task) { return ptx::demangled(task.function->kernel().name); }

ptx::SourceLocation location_of(const Source& source) {
  return source.task->function->module->code.location(source.instruction);
}

std::string line_of(const Source& source) {
  return source.task->function ? line_key(*source.task->function, source.instruction) : source.task->origin.call;
}

std::string verb_of(const Source& source) {
  if (source.verb) return source.verb;
  const char* verb = source.writes() ? "write" : "read";
  if (source.is_async) return cat("asynchronous ", verb);
  return source.is_atomic ? cat("atomic ", verb) : verb;
}

std::string on_stream(const sim::Origin& origin) {
  const std::string stream = origin.stream.legacy ? "the default stream" : sim::stream_name(origin.stream);
  return origin.graph_node < 0 ? cat(" on ", stream) : cat(" on ", stream, " (graph node ", origin.graph_node, ")");
}

std::string hint_between_operations(const sim::Origin& a, const sim::Origin& b) {
  if (a.graph_node >= 0 && b.graph_node >= 0 && a.stream.id == b.stream.id) return "no edge of the graph orders them";
  const char* hint = "no event or synchronization orders the two streams";
  if (a.stream.legacy == b.stream.legacy || a.stream.device != b.stream.device) return hint;
  return cat(hint, ", and the default stream is not ordered with a non-blocking one");
}

}  // namespace

void Reporter::report(const std::string& key, const std::string& message) {
  if (keys_.size() > most_reports || !keys_.insert(key).second) return;
  if (keys_.size() <= most_reports) return sim::report_problem({sim::ProblemKind::race, message});
  sim::report_problem({sim::ProblemKind::race,
                       cat("more than ", most_reports, " races and uninitialized values; the rest are not reported")});
}

std::string line_key(const sim::Function& function, u32 instruction) {
  const ptx::SourceLocation location = function.module->code.location(instruction);
  if (location.file.empty()) return cat(function.kernel().name, "@", location.ptx_line);
  return cat(function.kernel().name, "@", location.file, ":", location.line);
}

std::string describe(const sim::Origin& origin) { return cat(origin.call, on_stream(origin)); }

std::string describe(const Task& task) {
  return task.function ? cat("kernel ", kernel_name(task), on_stream(task.origin)) : describe(task.origin);
}

bool Findings::add(Party first, Party second, const Place& place) {
  const Source& a = history_[first.source];
  const Source& b = history_[second.source];
  // The report must not depend on which of them ran first.
  const bool is_reversed = a.writes() == b.writes() ? b.task->serial < a.task->serial : b.writes();
  if (is_reversed) std::swap(first, second);

  const auto [index, is_new] = indices_.try_emplace({first.source, second.source}, races_.size());
  if (is_new) races_.push_back({first, second, place.name ? *place.name : "", place.offset, place.is_shared});
  has_race_in_shared_ = has_race_in_shared_ || place.is_shared;
  auto& threads = races_[index->second].threads;
  if (threads.size() > most_counted) return false;
  threads.insert({first.block, first.thread, second.block, second.thread});
  return true;
}

bool Findings::has_racing_read(u32 instruction) const {
  return std::any_of(races_.begin(), races_.end(), [&](const Race& race) {
    const Source& source = history_[race.second.source];
    return source.task->function && source.instruction == instruction;
  });
}

void Findings::set_shared_variables(std::span<const ptx::SharedVariable> variables) {
  shared_variables_.assign(variables.begin(), variables.end());
}

std::string Findings::key_of(const Race& race) const {
  const Source& a = history_[race.first.source];
  const Source& b = history_[race.second.source];
  const std::string first = line_of(a);
  const std::string second = line_of(b);
  // A call has no line, so its allocation tells it from others.
  const bool has_line = a.task->function || b.task->function;
  return cat(std::min(first, second), "|", std::max(first, second), "|", has_line ? "" : race.name);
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
  if (a.scope && b.scope) return "the scope of one of them does not include the other thread";
  if (b.task->primary == a.task) return "a programmatic dependent launch must run griddepcontrol.wait first";
  if (a.task != b.task) return hint_between_operations(a.task->origin, b.task->origin);
  if (race.first.in_flight || race.second.in_flight) return "nothing has waited for the asynchronous access";
  if (a.channel != 0 || b.channel != 0)
    return "no wait for an mbarrier or a warpgroup, and no barrier after one, orders them";
  if (race.first.block != race.second.block) {
    if (race.is_shared) return "no cluster barrier or mbarrier orders them";
    return "nothing orders the two blocks: use atomics, or a flag with a fence on each side, or two kernels";
  }
  if (race.first.thread / ptx::warp_size != race.second.thread / ptx::warp_size) return "no barrier orders them";
  return "no barrier or __syncwarp orders them, and the lanes of a warp need not run in step";
}

std::string Findings::message(const Race& race) const {
  std::string name = race.name;
  u64 offset = race.offset;
  for (const ptx::SharedVariable& variable : shared_variables_) {
    if (!race.is_shared || race.offset < variable.address) break;
    name = "shared variable " + variable.name;
    offset = race.offset - variable.address;
  }
  const Task& task = *history_[race.first.source].task;
  const bool between = &task != history_[race.second.source].task;
  std::string text = cat("race condition ", between ? "between operations" : "in kernel " + kernel_name(task), ", on ",
                         name, " (offset ", offset, ")");
  for (const Party& party : {race.first, race.second}) text += "\n  " + describe_party(party, between);
  text += "\n  hint: " + hint(race);

  const std::size_t more = std::min(race.threads.size() - 1, most_counted);
  if (between || more == 0) return text;
  return cat(text, "; ", more == most_counted ? "at least " : "", more,
             more == 1 ? " more pair of threads races" : " more pairs of threads race", " at these two lines");
}

void Findings::report(Reporter& reporter) {
  std::vector<std::pair<std::string, Race*>> by_lines;
  for (Race& race : races_) {
    const Source& write = history_[race.first.source];
    if (write.is_atomic && history_[race.second.source].seeds_compare_and_swap) continue;
    const std::string key = key_of(race);
    const auto same = std::find_if(by_lines.begin(), by_lines.end(), [&](const auto& at) { return at.first == key; });
    if (same != by_lines.end()) {
      same->second->threads.merge(race.threads);
    } else if (by_lines.size() <= Reporter::most_reports) {
      by_lines.emplace_back(key, &race);
    }
  }
  // Each trip of an unrolled loop has PTX lines of its own, which must not crowd out the races of other kernels.
  std::size_t without_lines = 0;
  for (const auto& [key, race] : by_lines) {
    const Source& write = history_[race->first.source];
    if (write.task->function && location_of(write).file.empty() && ++without_lines > most_without_lines) {
      const std::string name = kernel_name(*write.task);
      reporter.report(name, cat("more race conditions in kernel ", name,
                                " are not reported\n  hint: compile with "
                                "-lineinfo to get one report for each pair of source lines"));
    } else {
      reporter.report(key, message(*race));
    }
  }
  races_.clear();
  indices_.clear();
}

}  // namespace cushim::detect
