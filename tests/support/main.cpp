// The entry point of every test program. cushim's answers are cached for a process, so a process runs one case.
#define DOCTEST_CONFIG_IMPLEMENT
#define DOCTEST_CONFIG_NO_POSIX_SIGNALS
#include <doctest/doctest.h>

#include <cstdio>
#include <string>

int main(int count, char** values) {  // NOLINT(bugprone-exception-escape)
  if (count == 1) {
    std::fputs("Run it through `meson test`, or tests/support/run_cases.py, which gives each case a process.\n",
               stderr);
    return 2;
  }
  return doctest::Context(count, values).run();
}
