// Results and reports do not depend on the number of host threads. A cooperative launch always runs in order, so it
// gives what is expected.
#include "simulator/detect/detecting.hpp"

using corpus::driver;
using corpus::must;

namespace {

struct GridRig : corpus::Rig {
  GridRig(const std::string& ptx, bool ordered) : in_order(ordered) { load(ptx); }

  void run(CUstream stream, const corpus::KernelLine& line) {
    if (!in_order) return launch(stream, line.name, line.blocks, line.threads, a, fresh);
    CUfunction kernel = nullptr;
    must(driver().cuModuleGetFunction(&kernel, modules.back(), line.name.c_str()));
    void* arguments[] = {&a, &fresh};
    must(driver().cuLaunchCooperativeKernel(kernel, line.blocks, 1, 1, line.threads, 1, 1, 0, stream, arguments));
  }

  std::vector<int> contents() const {
    std::vector<int> words(std::size_t{2} * count);
    must(driver().cuCtxSynchronize());
    must(driver().cuMemcpyDtoH(words.data(), a, bytes));
    must(driver().cuMemcpyDtoH(words.data() + count, fresh, bytes));
    return words;
  }

  const bool in_order;
};

using Program = std::function<void(GridRig&)>;

/// Returns the reports.
std::string check_against_ordered_run(const std::string& ptx, const Program& program) {
  const auto outcome_of = [&](bool in_order, const std::set<testing::Detect>& detect) {
    std::vector<int> words;
    const auto body = [&] {
      GridRig rig(ptx, in_order);
      program(rig);
      words = rig.contents();
    };
    std::string reports = all_of(problems_of(body, detect));
    return std::pair(words, reports);
  };
  const std::set detectors{testing::Detect::races, testing::Detect::uninitialized};
  const auto expected = outcome_of(true, detectors);
  const auto checked = outcome_of(false, detectors);
  CHECK(checked.first == expected.first);
  CHECK(checked.second == expected.second);
  CHECK(outcome_of(false, {}).first == outcome_of(true, {}).first);
  return expected.second;
}

void check_kernels(const std::string& code, const std::string& ptx, bool correct) {
  for (const std::string& line : corpus::lines_in(code)) {
    const std::optional<corpus::KernelLine> kernel = corpus::kernel_on(line);
    // Where one block reads what another writes, the host's threads race as well.
    if (!kernel || (under_tsan && !correct && contains(kernel->name, "_reads_"))) continue;
    INFO(kernel->name);
    // The second launch starts with what the first has learnt.
    const std::string reports = check_against_ordered_run(ptx, [&](GridRig& rig) {
      rig.run(rig.first, *kernel);
      rig.run(rig.first, *kernel);
    });
    CHECK(reports.empty() == correct);
  }
}

void check_races_between_streams(const std::string& ptx) {
  const corpus::KernelLine writer{"late_block_writes_an_early_blocks_word", 64, 64};
  const auto clear_late_words = [](const GridRig& rig) {
    must(driver().cuMemsetD8Async(rig.a + 15000, 0, 64, rig.second));
  };
  const Program programs[] = {
      [&](GridRig& rig) {
        rig.run(rig.first, writer);
        clear_late_words(rig);
      },
      [&](GridRig& rig) {
        clear_late_words(rig);
        rig.run(rig.first, writer);
      },
      [&](GridRig& rig) {
        rig.run(rig.first, writer);
        rig.run(rig.second, writer);
      },
      [&](GridRig& rig) {
        rig.run(rig.first, writer);
        for (int launch = 0; launch < 40; ++launch) rig.run(rig.first, {writer.name, 2, 64});
        clear_late_words(rig);
      },
  };
  for (const Program& program : programs)
    CHECK_HAS(check_against_ordered_run(ptx, program), "race condition between operations");
}

const char* const two_streams = R"(
  __device__ void store(int* word, int value) { asm volatile("st.global.u32 [%0], %1;" ::"l"(word), "r"(value)); }
  extern "C" __global__ void stores_2(int* a, int*) { store(a + blockIdx.x, 2); }
  extern "C" __global__ void stores_2_twice(int* a, int*) { store(a + blockIdx.x, 2); store(a + blockIdx.x, 2); }
  extern "C" __global__ void stores_1_then_2(int* a, int*) { store(a + blockIdx.x, 1); store(a + blockIdx.x, 2); }
  extern "C" __global__ void stores_late(unsigned* a, int*) {
    unsigned state = blockIdx.x + 1;
    for (int i = 0; i < 700000; ++i) state = (state ^ state >> 7) * 33 + i;
    a[blockIdx.x] = state;
  })";

void check_stores_of_one_value(const std::string& ptx) {
  const auto reports_after = [&](const char* first) {
    return check_against_ordered_run(ptx, [&](GridRig& rig) {
      rig.run(rig.first, {first, 8, 1});
      rig.run(rig.second, {"stores_2", 8, 1});
    });
  };
  CHECK(reports_after("stores_2_twice").empty());
  CHECK_HAS(reports_after("stores_1_then_2"), "race condition between operations");
}

void check_with_jobs(const char* jobs) {
  set_env("CUSHIM_SIM_JOBS", jobs);
  need_compiler();
  const std::string code = read_bytes(corpus_folder() + "/grids.cu");
  const std::string common = read_bytes(corpus_folder() + "/common.cuh");
  for (const bool correct : {true, false}) {
    const char* option = correct ? "-DCORRECT=true" : "-DCORRECT=false";
    const std::string ptx = corpus::compile({code, {option}, {{"common.cuh", common}}, {}, "grids.cu"});
    check_kernels(code, ptx, correct);
    if (correct) check_races_between_streams(ptx);
  }
  check_stores_of_one_value(corpus::compile({two_streams}));
}

}  // namespace

TEST_CASE("jobs: 1 thread gives the bits and the reports of a run in order") { check_with_jobs("1"); }
TEST_CASE("jobs: 2 threads give the bits and the reports of a run in order") { check_with_jobs("2"); }
TEST_CASE("jobs: 7 threads give the bits and the reports of a run in order") { check_with_jobs("7"); }

TEST_CASE("jobs: a racing memset does not land in the middle of a launch that takes several time slices") {
  set_env("CUSHIM_SIM_JOBS", "1");
  need_compiler();
  const auto race = [] {
    GridRig rig(corpus::compile({two_streams}), false);
    rig.run(rig.first, {"stores_late", 2, 1});
    must(driver().cuMemsetD32Async(rig.a, 7, 2, rig.second));
    const std::vector<int> words = rig.contents();
    CHECK(words[0] == 7);
    CHECK(words[1] == 7);
  };
  CHECK_HAS(all_of(problems_of(race, {testing::Detect::races})), "race condition between operations");
}
