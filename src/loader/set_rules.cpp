// What the rules of the toolkit's libraries share.
#include "loader/catalogue.hpp"
#include "loader/rules.hpp"
#include "platform/text.hpp"

namespace cushim::loader {

Result<void> check_cuda_major(Library library, const Candidate& file, int major, const Host& host) {
  constexpr int oldest_sm_of_13 = 75;
  if (file.binary.simulated) return {};  // a stand-in suits whichever driver is simulated
  const std::string subject = cat(file.path, " is for CUDA ", major);
  if (host.driver.major != 0 && major > host.driver.major) {
    return Error(
        Reason::version_mismatch, library, cat(subject, ", but the driver supports ", to_string(host.driver)),
        cat("install the CUDA ", host.driver.major, " build of ", entry(library).title, ", or upgrade the driver"));
  }
  if (major >= 13 && host.highest_sm != 0 && host.highest_sm < oldest_sm_of_13) {
    return Error(Reason::unsupported_device, library,
                 cat(subject, ", which needs sm_", oldest_sm_of_13, " or later, but the GPU is sm_", host.highest_sm),
                 cat("install the CUDA 12 build of ", entry(library).title));
  }
  return {};
}

Error mixed_set(Library library, const Candidate& a, Version a_version, const Candidate& b, Version b_version) {
  return {Reason::version_mismatch, library,
          cat(a.path, " is version ", to_string(a_version), ", but ", b.path, " is ", to_string(b_version)),
          cat("keep all the files of one release of ", entry(library).title, " in one folder")};
}

Result<void> check_file_versions(Library library, const Candidate& a, const Candidate& b) {
  const std::optional<Version> first = a.file_version(), second = b.file_version();
  if (first && second && first != second) return mixed_set(library, a, *first, b, *second);
  return {};
}

}  // namespace cushim::loader
