// What the loader has found out about one library.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cushim/report.hpp"
#include "loader/search/search.hpp"
#include "platform/library.hpp"

namespace cushim::loader {

struct Verdict : LibraryReport {
  platform::LibraryHandle handle = nullptr;
  Origin origin = {Step::setting, ""};  ///< of the file in `info`
  bool transient = false;               ///< a failure that may pass, and so is not cached
  std::vector<std::string> missing_parts;
  std::vector<std::string> warnings;
  std::vector<DeviceInfo> devices;  ///< of a started driver

  static Verdict refusal(const Error& why) {
    Verdict verdict;
    verdict.error = why;
    return verdict;
  }
};

/// Never null. A cached one lives as long as the process.
using VerdictPtr = std::shared_ptr<const Verdict>;

// make_shared would bring a comparison of type_info, which no setting keeps a plug-in from exporting.
inline VerdictPtr shared(Verdict verdict) { return VerdictPtr(new Verdict(std::move(verdict))); }

}  // namespace cushim::loader
