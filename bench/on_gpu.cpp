// Warm calls on a real driver, each beside its baseline.
#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <mutex>

#include "cushim/api/driver.hpp"
#include "cushim/cushim.hpp"
#include "measure.hpp"

namespace {

using namespace cushim;
using benchmark::State;

constexpr int batch = 1000;
constinit thread_local std::size_t allocations = 0;

void call_direct(State& state) {
  const auto bound = context()->bind();
  const auto get_current_directly =
      reinterpret_cast<void (*)(int)>(dlsym(dlopen("libdirect_calls.so", RTLD_NOW), "get_current_directly"));
  while (state.KeepRunningBatch(batch)) get_current_directly(batch);
}

void call_table(State& state) {
  const auto bound = context()->bind();
  for (CUcontext current = nullptr; state.KeepRunningBatch(batch);) {
    for (int i = 0; i < batch; ++i) api::driver().cuCtxGetCurrent(&current);
  }
}

void call_dropin(State& state) {
  const auto bound = context()->bind();
  for (CUcontext current = nullptr; state.KeepRunningBatch(batch);) {
    for (int i = 0; i < batch; ++i) cuCtxGetCurrent(&current);
  }
}

void lease_baseline(State& state) {
  const auto bound = context()->bind();
  const auto get_current = api::driver().cuCtxGetCurrent;
  std::mutex mutex;
  for (CUcontext current = nullptr; [[maybe_unused]] auto _ : state) {
    const std::lock_guard lock(mutex);
    get_current(&current);
  }
}

void lease(State& state) {
  const StreamGuard guard(context()->thread_stream().value());
  must(blas_lt().has_value());
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(blas_lt()->get());
}

const auto build = [](const PtxTarget&) { return empty_ptx; };

// A launch's time drifts by more than the difference, so the two take turns within one benchmark.
void launch(State& state) {
  using Clock = std::chrono::steady_clock;
  const Buffer buffer = Buffer::allocate(4).value();
  CUfunction function =
      with_kernel("k", "k", build, [](const Kernel& kernel, const Stream&) { return kernel.native(); }).value();
  const auto launch_bare = api::driver().cuLaunchKernel;
  void* pointer = buffer.data();
  int count = 1;
  void* arguments[] = {&pointer, &count};
  const auto time = [](const auto& once) {
    must(api::driver().cuCtxSynchronize() == 0);
    const auto start = Clock::now();
    for (int i = 0; i < 200; ++i) once();
    return std::chrono::duration<double>(Clock::now() - start).count() / 200;
  };
  const auto bare = [&] { launch_bare(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr); };
  const auto ours = [&] {
    with_kernel("k", "k", build, [&](const Kernel& kernel, const Stream& stream) {
      return kernel.launch(stream, {1, 1}, buffer, 1);
    }).value();
  };
  double bare_time = 0, our_time = 0;
  const std::size_t before = allocations;
  for ([[maybe_unused]] auto _ : state) {
    bare_time += time(bare), our_time += time(ours), our_time += time(ours), bare_time += time(bare);
  }
  const auto allocated = static_cast<double>(allocations - before),
             rounds = 2 * static_cast<double>(state.iterations());
  state.counters = {{"bare", bare_time / rounds}, {"ours", our_time / rounds}, {"allocations", allocated}};
}

void look_up(State& state) {
  for ([[maybe_unused]] auto _ : state) with_kernel("k", "k", build, [](const Kernel&, const Stream&) {}).value();
}

BENCHMARK(look_up);
BENCHMARK(call_direct);
BENCHMARK(call_table);
BENCHMARK(call_dropin);
BENCHMARK(lease_baseline)->Threads(1)->Threads(16);
BENCHMARK(lease)->Threads(1)->Threads(16);
BENCHMARK(launch);

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) { return ++allocations, std::malloc(size); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

BENCHMARK_MAIN();
