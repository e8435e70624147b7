// What every test may use. Each case runs alone, in an empty working directory.
#pragma once

#include <doctest/doctest.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <ostream>
#include <string>
#include <thread>
#include <vector>

#include "base/text.hpp"
#include "cushim/cushim.hpp"
#include "platform/binary.hpp"
#include "platform/console.hpp"
#include "platform/files.hpp"
#include "platform/library.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"

namespace fs = std::filesystem;
using namespace cushim;  // NOLINT
using namespace std::chrono_literals;

template <class T>
struct doctest::StringMaker<std::vector<T>> {
  static String convert(const std::vector<T>& values) {
    String text = "{";
    for (std::size_t i = 0; i < values.size() && i < 40; ++i) text += toString(values[i]) + " ";
    return text + "}";
  }
};

inline void announce(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

[[noreturn]] inline void skip(const std::string& why) {
  announce(why);
  std::_Exit(77);
}

inline void skip_on_windows(const char* why) {
  if (platform::is_windows) skip(why);
}

/// The case must print a line that holds `text`, and no other.
inline void expect_output(const std::string& text) { announce("#expect " + text); }
inline void allow_output() { announce("#may print"); }

inline void set_env(const char* name, const std::optional<std::string>& value) {
  platform::set_environment(name, value);
}

/// A path that the build passes to the tests.
inline std::string built(const char* variable) {
  const auto path = platform::environment(variable);
  if (!path) skip(cat("this build has no ", variable));
  return platform::absolute(*path);
}

inline fs::path as_path(const std::string& utf8) { return std::u8string(utf8.begin(), utf8.end()); }
inline std::string here(const std::string& name) { return platform::absolute(name); }
inline std::string read_bytes(const std::string& path) { return platform::read_file(path, 1 << 30).value(); }

inline void write_bytes(const std::string& path, const std::string& bytes) {
  fs::create_directories(as_path(platform::parent(here(path))));
  std::ofstream(as_path(path), std::ios::binary) << bytes;
}

/// The reason's name, or "ok".
template <class T>
std::string outcome(const Result<T>& result) {
  return std::string(result ? "ok" : to_string(result.error().reason()));
}

/// All of the error's text, or "ok".
template <class T>
std::string explanation(const Result<T>& result) {
  return result ? "ok" : to_string(result.error());
}

#define CHECK_HAS(text, part)                                              \
  do {                                                                     \
    const std::string& whole_text = (text);                                \
    CHECK_MESSAGE(contains(whole_text, part), "the text is ", whole_text); \
  } while (false)
#define REQUIRE_OK(...) REQUIRE(explanation(__VA_ARGS__) == "ok")

/// Starts them together, and gives each its number.
template <class Body>
void on_threads(int count, const Body& body) {
  std::atomic<int> ready = 0;
  std::vector<std::thread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      for (++ready; ready < count;) std::this_thread::yield();
      body(i);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

inline void wait_for(const std::atomic<bool>& flag) {
  while (!flag) std::this_thread::sleep_for(1ms);
}

#if defined(__SANITIZE_THREAD__)
inline constexpr bool under_tsan = true;
#else
inline constexpr bool under_tsan = false;
#endif

#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool under_sanitizer = true;
#else
inline constexpr bool under_sanitizer = under_tsan;
#endif
