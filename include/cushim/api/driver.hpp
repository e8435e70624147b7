// cushim::api::driver(): every function of cuda.h, loaded at first use. No slot is null.
// It only loads the driver: call cuInit, or ask is_available(), before the rest.
#pragma once

#include <cuda.h>

#include "cushim_driver_table.h"  // generated from the header above
