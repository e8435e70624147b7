// Warm calls on a real driver, each beside its baseline.
#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <random>

#include "cushim/api/driver.hpp"
#include "cushim/cushim.hpp"
#include "measure.hpp"

namespace {

using namespace cushim;
using benchmark::State;

constinit thread_local std::size_t allocations = 0;

/// A driver's call drifts by more than the differences between ways of making it, so the ways take turns.
class Turns {
 public:
  explicit Turns(State& state) : state_(state) {}

  /// Adds the mean time of `count` calls, which `body` makes, to the counter `name`.
  template <class Body>
  void time(const char* name, int count, const Body& body) {
    const double seconds = seconds_of(body);
    benchmark::Counter& counter = state_.counters[name];
    counter = {counter.value + seconds / count, benchmark::Counter::kAvgIterations};
  }

  template <class Call>
  void repeat(const char* name, int count, const Call& call) {
    time(name, count, [&] {
      for (int i = 0; i < count; ++i) call();
    });
  }

 private:
  State& state_;
};

void calls(State& state) {
  constexpr int count = 10000;
  const auto bound = context()->bind();
  const auto get_current_directly =
      reinterpret_cast<void (*)(int)>(dlsym(dlopen("libdirect_calls.so", RTLD_NOW), "get_current_directly"));
  CUcontext current = nullptr;
  for (Turns turns(state); [[maybe_unused]] auto _ : state) {
    turns.time("call_direct", count, [&] { get_current_directly(count); });
    turns.repeat("call_table", count, [&] { api::driver().cuCtxGetCurrent(&current); });
    turns.repeat("call_dropin", count, [&] { cuCtxGetCurrent(&current); });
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

void launches(State& state) {
  constexpr int count = 200;
  const Buffer buffer = Buffer::allocate(4).value();
  const Stream stream = current_stream().value();
  const Kernel kernel = with_kernel("k", "k", build, [](const Kernel& found, const Stream&) { return found; }).value();
  const auto& cu = api::driver();
  CUfunction function = kernel.native();
  void* pointer = buffer.data();
  int one = 1;
  void* arguments[] = {&pointer, &one};
  std::mutex mutex;
  std::size_t allocated = 0;

  const auto bare = [&] { cu.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr); };
  // The least that a launch can do and still keep a lease's promises.
  const auto locked = [&] {
    const std::lock_guard lock(mutex);
    CUcontext current = nullptr;
    cu.cuCtxGetCurrent(&current);
    bare();
  };
  const auto launch = [&](const Kernel& found, const Stream& on) { return found.launch(on, {1, 1}, buffer, 1); };
  const auto whole = [&] {
    const std::size_t before = allocations;
    with_kernel("k", "k", build, launch).value();
    allocated += allocations - before;
  };
  Turns turns(state);
  const auto on_idle_gpu = [&](const char* name, const auto& call) {
    must(cu.cuCtxSynchronize() == 0);
    turns.repeat(name, count, call);
  };
  std::array<std::function<void()>, 4> ways = {
      [&] { on_idle_gpu("launch_bare", bare); },
      [&] { on_idle_gpu("launch_whole", whole); },
      [&] { on_idle_gpu("launch_locked", locked); },
      [&] { on_idle_gpu("launch_alone", [&] { launch(kernel, stream).value(); }); },
  };
  // The driver does some work every so many launches, which a fixed order would always charge to the same way.
  std::minstd_rand random(1);
  for ([[maybe_unused]] auto _ : state) {
    std::shuffle(ways.begin(), ways.end(), random);
    for (const auto& way : ways) way();
  }
  state.counters["allocations"] = static_cast<double>(allocated);
}

void chevrons(State& state) {
  constexpr int count = 200;
  const auto bound = context()->bind();
  std::array<std::string, 2> ways = {"direct", "dropin"};
  std::minstd_rand random(1);
  for (Turns turns(state); [[maybe_unused]] auto _ : state) {
    std::shuffle(ways.begin(), ways.end(), random);
    for (const std::string& way : ways) {
      void* library = dlopen(("libchevrons_" + way + ".so").c_str(), RTLD_NOW);
      const auto launch_nothing = reinterpret_cast<void (*)(int)>(dlsym(library, "launch_nothing"));
      launch_nothing(1);
      must(api::driver().cuCtxSynchronize() == CUDA_SUCCESS);
      turns.time(("launch_chevrons_" + way).c_str(), count, [&] { launch_nothing(count); });
    }
  }
}

BENCHMARK(calls);
BENCHMARK(chevrons);
BENCHMARK(lease_baseline)->Threads(1)->Threads(16);
BENCHMARK(lease)->Threads(1)->Threads(16);
BENCHMARK(launches);

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

BENCHMARK_MAIN();
