// All that the stand-in for a library that is not simulated does: it tells its version, and names its statuses.
// Programs ask for these as they start, whether or not they go on to use the library.
#include "entry/exports.hpp"

namespace cushim::sim::refusing {
namespace {

int answer(int* result, int value) {
  if (!result) return statuses.invalid_value;
  *result = value;
  return 0;
}

}  // namespace

int answer_version(int* version) { return answer(version, release); }

int answer_version_of_handle(void*, int* version) { return answer_version(version); }

int answer_property(int property, int* value) {
  const int parts[] = {release / 1000, release % 1000 / 100, release % 100};
  if (property < 0 || property >= std::ssize(parts)) return statuses.invalid_value;
  return answer(value, parts[property]);
}

const char* answer_status_name(int status) {
  const char* const name = status_name(status);
  return name ? name : "unknown status";
}

const char* answer_last_error(void*) { return "the simulated GPU does not simulate this library"; }

}  // namespace cushim::sim::refusing
