// Random programs, whose verdict is also worked out by brute force from the definition of a race.
#include <bitset>
#include <random>

#include "simulator/detect/detecting.hpp"

namespace {

constexpr unsigned script_blocks = 2;
constexpr unsigned script_threads = 64;
constexpr unsigned script_width = script_blocks * script_threads;
constexpr unsigned script_steps = 8;

enum StepKind : int { idle, load, store, add, sync_block, sync_warp, sync_half_warp };

struct Step {
  StepKind kind = idle;
  int offset = 0;
  int size = 0;
  int value = 0;
};

constexpr const char* script_kernel = R"(
enum { idle, load, store, add, sync_block, sync_warp, sync_half_warp };
struct Step { int kind, offset, size, value; };

extern "C" __global__ void run(const Step* script, char* global, int* sums, int steps, bool in_shared) {
  __shared__ int tile[128];
  tile[threadIdx.x] = tile[threadIdx.x + 64] = 0;
  __syncthreads();
  const int me = blockIdx.x * blockDim.x + threadIdx.x;
  int sum = 0;
  for (int i = 0; i < steps; ++i) {
    const Step step = script[i * gridDim.x * blockDim.x + me];
    char* byte = (in_shared ? reinterpret_cast<char*>(tile) : global) + step.offset;
    int* word = reinterpret_cast<int*>(byte);
    if (step.kind == load) sum += step.size == 1 ? *byte : *word;
    if (step.kind == store && step.size == 1) *byte = step.value;
    if (step.kind == store && step.size == 4) *word = step.value * 0x01010101;
    if (step.kind == add) atomicAdd(word, 0x01010101);
    if (step.kind == sync_block) __syncthreads();
    if (step.kind == sync_warp) __syncwarp();
    if (step.kind == sync_half_warp) __syncwarp(threadIdx.x & 16 ? 0xffff0000 : 0xffff);
  }
  sums[me] = sum;
})";

using Script = std::vector<Step>;

Script random_script(std::mt19937& random) {
  const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
  Script script(std::size_t{script_steps} * script_width);
  for (unsigned i = 0; i < script_steps; ++i) {
    constexpr StepKind kinds[] = {load, load,       load,       store,     store,
                                  add,  sync_block, sync_block, sync_warp, sync_half_warp};
    const StepKind kind = kinds[below(std::size(kinds))];
    const unsigned size = kind != add && below(4) == 0 ? 1 : 4;
    const unsigned count = below(3) == 0 ? 1 : 1 + below(below(2) == 0 ? 20 : script_width);
    const unsigned first = below(2) == 0 ? 0 : below(script_width);
    const unsigned flipped = below(2) == 0 ? 0 : 1U << below(7);
    const unsigned places = below(4) == 0 ? 1U << below(4) : script_width;
    const unsigned value = 1 + below(2);
    for (unsigned thread = 0; thread < script_width; ++thread) {
      if (kind < sync_block && thread - first >= count) continue;
      script[i * script_width + thread] = {kind, static_cast<int>((thread ^ flipped) % places * size),
                                           static_cast<int>(size), static_cast<int>(value)};
    }
  }
  return script;
}

bool conflict(const Step& a, const Step& b) {
  if (a.offset >= b.offset + b.size || b.offset >= a.offset + a.size) return false;
  return a.kind != b.kind || (a.kind == store && a.value != b.value);
}

bool has_race(const Script& script, bool in_shared) {
  using Steps = std::bitset<std::size_t{script_steps} * script_width>;
  std::vector<Steps> before(script_width);
  std::vector<unsigned> accesses;
  for (unsigned index = 0; index < script.size(); ++index) {
    const Step& step = script[index];
    const unsigned thread = index % script_width;
    if (step.kind >= sync_block) {
      const unsigned group = step.kind == sync_block ? script_threads : step.kind == sync_warp ? 32 : 16;
      for (unsigned other = 0; other < group; ++other) before[thread] |= before[thread / group * group + other];
    } else if (step.kind != idle) {
      for (const unsigned earlier : accesses) {
        if (in_shared && earlier % script_width / script_threads != thread / script_threads) continue;
        if (conflict(script[earlier], step) && !before[thread][earlier]) return true;
      }
      accesses.push_back(index);
      before[thread].set(index);
    }
  }
  return false;
}

}  // namespace

TEST_CASE("random: a program has a report exactly if two of its accesses race by the definition") {
  need_compiler();
  const std::string ptx = corpus::compile({script_kernel});
  const int rounds = std::stoi(platform::environment("RANDOM_PROGRAMS").value_or(under_sanitizer ? "100" : "600"));
  std::mt19937 random(15);
  int racy = 0;
  for (int round = 0; round < rounds; ++round) {
    const Script script = random_script(random);
    const bool in_shared = round % 2 == 0;
    const Problems problems = problems_of([&] {
      corpus::Rig rig;
      rig.load(ptx);
      corpus::must(corpus::driver().cuMemcpyHtoD(rig.a, script.data(), script.size() * sizeof(Step)));
      rig.launch(nullptr, "run", script_blocks, script_threads, rig.a, rig.b, rig.c, script_steps, in_shared);
    });
    INFO("program ", round, ": ", all_of(problems));
    REQUIRE(problems.empty() != has_race(script, in_shared));
    racy += problems.empty() ? 0 : 1;
  }
  CHECK(racy > rounds / 5);
  CHECK(racy < rounds * 4 / 5);
}
