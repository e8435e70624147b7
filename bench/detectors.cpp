// What the detectors cost, in time and in memory: detectors WORKLOAD SCALE LAUNCHES all|none
#include <string>
#include <vector>

#include "cushim/api/driver.hpp"
#include "cushim/testing.hpp"
#include "measure.hpp"

namespace {

using namespace cushim;  // NOLINT

const CudaSource kernels{std::string(matmul_source) + R"(
#include <cooperative_groups.h>
extern "C" __global__ void last_block(const float* values, float* sums, unsigned* count, int) {
  __shared__ bool is_last;
  float sum = values[blockIdx.x * 256 + threadIdx.x];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  if (threadIdx.x % 32 == 0) sums[blockIdx.x * 8 + threadIdx.x / 32] = sum;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(count, gridDim.x - 1) == gridDim.x - 1;
  __syncthreads();
  for (int i = threadIdx.x; is_last && i < gridDim.x * 8; i += 256) atomicAdd(sums + gridDim.x * 8, sums[i]);
}
extern "C" __global__ void cooperative(float* values, float*, float*, int) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  const unsigned own = grid.thread_rank();
  // Each round leaves a sixteenth, so five are enough for any grid that a GPU has room for.
  unsigned left = grid.size();
  for (int round = 0; round < 5; ++round) {
    const unsigned kept = (left + 15) / 16;
    for (unsigned other = own + kept; own < kept && other < left; other += kept) values[own] += values[other];
    left = kept;
    grid.sync();
  }
})"};

void launch_cooperatively(const Kernel& kernel, const Stream& stream, unsigned blocks, const Buffer& values) {
  CUdeviceptr address = values.native();
  int unused = 0;
  void* arguments[] = {&address, &address, &address, &unused};
  const ContextGuard bound = stream.context().bind().value();
  must(api::driver().cuLaunchCooperativeKernel(kernel.native(), blocks, 1, 1, 256, 1, 1, 0, stream.native(),
                                               arguments) == CUDA_SUCCESS);
}

/// The matmul has `scale` rows of 256, and a reduction `scale` blocks.
void measure(const std::string& name, std::size_t scale, int launches, bool detect) {
  testing::Scope gpu;
  if (!detect) gpu.detect({});
  const Stream stream = current_stream().value();
  const Kernel kernel =
      Kernel::load(stream.context(), compile_to_ptx(kernels, "compute_80").value().image, name).value();
  const bool is_matmul = name == "matmul";
  const LaunchConfig config = is_matmul ? LaunchConfig{{16, scale / 16}, {16, 16}} : LaunchConfig{scale, 256};

  std::size_t touched = 0;  // the bytes that the kernel reads or writes
  const double memory = peak_memory();
  std::vector<Buffer> buffers;
  for (const std::size_t floats :
       {scale * 256, is_matmul ? std::size_t{256} * 256 : scale * 8 + 1, is_matmul ? scale * 256 : 1}) {
    buffers.push_back(Buffer::allocate(floats * sizeof(float)).value());
    buffers.back().zero().value();
    touched += floats * sizeof(float);
  }
  print_cpu_time([&] {
    for (int i = 0; i < launches; ++i) {
      if (name == "cooperative") {
        launch_cooperatively(kernel, stream, static_cast<unsigned>(scale), buffers[0]);
      } else {
        kernel.launch(stream, config, buffers[0], buffers[1], buffers[2], 256).value();
      }
    }
    stream.synchronize().value();
  });
  std::printf("memory %.0f\ntouched %zu\n", peak_memory() - memory, touched);
}

}  // namespace

int main(int count, char** arguments) {
  must(count == 5);
  const bool detect = std::string(arguments[4]) == "all";
  measure(arguments[1], std::stoul(arguments[2]), std::stoi(arguments[3]), detect);
}
