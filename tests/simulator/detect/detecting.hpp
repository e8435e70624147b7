#pragma once

#include "cushim/testing.hpp"
#include "simulator/detect/rig.hpp"
#include "support/harness.hpp"

using Problems = std::vector<std::string>;

inline void need_compiler() {
  REQUIRE_OK(testing::simulate());
  if (const auto found = availability(Library::nvrtc); !found) skip(found.error().message());
}

inline std::string corpus_folder() { return built("TESTS") + "/simulator/detect/corpus"; }

/// What the detectors say of `body`, in a scope of its own.
inline Problems problems_of(const std::function<void()>& body,
                            const std::set<testing::Detect>& detect = {testing::Detect::races,
                                                                       testing::Detect::uninitialized}) {
  testing::Scope scope;
  scope.detect(detect);
  body();
  return scope.finish();
}

inline std::string all_of(const Problems& problems) {
  std::string text;
  for (const std::string& problem : problems) text += problem + "\n";
  return text;
}
