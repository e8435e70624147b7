// cushim::api::nvrtc(): every function of nvrtc.h, loaded at first use. No slot is null.
// From NVRTC 12.9 on, pass --no-cache: without it a compile loads and starts a driver, past all of cushim's checks.
#pragma once

#include <cuda.h>  // for CUDA_VERSION: nvrtc.h has no version of its own
#include <nvrtc.h>

#include "cushim_nvrtc_table.h"  // generated from the header above
