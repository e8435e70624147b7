// Whole kernels from a real compiler, with answers worked out on the host. Each runs on two blocks of 40 threads,
// so that every block has a partial warp.
#include <cmath>

#include "support/gpu.hpp"

namespace {

constexpr int threads = 80;

/// `body` sees out, t (its thread in the block), g (in the grid) and lane, and returns out[g].
Result<Ints> run_source(const std::string& globals, const std::string& body, int block = threads / 2,
                        const std::vector<std::string>& options = {}) {
  const Gpu gpu;
  need(Library::nvrtc);
  const CudaSource source{
      globals + "\n__device__ __forceinline__ int body(int* out, int t, int g, int lane) {" + body + R"(}
extern "C" __global__ void k(int* out) { int t = threadIdx.x, g = blockIdx.x * blockDim.x + t, v = body(out, t, g, t % 32); out[g] = v; })",
      options};
  const Buffer out = Buffer::from(Ints(std::size_t{2} * block)).value();
  const auto launched =
      with_kernel(source.code + cat(options.size()), "k", source,
                  [&](const Kernel& kernel, const Stream& stream) { return kernel.launch(stream, {2, block}, out); });
  if (!launched) return launched.error();
  return out.to_vector<int>();
}

template <class Expected>
void check_source(const std::string& globals, const std::string& body, Expected expected, int block = threads / 2) {
  Ints wanted;
  for (int g = 0; g < 2 * block; ++g) wanted.push_back(static_cast<int>(expected(g % block, g)));
  CHECK(run_source(globals, body, block).value() == wanted);
  CHECK(run_source(globals, body, block, {"-G"}).value() ==
        wanted);  // unoptimised: calls, local memory and generic addresses
}

int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

}  // namespace

TEST_CASE("program: recursion, structs by value and function pointers") {
  check_source(R"(
struct Pair { char tag; double x; short y[3]; };
__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
__device__ __noinline__ Pair twist(Pair p, int i) { p.y[i % 3] += p.tag; p.x *= 2; return p; }
__device__ __noinline__ int twice(int n) { return 2 * n; }
__device__ int (*table[2])(int) = {fib, twice};)",
               "Pair p = twist({5, 1.5 * t, {1, 2, 3}}, t); return table[t % 2](t % 7) + int(p.x) + p.y[1];",
               [](int t, int) { return (t % 2 ? 2 * (t % 7) : fibonacci(t % 7)) + 3 * t + (t % 3 == 1 ? 7 : 2); });
}

TEST_CASE("program: constant, global and local arrays, and a switch") {
  check_source(
      "__constant__ short primes[5] = {2, 3, 5, 7, -11}; __device__ const char* words[2] = {\"abc\", \"xyz\"};",
      R"(int a[8]; for (int i = 0; i < 8; ++i) a[(i * 3 + t) % 8] = i;
switch (t % 6) { case 0: return a[t % 8]; case 1: return primes[t % 5]; case 2: return words[g / 40][t % 3]; case 3: return -t; case 4: return 99; default: return a[(t + 3) % 8]; })",
      [](int t, int g) {
        return std::array{0, std::array{2, 3, 5, 7, -11}[t % 5], g < 40 ? 'c' + 0 : 'z' + 0, -t, 99, 1}[t % 6];
      });
}

TEST_CASE("program: barriers, their reductions and an early exit") {
  check_source(
      "",
      R"(__shared__ int s[40]; s[t] = g; int odd = __syncthreads_count(t % 2), any = __syncthreads_or(t == 39), all = __syncthreads_and(t > 0);
if (t >= 36) return 0;
return s[39 - t] + 100 * odd + 10000 * (any != 0) + 100000 * (all != 0);)",
      [](int t, int g) { return t >= 36 ? 0 : g - t + 39 - t + 12000; });
}

