// What the host code of CUDA programs commonly does, beside allocating, copying and launching.
// usage: habits [PLUGIN], which is plugin.cu as a shared library. It needs --extended-lambda.
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <thread>
#include <vector>

__global__ void add(int* values, int amount) { atomicAdd(values + threadIdx.x, amount); }

namespace {

int failures = 0;

void expect(const char* name, bool holds) {
  const cudaError_t error = cudaGetLastError();
  if (holds && error == cudaSuccess) return;
  std::printf("%s failed (%s)\n", name, cudaGetErrorName(error));
  ++failures;
}

class Cell {
 public:
  Cell() {
    cudaMalloc(&value_, sizeof(int));
    cudaMemset(value_, 0, sizeof(int));
  }
  Cell(const Cell&) = delete;
  ~Cell() { cudaFree(value_); }

  int* get() const { return value_; }
  int read() const {
    int value = -1;
    cudaMemcpy(&value, value_, sizeof value, cudaMemcpyDeviceToHost);
    return value;
  }

 private:
  int* value_ = nullptr;
};

/// It is made before main(), and freed after cudart has unloaded the program's code.
const Cell global_cell;

bool static_objects() {
  static const Cell local_cell;
  add<<<1, 1>>>(global_cell.get(), 2);
  add<<<1, 1>>>(local_cell.get(), 3);
  return global_cell.read() + local_cell.read() == 5;
}

template <class Function>
__global__ void apply(Function function) {
  function(threadIdx.x);
}

using Unary = int (*)(int);
__device__ int twice(int value) { return 2 * value; }
__device__ Unary address_of_twice = twice;
__global__ void call(Unary function, int* out) { *out = function(21); }

bool device_function_pointer() {
  const Cell cell;
  Unary function = nullptr;
  cudaMemcpyFromSymbol(&function, address_of_twice, sizeof function);
  call<<<1, 1>>>(function, cell.get());
  return cell.read() == 42;
}

bool threads_with_streams() {
  const Cell cell;
  cudaDeviceSynchronize();
  std::vector<std::thread> threads;
  for (int index = 0; index < 6; ++index) {
    threads.emplace_back([&cell] {
      cudaStream_t stream;
      cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
      for (int round = 0; round < 50; ++round)
        add<<<1, 1, 0, round % 2 ? stream : cudaStreamPerThread>>>(cell.get(), 1);
      cudaStreamSynchronize(stream);
      cudaStreamSynchronize(cudaStreamPerThread);
      cudaStreamDestroy(stream);
    });
  }
  for (std::thread& thread : threads) thread.join();
  return cell.read() == 300;
}

bool timing_and_polling() {
  const Cell cell;
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  cudaEventRecord(start);
  add<<<64, 1>>>(cell.get(), 1);
  cudaEventRecord(stop);
  while (cudaEventQuery(stop) == cudaErrorNotReady) continue;
  float milliseconds = 0;
  cudaEventElapsedTime(&milliseconds, start, stop);
  cudaEventDestroy(start);
  cudaEventDestroy(stop);
  return milliseconds > 0 && cell.read() == 64;
}

__global__ void answer(volatile int* mailbox) {
  mailbox[1] = 1;
  __threadfence_system();
  while (mailbox[0] == 0) continue;
  mailbox[2] = mailbox[0] + 1;
}

bool handshake_through_pinned_memory() {
  int* pinned = nullptr;
  cudaHostAlloc(&pinned, 3 * sizeof(int), cudaHostAllocMapped);
  volatile int* mailbox = pinned;
  for (int index = 0; index < 3; ++index) mailbox[index] = 0;
  answer<<<1, 1>>>(mailbox);
  while (mailbox[1] == 0) continue;
  mailbox[0] = 6;
  cudaDeviceSynchronize();
  const bool answered = mailbox[2] == 7;
  cudaFreeHost(pinned);
  return answered;
}

bool callback_without_a_wait() {
  static std::atomic<bool> called{false};
  cudaLaunchHostFunc(nullptr, [](void*) { called = true; }, nullptr);
  while (!called) std::this_thread::yield();
  return true;
}

struct Managed {
  void* operator new(std::size_t size) {
    void* memory = nullptr;
    cudaMallocManaged(&memory, size);
    return memory;
  }
  void operator delete(void* memory) { cudaFree(memory); }
};

struct Node : Managed {
  int value;
  Node* next;
};

__global__ void sum_list(Node& head) {
  for (const Node* node = head.next; node; node = node->next) head.value += node->value;
}

bool managed_list() {
  Node* head = nullptr;
  for (int value = 1; value <= 4; ++value) head = new Node{{}, value, head};
  sum_list<<<1, 1>>>(*head);
  cudaDeviceSynchronize();
  const bool summed = head->value == 10;
  while (head) {
    const Node* first = head;
    head = head->next;
    delete first;
  }
  return summed;
}

struct Table {
  int values[2000];
};

__global__ void look_up(const __grid_constant__ Table table, int* out) {
  extern __shared__ int staged[];
  staged[15000 + threadIdx.x] = table.values[1999 - threadIdx.x];
  __syncthreads();
  atomicAdd(out, staged[15000 + (threadIdx.x ^ 1)]);
}

bool large_parameters_and_shared_memory() {
  const Cell cell;
  Table table = {};
  table.values[1998] = 8;
  table.values[1999] = 9;
  cudaFuncSetAttribute(look_up, cudaFuncAttributeMaxDynamicSharedMemorySize, 64000);
  look_up<<<1, 2, 64000>>>(table, cell.get());
  return cell.read() == 17;
}

bool graph_that_is_captured_anew() {
  const Cell cell;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaGraphExec_t executable = nullptr;
  for (int amount = 1; amount <= 3; ++amount) {
    cudaGraph_t graph;
    int* scratch = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
    cudaMallocAsync(&scratch, sizeof(int), stream);
    cudaMemcpyAsync(scratch, cell.get(), sizeof(int), cudaMemcpyDefault, stream);
    add<<<1, 1, 0, stream>>>(scratch, amount);
    cudaMemcpyAsync(cell.get(), scratch, sizeof(int), cudaMemcpyDefault, stream);
    cudaFreeAsync(scratch, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphExecUpdateResultInfo why;
    if (!executable || cudaGraphExecUpdate(executable, graph, &why) != cudaSuccess) {
      if (executable) cudaGraphExecDestroy(executable);
      cudaGetLastError();
      cudaGraphInstantiate(&executable, graph, nullptr, nullptr, 0);
    }
    cudaGraphDestroy(graph);
    cudaGraphLaunch(executable, stream);
  }
  cudaGraphExecDestroy(executable);
  cudaStreamDestroy(stream);
  return cell.read() == 6;
}

__global__ void count_to_five(cudaGraphConditionalHandle again, int* count) {
  *count += 1;
  cudaGraphSetConditional(again, *count < 5);
}

bool graph_with_a_loop() {
  const Cell cell;
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault);
  cudaGraphNode_t node;
#if CUDART_VERSION >= 13000
  if (cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop) != cudaSuccess) return false;
#else
  if (cudaGraphAddNode(&node, graph, nullptr, 0, &loop) != cudaSuccess) return false;
#endif
  cudaGraph_t body = loop.conditional.phGraph_out[0];
  cudaStreamBeginCaptureToGraph(cudaStreamPerThread, body, nullptr, nullptr, 0, cudaStreamCaptureModeRelaxed);
  count_to_five<<<1, 1, 0, cudaStreamPerThread>>>(loop.conditional.handle, cell.get());
  cudaStreamEndCapture(cudaStreamPerThread, &body);
  cudaGraphExec_t executable;
  cudaGraphInstantiate(&executable, graph, 0);
  cudaGraphLaunch(executable, nullptr);
  const int count = cell.read();
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  return count == 5;
}

