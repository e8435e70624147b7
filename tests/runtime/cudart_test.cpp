// cushim and the drop-in beside static cudart. The simulated GPU cannot run cudart.
#include <cuda_runtime_api.h>

#include "support/gpu.hpp"

/// In chevrons.cu.
void double_with_chevrons(float* values, int count);

TEST_CASE_FIXTURE(Gpu, "memory from cudart is used by a cushim kernel, a <<<>>> kernel and the drop-in") {
  float* values = nullptr;
  Floats host{1, 2};
  MUST(cudaMalloc(reinterpret_cast<void**>(&values), 8));
  MUST(cudaMemcpy(values, host.data(), 8, cudaMemcpyHostToDevice));
  REQUIRE_OK(with_kernel("add", "add", build_add, [&](const Kernel& kernel, const Stream& stream) {
    return kernel.launch(stream, {2, 1}, values, 10.0F);
  }));
  double_with_chevrons(values, 2);
  MUST(cuMemcpyDtoH(host.data(), reinterpret_cast<CUdeviceptr>(values), 8));
  CHECK(host == Floats{22, 24});
  MUST(cudaFree(values));
}
