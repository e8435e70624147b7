// cushim::api::blas(): every function of cublas_v2.h, loaded at first use. No slot is null.
#pragma once

#include <cublas_v2.h>

#include "cushim_blas_table.h"  // generated from the header above
