// cushim::api::blas_lt(): every function of cublasLt.h, loaded at first use. No slot is null.
#pragma once

#include <cublasLt.h>

#include "cushim_blas_lt_table.h"  // generated from the header above
