// The simulated host, as the variables describe it.
#include "support/scope.hpp"

namespace {

int start_with(std::initializer_list<std::pair<const char*, std::string>> variables) {
  set_env("CUSHIM_DRIVER_PATH", built("STUBS"));
  for (const auto& [name, value] : variables) set_env(name, value);
  return cu().cuInit(0);
}

}  // namespace

TEST_CASE("simulated host: they are read as people type them") {
  MUST(start_with({{"CUSHIM_SIM_GPU", " SM_86, B200 rtx5090"},
                   {"CUSHIM_SIM_MEMORY", "\"2 GiB\""},
                   {"CUSHIM_SIM_DRIVER", "13"},
                   {"CUSHIM_SIM_DETECT", "Races, uninitialised"},
                   {"CUSHIM_SIM_JOBS", " 2"}}));
  Ints models;
  for (int device = 0; device < device_count(); ++device) models.push_back(device_info(device).value().sm());
  CHECK(models == Ints{86, 100, 120});
  CHECK(context(2).value().memory().value().total == std::size_t{2} << 30);
  int version = 0;
  MUST(cu().cuDriverGetVersion(&version));
  CHECK(version == 13000);
}

TEST_CASE("simulated host: a mistake fails cuInit, and is named on stderr and in the report") {
  expect_output("there is no detector named \"leaks\"");
  CHECK(start_with({{"CUSHIM_SIM_DETECT", "races,leaks"}, {"CUSHIM_SIM_REPORT", here("problems")}}) == 1);
  CHECK_HAS(read_bytes("problems"), "there is no detector named");
}

TEST_CASE("simulated host: CUDA_VISIBLE_DEVICES takes the simulated GPUs' own UUIDs") {
  MUST(start_with(
      {{"CUSHIM_SIM_GPU", "t4,h100,a100"}, {"CUDA_VISIBLE_DEVICES", "GPU-63757368-696d-2d73-696d-756c61740002,0"}}));
  CHECK(device_count() == 2);
  CHECK(device_info(0).value().sm() == 80);
  CHECK(device_info(1).value().sm() == 75);
  CUuuid uuid{};
  MUST(cu().cuDeviceGetUuid(&uuid, 0));
  CHECK(std::string(uuid.bytes, sizeof uuid.bytes) == std::string("cushim-simulat\0\2", sizeof uuid.bytes));
}

TEST_CASE("simulated host: each GPU of a mixed host takes its own code, and they are no peers") {
  MUST(start_with({{"CUSHIM_SIM_GPU", "t4,h100"}}));
  allow_output();
  const std::string ptx = std::string(".version 8.0\n.target sm_90\n.address_size 64\n") + add_ptx;
  CHECK_FALSE(Kernel::load(context(0).value(), ptx, "add"));
  CHECK(Kernel::load(context(1).value(), ptx, "add"));
  const auto bound = context(0)->bind();
  GIVES(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, cuCtxEnablePeerAccess(context(1)->native(), 0));
}

TEST_CASE_FIXTURE(Simulated, "a graph that is built by node leaks nothing but what the test made") {
  const auto bound = context().value().bind();
  CUgraph graphs[3] = {};
  CUgraphNode node = nullptr;
  MUST(cu().cuGraphCreate(&graphs[0], 0));
  MUST(cu().cuGraphCreate(&graphs[1], 0));
  MUST(cu().cuGraphAddChildGraphNode(&node, graphs[0], nullptr, 0, graphs[1]));
  MUST(cu().cuGraphChildGraphNodeGetGraph(node, &graphs[2]));
  MUST(cu().cuGraphDestroy(graphs[1]));
  CHECK(scope.finish() == std::vector<std::string>{"leak: one graph was never destroyed"});
}

TEST_CASE_FIXTURE(Simulated, "a wait for a value that nothing writes is a deadlock") {
  const auto bound = context().value().bind();
  CUdeviceptr word = 0;
  MUST(cu().cuMemAlloc(&word, 4));
  MUST(cu().cuStreamWaitValue32(nullptr, word, 1, CU_STREAM_WAIT_VALUE_EQ));
  GIVES(CUDA_ERROR_LAUNCH_TIMEOUT, cuCtxSynchronize());
  CHECK_HAS(problem(), "deadlock: cuStreamWaitValue32 on default waits for a value at offset 0 of buffer1");
}