TEST_CASE("program: shuffles, votes, matches and reductions") {
  check_source(
      "", R"(int sum = g; for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
int up = __shfl_up_sync(~0u, lane, 3, 8), down = __shfl_down_sync(~0u, lane, 30), other;
if (lane % 2) other = __shfl_sync(~0u, lane * 2, 4); else other = __shfl_sync(~0u, lane + 1, 5);
return sum + up + down + other + __popc(__ballot_sync(~0u, lane < 5)) + __ffs(__match_any_sync(~0u, lane / 4)) + __reduce_max_sync(~0u, -lane - 1) + __all_sync(~0u, lane);)",
      [](int t, int g) {
        const int lane = t % 32;
        return (g - lane) * 32 + 496 + (lane % 8 < 3 ? lane : lane - 3) + (lane < 2 ? lane + 30 : lane) +
               (lane % 2 ? 5 : 10) + 5 + lane / 4 * 4;
      },
      64);
}

TEST_CASE("program: atomics, and a lock that lanes fight over") {
  check_source(
      "",
      R"(__shared__ int lock, count, most; __shared__ float half; __shared__ unsigned wraps; __shared__ unsigned long long big;
if (t == 0) lock = count = most = wraps = big = half = 0;
__syncthreads();
while (atomicCAS(&lock, 0, 1)) {}
__threadfence(); *(volatile int*)&count = *(volatile int*)&count + t; __threadfence();
atomicExch(&lock, 0);
atomicMax(&most, t); atomicAdd(&half, 0.5f); atomicInc(&wraps, 6); atomicAdd(&big, 1ull << 33);
__syncthreads();
return count + most + int(half) + wraps + int(big >> 33);)",
      [](int, int) { return 780 + 39 + 20 + 5 + 40; });
}

TEST_CASE("program: the maths library") {
  check_source(
      "",
      "double x = 0.37 * g + 0.1; return int(1e4 * (sin(x * 1e3) + log(x) + pow(x, 0.3) + erf(x / 9))) + int(100 * "
      "(expf(-x) + tanhf(x) + fmodf(x, 1.5f))) + (long long)g * g * g * 1234567 % 1009;",
      [](int, int g) {
        const double x = 0.37 * g + 0.1;
        const auto y = static_cast<float>(x);
        return static_cast<int>(1e4 * (std::sin(x * 1e3) + std::log(x) + std::pow(x, 0.3) + std::erf(x / 9))) +
               static_cast<int>(100 * (std::exp(-y) + std::tanh(y) + std::fmod(y, 1.5F))) +
               1LL * g * g * g * 1234567 % 1009;
      },
      4);
}

TEST_CASE("program: cp.async, ldmatrix and stmatrix") {
  if (device_info() && device_info()->sm() < 90) skip("stmatrix needs sm_90");
  check_source(
      "__device__ __align__(16) unsigned short tile[2][64];",
      R"(__shared__ __align__(16) unsigned short s[64], back[64];
unsigned short* own = tile[blockIdx.x]; own[t] = t; own[t + 32] = t + 32; __threadfence(); __syncthreads();
unsigned at = __cvta_generic_to_shared(s + t % 8 * 8), to = __cvta_generic_to_shared(back + t % 8 * 8), pair;
if (t < 8) asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" :: "r"(at), "l"(own + t * 8), "r"(t == 7 ? 0 : 16) : "memory");
asm volatile("cp.async.commit_group; cp.async.wait_group 0;" ::: "memory"); __syncthreads();
asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(pair) : "r"(at) : "memory");
asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};" :: "r"(to), "r"(pair) : "memory"); __syncthreads();
return back[t + 8];)",
      [](int t, int) { return t % 8 == 7 ? 0 : t % 8 * 8 + t / 8 + 1; }, 32);
}

TEST_CASE("program: printf") {
  expect_output("g=41 [ 2.50|ff|-5000000000|ab|x|%]");
  CHECK(run_source(
      "",
      R"(if (g == 41) printf("g=%d [%5.2f|%x|%lld|%.2s|%c|%%]\n", g, 2.5, 255, -5000000000ll, "abc", 'x'); return 0;)"));
}

TEST_CASE("program: a failed assertion") {
  allow_output();
  CHECK(run_source("", "assert(g != 3); return 0;").error().code() == CUDA_ERROR_ASSERT);
}
