// Cooperative launches, clusters, and the attributes of a launch.
#include "stubs/driver/fixture.hpp"

namespace {

struct Launches : DriverApi {
  Launches() { allow_output(); }  // the simulated GPU explains each launch that it refuses

  int launch_with(CUfunction function, unsigned blocks, CUlaunchAttribute given) const {
    Arguments arguments(words, blocks);
    const CUlaunchConfig config{blocks, 1, 1, 1, 1, 1, 0, stream, &given, 1};
    return cu().cuLaunchKernelEx(&config, function, arguments.pointers, nullptr);
  }

  int launch_clusters(CUfunction function, unsigned blocks, unsigned cluster) const {
    CUlaunchAttribute given{};
    given.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    given.value.clusterDim = {cluster, 1, 1};
    return launch_with(function, blocks, given);
  }

  /// Each block stores the size of its cluster.
  static CUfunction cluster_kernel(const std::string& directives) {
    if (attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0) skip("the GPU has no clusters");
    const std::string ptx = ".version 8.0\n.target sm_90\n.address_size 64\n" +
                            (".visible .entry sizes(.param .u64 words, .param .u32 unused)\n" + directives) + R"( {
      .reg .b32 %x; .reg .b64 %at;
      ld.param.u64 %at, [words]; mov.u32 %x, %ctaid.x; mad.wide.u32 %at, %x, 4, %at;
      mov.u32 %x, %cluster_nctarank; st.u32 [%at], %x;
    })";
    CUmodule loaded = nullptr;
    CUfunction function = nullptr;
    DO(cuModuleLoadData(&loaded, ptx.c_str()));
    DO(cuModuleGetFunction(&function, loaded, "sizes"));
    return function;
  }

  int launch_plain(CUfunction function, unsigned blocks) const {
    Arguments arguments(words, 0);
    return cu().cuLaunchKernel(function, blocks, 1, 1, 1, 1, 1, 0, stream, arguments.pointers, nullptr);
  }
};

}  // namespace

TEST_CASE_FIXTURE(
    Launches, "launches: a cooperative grid is as large as can be resident, and its blocks can wait for each other") {
  int each = 0;
  DO(cuOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel("meet"), 1, 0));
  CHECK(each == attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR));
  const auto most = static_cast<unsigned>(each * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  Arguments arguments(words, most);
  GIVES(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
        cuLaunchCooperativeKernel(kernel("meet"), most + 1, 1, 1, 1, 1, 1, 0, stream, arguments.pointers));
  CUlaunchAttribute cooperative{};
  cooperative.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  cooperative.value.cooperative = 1;
  CHECK(launch_with(kernel("meet"), most + 1, cooperative) == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  MUST(launch_with(kernel("meet"), most, cooperative));
  CHECK(read(words)[0] == static_cast<int>(most));
}

#if CUDA_VERSION >= 12040
TEST_CASE_FIXTURE(Launches, "launches: a context that is not green may use every multiprocessor of its device") {
  function_or_skip("cuCtxGetDevResource", 12, 4);
  CUdevice ordinal = 0;
  DO(cuCtxGetDevice(&ordinal));
  CUdevResource of_device{};
  CUdevResource of_context{};
  DO(cuDeviceGetDevResource(ordinal, &of_device, CU_DEV_RESOURCE_TYPE_SM));
  DO(cuCtxGetDevResource(device.native(), &of_context, CU_DEV_RESOURCE_TYPE_SM));
  for (const CUdevResource& resource : {of_device, of_context}) {
    CHECK(resource.type == CU_DEV_RESOURCE_TYPE_SM);
    CHECK(static_cast<int>(resource.sm.smCount) == attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  }
}
#endif

TEST_CASE_FIXTURE(Launches,
                  "launches: a cluster divides the grid, and is portable unless the kernel allows otherwise") {
  const CUfunction function = cluster_kernel("");
  MUST(launch_clusters(function, 4, 2));
  CHECK(read(words, 5) == Ints{2, 2, 2, 2, 0});
  CHECK(launch_clusters(function, 4, 3) == CUDA_ERROR_INVALID_CLUSTER_SIZE);
  CHECK(launch_clusters(function, 16, 16) == CUDA_ERROR_INVALID_CLUSTER_SIZE);
  DO(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
  CHECK(launch_clusters(function, 32, 32) == CUDA_ERROR_INVALID_CLUSTER_SIZE);
  if (attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) == 12) return;
  MUST(launch_clusters(function, 16, 16));
  CHECK(read(words)[0] == 16);
}

TEST_CASE_FIXTURE(Launches, "launches: a kernel's own cluster size holds") {
  const CUfunction function = cluster_kernel(".explicitcluster .reqnctapercluster 2, 1, 1");
  MUST(launch_plain(function, 2));
  CHECK(read(words, 2) == Ints{2, 2});
  CHECK(launch_plain(function, 3) == CUDA_ERROR_INVALID_CLUSTER_SIZE);
  CHECK(launch_clusters(function, 4, 4) == CUDA_ERROR_INVALID_CLUSTER_SIZE);
}

TEST_CASE_FIXTURE(Launches, "launches: a cluster size that was set on the function holds") {
  const CUfunction function = cluster_kernel("");
  DO(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 4));
  DO(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 1));
  DO(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 1));
  MUST(launch_plain(function, 4));
  CHECK(read(words)[0] == 4);
}

