// Uses all that nvcc's start-up code registers. Its first argument names what to do, and its second a plug-in.
#include <cublas_v2.h>
#include <dlfcn.h>

#include <cstdio>
#include <string>

#include "cushim/cushim.h"

__device__ int triple(int value);  // in unit.cu

__constant__ int factor;
__device__ int launches;
__managed__ int shared_total = 7;

template <class T>
__global__ void fill(T* values) {
  values[threadIdx.x] = static_cast<T>(triple(factor * static_cast<int>(threadIdx.x)));
  if (threadIdx.x == 0) ++launches;
  atomicAdd(&shared_total, 1);
}

namespace {

void explain(cudaError_t status) {
  char* message = cushim_message(CUSHIM_CUDART);
  std::printf("%s (%s): %s\n", cudaGetErrorName(status), cudaGetErrorString(status), message);
  cushim_free(message);
}

void compute() {
  int count = -1;
  if (const cudaError_t status = cudaGetDeviceCount(&count)) {
    std::printf("%d devices: ", count);
    return explain(status);
  }
  const int two = 2;
  float* values = nullptr;
  cudaMalloc(&values, 4 * sizeof(float));
  cudaMemcpyToSymbol(factor, &two, sizeof two);
  fill<<<1, 4>>>(values);
  float host[4] = {};
  int seen = 0;
  cudaMemcpy(host, values, sizeof host, cudaMemcpyDeviceToHost);
  cudaMemcpyFromSymbol(&seen, launches, sizeof seen);
  cudaFree(values);
  std::printf("%g after %d launch, total %d: %s\n", host[3], seen, shared_total, cudaGetErrorName(cudaGetLastError()));
}

void call_without_checking() {
  fill<<<1, 4>>>(static_cast<float*>(nullptr));
  shared_total = 3;
  const cudaError_t peeked = cudaPeekAtLastError();
  const cudaError_t taken = cudaGetLastError();
  const cudaError_t left = cudaGetLastError();
  std::printf("%d %d %d, total %d\n", peeked, taken, left, shared_total);
}

void capture_on_own_stream() {
  cudaGraph_t graph = nullptr;
  std::size_t nodes = 0;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  fill<<<1, 4>>>(static_cast<float*>(nullptr));
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  cudaGraphGetNodes(graph, nullptr, &nodes);
  cudaGraphDestroy(graph);
  std::printf("captured %zu\n", nodes);
}

/// The first round comes before cudart is loaded, and the others after.
void reload(const char* path) {
  for (int round = 1; round <= 3; ++round) {
    void* plugin = dlopen(path, RTLD_NOW);
    const auto square = reinterpret_cast<int (*)(int)>(dlsym(plugin, "square_on_gpu"));
    std::printf("%d ", square(round + 1));
    dlclose(plugin);
    if (dlopen(path, RTLD_NOW | RTLD_NOLOAD)) std::printf("(still loaded) ");
  }
  compute();
}

void list_mapped_libraries() {
  std::FILE* maps = std::fopen("/proc/self/maps", "r");
  for (char line[4096]; std::fgets(line, sizeof line, maps);) std::fputs(line, stdout);
  std::fclose(maps);
}

}  // namespace

int main(int count, char** arguments) {
  const std::string task = count > 1 ? arguments[1] : "";
  if (task == "without cuBLAS") cushim_allow_missing(CUSHIM_BLAS);
  if (task == "compute" || task == "without cuBLAS") compute();
  if (task == "unchecked") call_without_checking();
  if (task == "capture") capture_on_own_stream();
  if (task == "reload") reload(arguments[2]);
  if (task == "idle") list_mapped_libraries();
  if (task == "link cuBLAS") return cublasDestroy(nullptr);
}
