// CUDA C++ to PTX or a cubin, through the disk cache and NVRTC.
#pragma once

#include <string>

#include "cushim/compile.hpp"

namespace cushim::detail {

/// What to compile for. It is resolved against NVRTC's own list only on a miss, so that a hit need not load NVRTC.
struct CompileTarget {
  int sm;
  bool cubin_allowed;
  std::string exactly;  ///< such as "compute_90a", in place of the two above
};

Result<CompiledSource> compile(const CudaSource& source, const CompileTarget& target);
/// Whether NVRTC's log, or an error of run_nvrtc() that quotes it, tells of an #include that was not found.
bool reports_missing_header(std::string_view log);
/// Past the cache. NVRTC must be available.
Result<CompiledSource> run_nvrtc(const CudaSource& source, const CompileTarget& target, Version nvrtc,
                                 const std::vector<std::string>& own_headers);

}  // namespace cushim::detail
