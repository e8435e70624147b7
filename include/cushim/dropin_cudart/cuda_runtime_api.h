/* Private: stands in front of NVIDIA's header, to tell the drop-in which cudart the program needs. */
#pragma GCC system_header
#include_next <cuda_runtime_api.h>

#include "cushim_cudart_version.h"
