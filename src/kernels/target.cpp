#include <algorithm>

#include "base/text.hpp"
#include "cushim/compile.hpp"

namespace cushim {
namespace {

struct Architecture {
  int sm;
  Version first_ptx;
};

// From the release notes of the PTX ISA. sm_101 is left out, since PTX 9.0 renamed it.
constexpr Architecture architectures[] = {{50, {4, 0}},  {52, {4, 1}},  {53, {4, 2}},  {60, {5, 0}}, {61, {5, 0}},
                                          {62, {5, 0}},  {70, {6, 0}},  {72, {6, 1}},  {75, {6, 3}}, {80, {7, 0}},
                                          {86, {7, 1}},  {87, {7, 4}},  {89, {7, 8}},  {90, {7, 8}}, {100, {8, 6}},
                                          {103, {8, 8}}, {110, {9, 0}}, {120, {8, 7}}, {121, {8, 8}}};

Version newest_ptx(Version driver) {
  if (driver.major > 13) return {9, 2};
  if (driver.major == 13) return {9, std::min(driver.minor, 2)};
  if (driver.major < 12) return {8, 0};
  if (driver.minor <= 5) return {8, driver.minor};
  return {8, std::min(driver.minor - 1, 8)};  // 12.6 brought no new PTX
}

}  // namespace

PtxTarget ptx_target(int sm, Version driver) {
  Version ptx = newest_ptx(driver);
  if (sm < 75) ptx = std::min(ptx, Version{8, 8});  // CUDA 13 dropped these GPUs
  int target = architectures[0].sm;
  for (const Architecture& known : architectures) {
    if (known.sm <= sm && known.first_ptx <= ptx) target = known.sm;
  }
  return {sm, cat("sm_", target), ptx};
}

std::string PtxTarget::header() const {
  return cat(".version ", to_string(ptx_version), "\n.target ", target, "\n.address_size 64\n");
}

}  // namespace cushim
