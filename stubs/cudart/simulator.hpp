// How cudart's stand-in tells the simulated driver who is calling, so that tests and reports go by cudart's names.
// None of this does any work of cudart's, and on a real driver it does nothing.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cushim::sim::cudart {

/// While it lives, the problems of this thread are reported under the name of a function of cudart.
class NamedCall {
 public:
  explicit NamedCall(const char* name) noexcept;
  NamedCall(const NamedCall&) = delete;
  NamedCall& operator=(const NamedCall&) = delete;
  ~NamedCall();

  /// Not 0 if the call is to fail with that status: a test asked for it, or a host function made the call.
  int refusal() const { return refusal_; }

 private:
  const char* outer_ = nullptr;
  int refusal_ = 0;
};

/// While it lives, what this thread makes is cudart's own: a test's scope neither logs it nor counts it as a leak.
class OwnResources {
 public:
  OwnResources() noexcept;
  OwnResources(const OwnResources&) = delete;
  OwnResources& operator=(const OwnResources&) = delete;
  ~OwnResources();
};

/// A number that changes when a test's scope begins or ends.
std::uint64_t current_scope() noexcept;

/// Reports that the call in progress is not simulated, so that it shows even where the caller drops the status.
void report(std::string_view problem) noexcept;

/// Says why the program gets no GPU, so that a run in which every test skips itself is not green.
void note_gpu_denied(const std::string& why) noexcept;

}  // namespace cushim::sim::cudart
