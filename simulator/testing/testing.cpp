#include "cushim/testing.hpp"

#include "base/exceptions.hpp"
#include "common/control.hpp"
#include "loader/simulation.hpp"

#include <cstdio>

namespace cushim::testing {
namespace {

sim::Control* control() { return static_cast<sim::Control*>(detail::simulation_control()); }

/// Does nothing for a scope that is not open, which has its own problem to report.
void edit(bool open, const std::function<void(sim::Orders&, sim::Journal&)>& change) {
  if (open) control()->access(change);
}

}  // namespace

Result<void> simulate(const Simulation& simulation, std::string_view stub_folder) {
  return detail::load_simulation(stub_folder, [&](void* controls) -> Result<void> {
    std::string mistake = static_cast<sim::Control*>(controls)->configure(simulation);
    if (mistake.empty()) return {};
    return Error(Reason::invalid_argument, Library::driver, std::move(mistake));
  });
}

Scope::Scope(Reporter report, std::string_view stub_folder) : report_(std::move(report)) {
  if (const Result<void> on = simulate({}, stub_folder); !on) {
    own_problems_.push_back("the simulated GPU is not on: " + to_string(on.error()));
    return;
  }
  open_ = control()->begin_scope();
  if (!open_) own_problems_.emplace_back("another cushim::testing::Scope is still open");
}

Scope::~Scope() {
  ignore_exceptions([this] {
    for (const std::string& problem : finish()) {
      if (report_) {
        report_(problem);
      } else {
        std::fprintf(stderr, "[cushim] simulated GPU: %s\n", problem.c_str());
      }
    }
  });
}

std::vector<std::string> Scope::finish() {
  return std::exchange(open_, false) ? control()->end_scope() : std::exchange(own_problems_, {});
}

std::vector<std::string> Scope::take_problems() {
  std::vector<std::string> problems = std::exchange(own_problems_, {});
  edit(open_, [&](auto&, sim::Journal& journal) { problems.swap(journal.problems); });
  return problems;
}

std::vector<Call> Scope::calls() const {
  std::vector<Call> calls;
  edit(open_, [&](auto&, sim::Journal& journal) { calls = journal.calls; });
  return calls;
}

std::vector<Call> Scope::launches() const {
  std::vector<Call> launches = calls();
  std::erase_if(launches, [](const Call& call) { return call.kind != Call::Kind::launch; });
  return launches;
}

std::string Scope::log() const {
  std::string text;
  for (const Call& call : calls()) text += call.to_text() + "\n";
  return text;
}

void Scope::clear_log() {
  edit(open_, [](auto&, sim::Journal& journal) { journal.calls.clear(); });
}

std::vector<LiveAllocation> Scope::live_allocations() const {
  return open_ ? control()->live_allocations() : std::vector<LiveAllocation>{};
}

void Scope::fail(std::string_view function, int status, int nth) {
  // The driver goes by the name that users write, without _v2.
  if (function.size() > 3 && function.substr(function.size() - 3, 2) == "_v" && function.back() <= '5')
    function.remove_suffix(3);
  edit(open_, [&](sim::Orders& orders, sim::Journal& journal) {
    if (status != 0 && nth >= 1) return orders.faults.push_back({std::string(function), status, nth});
    journal.problems.push_back("fail(\"" + std::string(function) + "\") needs a status other than 0, and nth from 1");
  });
}

void Scope::limit_memory(std::size_t bytes) {
  if (open_) control()->limit_memory(bytes);
}

void Scope::detect(const std::set<Detect>& what) {
  if (open_) control()->detect(what);
}

void Scope::withhold_heuristics(bool withheld) {
  edit(open_, [&](sim::Orders& orders, auto&) { orders.heuristics_withheld = withheld; });
}

void Scope::set_instruction_budget(std::uint64_t instructions) {
  edit(open_, [&](sim::Orders& orders, auto&) { orders.instruction_budget = instructions; });
}

void Scope::define_kernel(std::string_view name, std::function<void(const HostLaunch&)> body) {
  const auto guarded = [body = std::move(body)](const HostLaunch& launch) -> std::string {
    try {
      body(launch);
      return {};
    } catch (const std::exception& error) {
      return std::string("it threw: ") + error.what();
    } catch (...) {
      return "it threw";
    }
  };
  edit(open_, [&](sim::Orders& orders, auto&) { orders.kernels[std::string(name)] = guarded; });
}

}  // namespace cushim::testing
