// Each kernel of the corpus is compiled twice: with its mistake, and as its correct twin.
// The report must name every line that is marked "reported".
constexpr bool correct = CORRECT;

// `data` holds 4096 zeros, and `fresh` is as large but was never written. The runner reads the grid from this line.
#define KERNEL(name, blocks, threads) extern "C" __global__ void name(int* data, int* fresh)
#define CLUSTER_KERNEL(name, blocks, threads) KERNEL(__cluster_dims__(blocks, 1, 1) name, blocks, threads)

#define TID static_cast<int>(threadIdx.x)
#define BID static_cast<int>(blockIdx.x)

__device__ inline int load_volatile(const int* place) { return *static_cast<const volatile int*>(place); }
__device__ inline void store_volatile(int* place, int value) { *static_cast<volatile int*>(place) = value; }

__device__ inline int load_acquire(const int* place) {
  int value;
  asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(value) : "l"(place) : "memory");
  return value;
}

__device__ inline void store_release(int* place, int value) {
  asm volatile("st.release.gpu.b32 [%0], %1;" : : "l"(place), "r"(value) : "memory");
}

// Keeps the compiler from merging or moving accesses, and orders nothing between threads.
__device__ inline void compiler_barrier() { asm volatile("" ::: "memory"); }

__device__ inline unsigned shared_address(const void* place) {
  return static_cast<unsigned>(__cvta_generic_to_shared(place));
}
