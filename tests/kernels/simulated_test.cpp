// CUDA C++ on a simulated GPU, where a real one would need a cubin.
#include "support/scope.hpp"

namespace {

void check_that_it_runs(const std::vector<std::string>& options) {
  need(Library::nvrtc);
  const CudaSource source{"extern \"C\" __global__ void negate(int* x) { x[threadIdx.x] *= -1; }", options};
  const Buffer values = Buffer::from(Ints{1, 2}).value();
  REQUIRE_OK(with_kernel("negate", "negate", source, [&](const Kernel& kernel, const Stream& stream) {
    return kernel.launch(stream, {1, 2}, values);
  }));
  CHECK(values.to_vector<int>().value() == Ints{-1, -2});
}

}  // namespace

TEST_CASE("CUDA C++ runs on a simulated driver that is older than NVRTC") {
  const Simulated host({.driver = Version{12, 0}});
  check_that_it_runs({});
}

TEST_CASE_FIXTURE(Simulated, "CUDA C++ that asks for a cubin runs on the simulated GPU") {
  check_that_it_runs({"-arch=sm_90"});
}
