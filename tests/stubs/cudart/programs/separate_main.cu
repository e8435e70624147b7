// Built with -rdc=true and --default-stream=per-thread. Only a thread's own default stream can be captured.
#include <cstdio>

extern __device__ int calls;
__device__ int scale(int value);

__managed__ int results[3];

__global__ void apply(int first) { results[threadIdx.x] = scale(first + threadIdx.x); }

int main() {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  size_t nodes = 0;
  int count = 0;
  cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal);
  apply<<<1, 3>>>(7);
  cudaStreamEndCapture(nullptr, &graph);
  cudaGraphGetNodes(graph, nullptr, &nodes);
  cudaGraphInstantiate(&executable, graph, 0);
  cudaGraphLaunch(executable, nullptr);
  cudaMemcpyFromSymbol(&count, calls, sizeof count);
  std::printf("captured %zu, then %d %d %d after %d calls\n", nodes, results[0], results[1], results[2], count);
  return cudaGetLastError();
}