bool forked_child_is_refused() {
  const pid_t child = fork();
  void* memory = nullptr;
  if (child == 0) _exit(cudaMalloc(&memory, 4));
  int status = 0;
  waitpid(child, &status, 0);
  return WEXITSTATUS(status) == cudaErrorInitializationError;
}

/// Its kernel may still be queued when it is unloaded.
bool plugin_loaded_twice(const char* path) {
  const Cell cell;
  for (int round = 0; round < 2; ++round) {
    void* plugin = dlopen(path, RTLD_NOW);
    if (!plugin) return false;
    reinterpret_cast<void (*)(int*)>(dlsym(plugin, "add_seven"))(cell.get());
    dlclose(plugin);
  }
  return cell.read() == 14;
}

__managed__ int managed_total = 1;
__global__ void add_to_total() { atomicAdd(&managed_total, 1); }

bool managed_variable() {
  managed_total += 10;
  add_to_total<<<2, 3>>>();
  cudaDeviceSynchronize();
  return managed_total == 17;
}

}  // namespace

bool extended_lambda() {
  const Cell cell;
  int* out = cell.get();
  const int step = 3;
  apply<<<1, 4>>>([=] __device__(int index) { atomicAdd(out, step * index); });
  return cell.read() == 18;
}

#define EXPECT(call) expect(#call, call)

int main(int count, char** arguments) {
  EXPECT(static_objects());
  EXPECT(extended_lambda());
  EXPECT(device_function_pointer());
  EXPECT(threads_with_streams());
  EXPECT(timing_and_polling());
  EXPECT(handshake_through_pinned_memory());
  EXPECT(callback_without_a_wait());
  EXPECT(managed_list());
  EXPECT(managed_variable());
  EXPECT(large_parameters_and_shared_memory());
  EXPECT(graph_that_is_captured_anew());
  EXPECT(graph_with_a_loop());
  EXPECT(forked_child_is_refused());
  if (count > 1) EXPECT(plugin_loaded_twice(arguments[1]));
  add<<<1, 1>>>(global_cell.get(), 1);  // nothing waits for it
  std::printf("%d habits failed\n", failures);
  return failures;
}
