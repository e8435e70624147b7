// Runs the whole corpus on whichever GPU there is, for compare.py: run_corpus FOLDER mistakes|twins
#include <cstdio>
#include <thread>

#include "simulator/detect/corpus.hpp"

int main(int count, char** arguments) try {
  if (count != 3) return 2;
  const bool correct = std::string(arguments[2]) == "twins";
  const auto run_all = [&](const std::string& group, const std::vector<corpus::Case>& cases) {
    for (const corpus::Case& each : cases) {
      std::printf("case %s %s\n", group.c_str(), each.name.c_str());
      std::fflush(stdout);
      each.run(correct);
      // compute-sanitizer prints from another process.
      std::this_thread::sleep_for(std::chrono::milliseconds(40));
    }
  };
  for (const char* file : corpus::kernel_files) run_all(file, corpus::kernel_cases(arguments[1], file));
  run_all("host", corpus::host_cases());
  run_all("dependent", corpus::dependent_launch_cases());
  std::puts("done");
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
