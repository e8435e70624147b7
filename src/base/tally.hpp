// What each process of a run tells `cushim simulate`.
//
// It lies in shared memory, which needs no file, no descriptor and no room on a disk, so nothing that a test does to
// its surroundings can lose a problem.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <string_view>

namespace cushim {

/// It holds the name of the shared memory.
inline constexpr const char* tally_variable = "CUSHIM_SIM_TALLY";

/// A line that the first process to have one writes.
class FirstLine {
 public:
  void set_once(std::string_view line) {
    if (!is_set_.exchange(true)) line.copy(text_.data(), text_.size());
  }
  std::string text() const { return {text_.begin(), std::find(text_.begin(), text_.end(), '\0')}; }

 private:
  std::atomic<bool> is_set_ = false;
  std::array<char, 500> text_{};
};

struct Tally {
  std::atomic<int> problems = 0;
  std::atomic<int> held_problems = 0;  ///< that a test has yet to take or print
  FirstLine first_problem;
  std::atomic<bool> gpu_granted = false;
  FirstLine why_no_gpu;  ///< set if a process asked for a GPU in vain

  void add_problem(std::string_view report) {
    first_problem.set_once(report.substr(0, report.find('\n')));
    ++problems;
  }
  bool lacks_gpu() const { return !gpu_granted && !why_no_gpu.text().empty(); }
};

}  // namespace cushim
