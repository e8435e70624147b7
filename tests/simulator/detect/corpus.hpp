// Mistakes, each beside its correct twin. They run on a real GPU too, where compute-sanitizer can be asked about them.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace corpus {

struct Case {
  std::string name;
  std::function<void(bool correct)> run;
  std::vector<std::string> reported;  ///< the mistake's reports must hold each of these
};

inline constexpr const char* kernel_files[] = {"shared.cu",   "global.cu",       "flags.cu",        "values.cu",
                                               "lowering.cu", "asynchronous.cu", "uninitialized.cu"};

/// The kernels of one file of `folder`.
std::vector<Case> kernel_cases(const std::string& folder, const std::string& file);
/// Mistakes of the host, with streams, events, graphs and libraries.
std::vector<Case> host_cases();
/// Those that show only in which pages of pinned or managed memory the host has touched.
std::vector<Case> host_memory_cases();
std::vector<Case> dependent_launch_cases();

}  // namespace corpus
