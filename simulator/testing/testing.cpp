#include "cushim/testing.hpp"

#include "base/exceptions.hpp"
#include "common/control.hpp"
#include "loader/simulation.hpp"

#include <cstdio>
#include <cstdlib>

namespace cushim::testing {
namespace {

sim::Control* control() { return static_cast<sim::Control*>(detail::simulation_control()); }

/// Does nothing for a scope that is not open, which has its own problem to report.
void edit_overrides(bool open, const std::function<void(sim::Overrides&)>& edit) {
  if (open) control()->edit_overrides(edit);
}

/// The driver goes by the name that users write.
std::string without_revision(std::string_view function) {
  for (const std::string_view revision : {"_v2", "_v3", "_v4", "_v5"}) {
    if (function.ends_with(revision)) function.remove_suffix(revision.size());
  }
  return std::string(function);
}

/// For a scope that could not open, and so has checked nothing.
void fail_without_the_driver(const std::string& problem) {
  std::fprintf(stderr, "[cushim] simulated GPU: %s\n", problem.c_str());
  const char* error_exit_code = std::getenv("CUSHIM_SIM_ERROR_EXITCODE");
  if (error_exit_code && std::string_view(error_exit_code) == "0") return;
  std::atexit([] {
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  });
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
    const auto destination = report_ ? sim::ProblemsGoTo::reporter : sim::ProblemsGoTo::standard_error;
    const std::vector<std::string> problems = open_ ? control()->end_scope(destination) : std::move(own_problems_);
    for (const std::string& problem : problems) {
      if (report_) {
        report_(problem);
      } else {
        fail_without_the_driver(problem);
      }
    }
  });
}

std::vector<std::string> Scope::finish() {
  return std::exchange(open_, false) ? control()->end_scope(sim::ProblemsGoTo::test) : std::exchange(own_problems_, {});
}

std::vector<std::string> Scope::take_problems() {
  return open_ ? control()->take_problems() : std::exchange(own_problems_, {});
}

std::vector<Call> Scope::calls() const { return open_ ? control()->calls() : std::vector<Call>{}; }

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
  if (open_) control()->clear_log();
}

std::vector<LiveAllocation> Scope::live_allocations() const {
  return open_ ? control()->live_allocations() : std::vector<LiveAllocation>{};
}

void Scope::fail(std::string_view function, int status, int nth) {
  const std::string name = without_revision(function);
  if (status != 0 && nth >= 1) {
    edit_overrides(open_, [&](sim::Overrides& overrides) { overrides.failures.push_back({name, status, nth}); });
  } else if (open_) {
    control()->report_mistake("fail(\"" + name + "\") needs a status other than 0, and nth from 1");
  }
}

void Scope::limit_memory(std::size_t bytes) {
  if (open_) control()->limit_memory(bytes);
}

void Scope::detect(const std::set<Detect>& what) {
  if (open_) control()->detect(what);
}

void Scope::withhold_heuristics(bool withheld) {
  edit_overrides(open_, [&](sim::Overrides& overrides) { overrides.heuristics_withheld = withheld; });
}

void Scope::set_instruction_budget(std::uint64_t instructions) {
  edit_overrides(open_, [&](sim::Overrides& overrides) { overrides.instruction_budget = instructions; });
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
  edit_overrides(open_, [&](sim::Overrides& overrides) { overrides.kernels[std::string(name)] = guarded; });
}

}  // namespace cushim::testing
