// What needs no GPU: the cached answer, the PTX interpreter, and growth, on the simulated GPU.
#include <benchmark/benchmark.h>
#include <cuda_runtime_api.h>

#include "cushim/testing.hpp"
#include "measure.hpp"

namespace {

using namespace cushim;
using benchmark::State;
using Floats = std::vector<float>;

void cached_answer(State& state) {
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(is_available());
}

void cached_cudart(State& state) {
  for (int count = 0; [[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(cudaGetDeviceCount(&count));
}

const CudaSource kernels{std::string(matmul_source) + R"(
extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
})"};

constexpr int elements = 1 << 20, side = 256;

template <class... Arguments>
void interpret(State& state, const char* entry, const LaunchConfig& config, const Arguments&... arguments) {
  with_kernel("kernels", entry, kernels, [&](const Kernel& kernel, const Stream& stream) {
    for ([[maybe_unused]] auto _ : state) must(kernel.launch(stream, config, arguments...) && stream.synchronize());
  }).value();
}

Buffer ones(int count) { return Buffer::from(Floats(count, 1)).value(); }

void saxpy_interpreted(State& state) {
  interpret(state, "saxpy", {elements / 256, 256}, elements, 2.0F, ones(elements), ones(elements));
}

void matmul_interpreted(State& state) {
  interpret(state, "matmul", {{side / 16, side / 16}, {16, 16}}, ones(side * side), ones(side * side),
            ones(side * side), side);
}

void saxpy_native(State& state) {
  Floats x(elements, 1), y = x;
  for ([[maybe_unused]] auto _ : state) {
    for (int i = 0; i < elements; ++i) y[i] += 2 * x[i];
    benchmark::DoNotOptimize(y.data());
    benchmark::ClobberMemory();
  }
}

void matmul_native(State& state) {
  Floats a(std::size_t{side} * side, 1), b(a.size(), 2), c(a.size());
  for ([[maybe_unused]] auto _ : state) {
    for (int i = 0; i < side * side; ++i) {
      float sum = 0;
      for (int k = 0; k < side; ++k) sum += a[i / side * side + k] * b[k * side + i % side];
      c[i] = sum;
    }
    benchmark::DoNotOptimize(c.data());
    benchmark::ClobberMemory();
  }
}

void find_among_kernels(State& state) {
  std::vector<std::string> keys;
  const auto find = [](const std::string& key) {
    with_kernel(key, "k", [](const PtxTarget&) { return empty_ptx; }, [](auto&, auto&) {}).value();
  };
  for (int i = 0; i < state.range(0); ++i) find(keys.emplace_back("kernel number " + std::to_string(i)));
  for (std::size_t next = 0; [[maybe_unused]] auto _ : state) find(keys[next++ % keys.size()]);
}

void recycle_among_streams(State& state) {
  const Context device = context().value();
  std::vector<Stream> streams;
  while (std::ssize(streams) < state.range(0)) streams.push_back(device.create_stream().value());
  for ([[maybe_unused]] auto _ : state) must(device.create_stream().has_value());
}

BENCHMARK(cached_answer)->Threads(1)->ThreadPerCpu();
BENCHMARK(cached_cudart)->Threads(1)->ThreadPerCpu();
BENCHMARK(saxpy_interpreted);
BENCHMARK(saxpy_native);
BENCHMARK(matmul_interpreted);
BENCHMARK(matmul_native);
BENCHMARK(find_among_kernels)->Arg(1000)->Arg(10000);
BENCHMARK(recycle_among_streams)->Arg(100)->Arg(1000);

}  // namespace

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  int devices = 0;
  cudaGetDeviceCount(&devices);  // before the simulated driver is there for cudart to find
  if (const auto on = testing::simulate(); !on) {
    std::puts(to_string(on.error()).c_str());
    return 1;
  }
  benchmark::Initialize(&count, arguments);
  benchmark::RunSpecifiedBenchmarks();
}
