// What a back end asks of the devices, and copies between them.
#include "cushim/cushim.h"
#include "loader/load.hpp"
#include "support/children.hpp"
#include "support/gpu.hpp"

TEST_CASE("workers that are forked after a peek use the GPU") {
  const int count = peek_device_count().value();
  if (count == 0) skip("there is no GPU");
  for (int worker = 0; worker < 2; ++worker) {
    CHECK(in_fork([] {
            const Buffer values = Buffer::from(Floats{1}).value();
            add_to(values, 2).value();
            return cat(device_count(), " ", values.to_vector<float>()->at(0) == 3);
          }) == cat(count, " 1"));
  }
}

TEST_CASE("a peek agrees with the driver on every form of CUDA_VISIBLE_DEVICES") {
  const std::string uuid = in_fork([] { return device_info() ? device_info()->uuid : ""; });
  if (uuid.empty()) skip("there is no GPU");
  std::vector<std::string> values{"0", " 0 ", "1", "0,0", "0,9,0", "9,0", "-1", "0,-1", "all", "0x0"};
  values.insert(values.end(), {uuid, uuid.substr(0, 9), uuid + "," + uuid, "GPU-ffff," + uuid, "0," + uuid});
  for (const std::string& value : values) {
    set_env("CUDA_VISIBLE_DEVICES", value);
    CHECK_MESSAGE(cat(peek_device_count().value()) == in_fork([] { return cat(device_count()); }), value);
  }
}

TEST_CASE_FIXTURE(Gpu, "a device tells its PCI id, its shared memory and its free memory") {
  const DeviceInfo& info = device.info();
  int bus = -1;
  MUST(cu().cuDeviceGetAttribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 0));
  CHECK(lowercase(info.pci_bus_id).substr(4, 4) == cat(":", hex(static_cast<unsigned>(bus), 2), ":"));
  CHECK(info.shared_memory_per_block == 48 * 1024);
  CHECK(info.shared_memory_per_block_optin >= 64 * 1024);
  CHECK(info.shared_memory_per_multiprocessor >= info.shared_memory_per_block_optin);
  CHECK(best_device({info.sm(), info.total_memory}).value() == 0);

  const MemoryInfo before = device.memory().value();
  const Buffer large = Buffer::allocate(256 << 20).value();
  std::size_t free = 0, total = 0;
  CHECK(cushim_device_memory(0, &free, &total) == 1);
  CHECK(before.free - free >= large.size());
  CHECK(total == before.total);
  CHECK(cushim_device_memory(-1, nullptr, nullptr) == 0);
}

TEST_CASE_FIXTURE(Gpu, "a kernel with cuda_fp16.h and CUB needs no options") {
  need(Library::nvrtc);
  const CudaSource source{R"(
    #include <cuda_fp16.h>
    #include <cub/block/block_reduce.cuh>
    extern "C" __global__ void sum(float* x) {
      using Reduce = cub::BlockReduce<float, 64>;
      __shared__ Reduce::TempStorage storage;
      const float total = Reduce(storage).Sum(__half2float(__float2half(x[threadIdx.x])));
      if (threadIdx.x == 0) x[0] = total;
    })"};
  const Buffer values = Buffer::from(Floats(64, 2049)).value();  // which f16 rounds to 2048
  REQUIRE_OK(with_kernel("sum", "sum", source,
                         [&](auto& kernel, auto& stream) { return kernel.launch(stream, {1, 64}, values); }));
  CHECK(values.to_vector<float>()->at(0) == 64 * 2048);
}