TEST_CASE_FIXTURE(Launches, "launches: a kernel may ask for a cluster, and bound it") {
  const CUfunction function = cluster_kernel(".explicitcluster .maxclusterrank 2");
  CHECK(launch_plain(function, 2) == CUDA_ERROR_INVALID_CLUSTER_SIZE);
  CHECK(launch_clusters(function, 4, 4) == CUDA_ERROR_INVALID_CLUSTER_SIZE);
  MUST(launch_clusters(function, 4, 2));
  CHECK(read(words)[0] == 2);
}

TEST_CASE_FIXTURE(Launches, "launches: a kernel runs in its stream's context, with none current") {
  const CUfunction function = kernel("append");
  DO(cuCtxSetCurrent(nullptr));
  Arguments arguments(words, 1);
  GIVES(CUDA_SUCCESS, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments.pointers, nullptr));
  DO(cuCtxSetCurrent(device.native()));
  CHECK(read(words)[0] == 1);
}

TEST_CASE_FIXTURE(Launches, "launches: attributes that only hint change no result") {
  CUlaunchAttribute priority{};
  priority.id = CU_LAUNCH_ATTRIBUTE_PRIORITY;
  priority.value.priority = -1;
  MUST(launch_with(kernel("append"), 1, priority));
  MUST(launch_with(kernel("append"), 1, {}));
  CHECK(read(words)[0] == 11);
}

TEST_CASE_FIXTURE(Launches, "launches: a kernel allocates from a heap of the size that was set, and another frees it") {
  constexpr const char* ptx = R"(.version 8.0
    .target sm_75
    .address_size 64
    .extern .func (.param .b64 address) malloc(.param .b64 size);
    .extern .func free(.param .b64 address);
    .visible .entry take(.param .u64 slot, .param .u32 bytes) {
      .reg .b64 %at, %x;
      ld.param.u64 %at, [slot]; ld.param.u32 %x, [bytes];
      { .param .b64 size; .param .b64 address;
        st.param.b64 [size], %x; call.uni (address), malloc, (size); ld.param.b64 %x, [address]; }
      st.u64 [%at], %x;
    }
    .visible .entry release(.param .u64 slot, .param .u32 unused) {
      .reg .b64 %x;
      ld.param.u64 %x, [slot]; ld.u64 %x, [%x];
      { .param .b64 address; st.param.b64 [address], %x; call.uni free, (address); }
    })";
  DO(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 16 << 20));
  DO(cuModuleLoadData(&module, ptx));
  const auto take = [this](CUdeviceptr slot) {
    MUST(launch("take", stream, slot, 10 << 20));
    return read(slot, 2) != Ints{0, 0};
  };
  CHECK(take(words));
  CHECK(!take(words + 8));
  MUST(launch("release", stream, words, 0));
  CHECK(take(words + 8));
}
