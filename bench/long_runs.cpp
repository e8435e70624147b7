// What a long run costs on the simulated GPU: long_runs WORKLOAD ROUNDS
#include <algorithm>
#include <string>
#include <thread>

#include "cushim/api/driver.hpp"
#include "cushim/testing.hpp"
#include "measure.hpp"

namespace {

using namespace cushim;  // NOLINT

constexpr int rounds_between_waits = 1000;

void use_a_new_stream(const api::DriverTable& cu, CUdeviceptr word) {
  CUstream stream = nullptr;
  must(cu.cuStreamCreate(&stream, CU_STREAM_DEFAULT) == CUDA_SUCCESS);
  must(cu.cuMemsetD32Async(word, 1, 1, stream) == CUDA_SUCCESS);
  must(cu.cuStreamDestroy(stream) == CUDA_SUCCESS);
}

/// The host waits now and then, as a server does between requests.
void serve_a_request(const api::DriverTable& cu, CUdeviceptr words, int round) {
  use_a_new_stream(cu, words + round % rounds_between_waits * sizeof(int));
  if ((round + 1) % rounds_between_waits == 0) must(cu.cuCtxSynchronize() == CUDA_SUCCESS);
}

void use_a_new_thread(const api::DriverTable& cu, CUdeviceptr word) {
  std::thread([&] {
    const ContextGuard bound = context().value().bind().value();
    must(cu.cuMemsetD32Async(word, 1, 1, CU_STREAM_PER_THREAD) == CUDA_SUCCESS);
    must(cu.cuStreamSynchronize(CU_STREAM_PER_THREAD) == CUDA_SUCCESS);
  }).join();
}

void allocate_and_free(const api::DriverTable& cu) {
  CUdeviceptr memory = 0;
  must(cu.cuMemAlloc(&memory, std::size_t{40} << 30) == CUDA_SUCCESS);
  must(cu.cuMemFree(memory) == CUDA_SUCCESS);
}

}  // namespace

int main(int count, char** arguments) {
  must(count == 3);
  const std::string workload = arguments[1];
  const int rounds = std::stoi(arguments[2]);
  testing::simulate().value();
  const ContextGuard bound = context().value().bind().value();
  const Buffer words = Buffer::allocate(std::max(rounds, rounds_between_waits) * sizeof(int)).value();
  const api::DriverTable& cu = api::driver();

  print_cpu_time([&] {
    for (int round = 0; round < rounds; ++round) {
      if (workload == "streams") serve_a_request(cu, words.native(), round);
      if (workload == "abandoned_streams") use_a_new_stream(cu, words.native() + round * sizeof(int));
      if (workload == "threads") use_a_new_thread(cu, words.native());
      if (workload == "host_functions") must(cu.cuLaunchHostFunc(nullptr, [](void*) {}, nullptr) == CUDA_SUCCESS);
      if (workload == "allocations") allocate_and_free(cu);
    }
    must(cu.cuCtxSynchronize() == CUDA_SUCCESS);
  });
  std::printf("memory %.0f\n", peak_memory());
}
