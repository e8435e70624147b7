// Prints the driver's reason. It is linked with -static.
#include <cstdio>

#include "cushim/cushim.h"

int main() {
  return std::fputs(cushim_is_available(CUSHIM_DRIVER) ? "available" : cushim_reason(CUSHIM_DRIVER), stdout) < 0;
}
