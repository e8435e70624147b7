#include "simulator/detect/detecting.hpp"

TEST_CASE("mutation: each barrier that is removed from a real kernel shows as a race, or is known to be spare") {
  need_compiler();
  // The barriers are made conditional, so that one compilation serves every mutant. A loop's barrier counts as one.
  const std::string code = read_bytes(corpus_folder() + "/real.cu");
  const std::string common = read_bytes(corpus_folder() + "/common.cuh") + R"(
__constant__ int removed_line;
#define __syncthreads() (__LINE__ == removed_line ? compiler_barrier() : __syncthreads())
#define __syncwarp() (__LINE__ == removed_line ? compiler_barrier() : __syncwarp())
)";
  const std::string ptx = corpus::compile({code, {"-DCORRECT=true"}, {{"common.cuh", common}}, {}, "real.cu"});

  corpus::KernelLine kernel;
  const auto run_without = [&](int line) {
    return all_of(problems_of([&] {
      corpus::Rig rig;
      rig.load(ptx);
      CUdeviceptr removed_line = 0;
      corpus::must(corpus::driver().cuModuleGetGlobal(&removed_line, nullptr, rig.modules.back(), "removed_line"));
      corpus::must(corpus::driver().cuMemcpyHtoD(removed_line, &line, sizeof line));
      rig.launch(nullptr, kernel.name, kernel.blocks, kernel.threads, rig.a, rig.fresh);
    }));
  };

  int number = 0;
  int killed = 0;
  for (const std::string& line : corpus::lines_in(code)) {
    ++number;
    INFO("real.cu:", number);
    if (const auto next = corpus::kernel_on(line)) {
      kernel = *next;
      CHECK(run_without(0) == "");
    } else if (contains(line, "// survives")) {
      CHECK(run_without(number) == "");
    } else if (contains(line, "__sync")) {
      CHECK_HAS(run_without(number), "race condition in kernel " + kernel.name);
      ++killed;
    }
  }
  CHECK(killed == 17);
}
