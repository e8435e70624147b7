// The linker takes this file only if none of the program's has given its version.
#include <cuda_runtime_api.h>

#include "tables/dropin/cudart.hpp"

int cushim_program_cudart_version = CUDART_VERSION;
