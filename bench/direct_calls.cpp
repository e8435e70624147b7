// Linked with -lcuda.
#include <cuda.h>

extern "C" void get_current_directly(int times) {
  for (CUcontext current = nullptr; times > 0; --times) cuCtxGetCurrent(&current);
}
