// Small jobs with known answers, on current_stream().
#pragma once

#include "cushim/cushim.hpp"

namespace cushim::cli {

Result<void> check_kernel();
Result<void> check_gemm();
Result<void> check_convolution();

}  // namespace cushim::cli
