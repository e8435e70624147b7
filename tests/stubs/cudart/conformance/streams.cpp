#include "show.hpp"

SECTION(streams) {
  cudaStream_t stream;
  unsigned flags = 0;
  int least = 0, greatest = 0, priority = 0;
  SHOW(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  SHOW(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, greatest - 10));
  SHOW(cudaStreamGetFlags(stream, &flags));
  SHOW(flags);
  SHOW(cudaStreamGetPriority(stream, &priority));
  SHOW(priority == greatest);
  unsigned long long id = 0, other_id = 0;
  SHOW(cudaStreamGetId(stream, &id));
  SHOW(cudaStreamGetId(cudaStreamPerThread, &other_id));
  SHOW(id != other_id);
  SHOW(cudaStreamQuery(stream));
  SHOW(cudaStreamDestroy(stream));
  SHOW(cudaStreamDestroy(nullptr));
  SHOW(cudaStreamCreateWithFlags(&stream, 77));
  SHOW(cudaStreamCreate(nullptr));
}

SECTION(host_functions) {
  static cudaStream_t stream;
  static cudaError_t inside = cudaSuccess;
  static int order = 0;
  MUST(cudaStreamCreate(&stream));
  const cudaHostFn_t first = [](void*) {
    order = order * 10 + 1;
    void* pointer = nullptr;
    inside = cudaMalloc(&pointer, 4);
  };
  const cudaStreamCallback_t second = [](cudaStream_t own, cudaError_t status, void* data) {
    order = order * 10 + (own == stream && status == cudaSuccess && data == &order ? 2 : 9);
  };
  SHOW(cudaLaunchHostFunc(stream, first, nullptr));
  SHOW(cudaStreamAddCallback(stream, second, &order, 0));
  SHOW(cudaStreamAddCallback(stream, second, &order, 1));
  SHOW(cudaStreamSynchronize(stream));
  SHOW(order);
  SHOW(inside);
}

SECTION(events) {
  cudaEvent_t start, end, untimed;
  float milliseconds = -1;
  SHOW(cudaEventCreate(&start));
  SHOW(cudaEventCreateWithFlags(&end, cudaEventBlockingSync));
  SHOW(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  SHOW(cudaEventQuery(start));
  SHOW(cudaEventElapsedTime(&milliseconds, start, end));
  SHOW(cudaGetLastError());
  SHOW(cudaEventRecord(start));
  SHOW(cudaEventRecord(untimed));
  SHOW(cudaEventRecord(end));
  SHOW(cudaStreamWaitEvent(cudaStreamPerThread, end));
  while (cudaEventQuery(end) == cudaErrorNotReady) {
  }
  SHOW(cudaGetLastError());
  SHOW(cudaEventSynchronize(end));
  SHOW(cudaEventElapsedTime(&milliseconds, start, end));
  SHOW(milliseconds >= 0);
  SHOW(cudaEventElapsedTime(&milliseconds, start, untimed));
  SHOW(cudaEventDestroy(start));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaEventCreateWithFlags(&start, 0x100));
}
