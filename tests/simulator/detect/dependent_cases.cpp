// Mistakes with programmatic dependent launch, in a stream and in a captured graph.
#include "simulator/detect/corpus.hpp"
#include "simulator/detect/rig.hpp"

namespace corpus {
namespace {

// Each pair of kernels works on `in` and `out`. Their third parameter chooses the twin.
constexpr const char* dependent_kernels =
    R"(#define KERNEL(name) extern "C" __global__ void name(int* in, int* out, bool correct)
__device__ void wait() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
__device__ void trigger() { asm volatile("griddepcontrol.launch_dependents;" ::: "memory"); }
KERNEL(produce) { trigger(); out[threadIdx.x] = in[threadIdx.x] + 1; }
KERNEL(trigger_before_loading) { if (!correct) trigger(); out[threadIdx.x] = in[threadIdx.x] + 1; trigger(); }
KERNEL(read_early) { if (correct) wait(); out[64 + threadIdx.x] = *static_cast<volatile int*>(out + threadIdx.x); wait(); }
KERNEL(write_early) { if (correct) wait(); in[threadIdx.x] = 100; wait(); }
KERNEL(write_before_waiting) { in[threadIdx.x] = 100; wait(); }
KERNEL(read_noncoherently) { wait(); out[64 + threadIdx.x] = __ldg(correct ? in + threadIdx.x : out + threadIdx.x); }
KERNEL(one_warp_waits) { if (threadIdx.x == 0) wait(); if (correct) __syncthreads(); out[threadIdx.x] += 1; }
)";

struct Pair {
  const char* name;
  const char* primary;
  const char* dependent;
  const char* hint;
};

void launch_pair(Rig& rig, const Pair& pair, bool correct) {
  constexpr unsigned threads = 64;
  rig.launch(rig.first, pair.primary, 1, threads, rig.a, rig.b, correct);
  CUfunction kernel = nullptr;
  must(driver().cuModuleGetFunction(&kernel, rig.modules.back(), pair.dependent));
  CUlaunchAttribute attribute{};
  attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  attribute.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{1, 1, 1, threads, 1, 1, 0, rig.first, &attribute, 1};
  void* arguments[] = {&rig.a, &rig.b, &correct};
  must(driver().cuLaunchKernelEx(&config, kernel, arguments, nullptr));
}

void run_pair(const Pair& pair, bool in_graph, bool correct) {
  static const std::string ptx = compile({.code = dependent_kernels, .name = "dependent.cu"});
  Rig rig;
  rig.load(ptx);
  if (!in_graph) return launch_pair(rig, pair, correct);
  rig.run_as_graph([&] { launch_pair(rig, pair, correct); });
}

}  // namespace

std::vector<Case> dependent_launch_cases() {
  constexpr Pair pairs[] = {
      {"dependent_reads_before_its_wait", "produce", "read_early", "griddepcontrol.wait first"},
      {"dependent_writes_before_its_wait", "produce", "write_early", "griddepcontrol.wait first"},
      {"primary_triggers_before_it_loads", "trigger_before_loading", "write_before_waiting",
       "griddepcontrol.wait first"},
      {"dependent_reads_noncoherently", "produce", "read_noncoherently", "ld.global.nc"},
      {"only_one_warp_of_the_dependent_waits", "produce", "one_warp_waits", "griddepcontrol.wait first"},
  };
  std::vector<Case> cases;
  for (const Pair& pair : pairs) {
    for (const bool in_graph : {false, true}) {
      cases.push_back({cushim::cat(pair.name, in_graph ? "_in_a_graph" : ""),
                       [=](bool correct) { run_pair(pair, in_graph, correct); },
                       {"race condition between operations", pair.primary, pair.dependent, pair.hint}});
    }
  }
  return cases;
}

}  // namespace corpus
