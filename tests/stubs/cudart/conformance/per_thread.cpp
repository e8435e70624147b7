// In this file the null stream is the thread's own.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include <thread>

#include "show.hpp"

SECTION(per_thread_streams) {
  unsigned long long own = 0, named = 0, legacy = 0, other = 0;
  SHOW(cudaStreamGetId(nullptr, &own));
  MUST(cudaStreamGetId(cudaStreamPerThread, &named));
  MUST(cudaStreamGetId(cudaStreamLegacy, &legacy));
  std::thread([&] { MUST(cudaStreamGetId(nullptr, &other)); }).join();
  SHOW(own == named);
  SHOW(own == legacy);
  SHOW(own == other);

  int* values = zeroed(2);
  int amount = 4;
  void* arguments[] = {&values, &amount};
  cudaLaunchConfig_t config = {};
  config.gridDim = 1;
  config.blockDim = 1;
  SHOW(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal));
  SHOW(cudaLaunchKernel(reinterpret_cast<void*>(add), 1, 2, arguments, 0, nullptr));
  SHOW(cudaLaunchKernelExC(&config, reinterpret_cast<void*>(add), arguments));
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  SHOW(cudaStreamEndCapture(nullptr, &graph));
  show_device("before the replay", values, 2);
  MUST(cudaGraphInstantiate(&executable, graph, 0));
  SHOW(cudaGraphLaunch(executable, nullptr));
  show_device("after it", values, 2);
}
