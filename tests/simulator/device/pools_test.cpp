// Pools that a program cuts up itself, and declares through NVTX's own header.
#include "simulator/device/fixture.hpp"

#if __has_include(<nvtx3/nvToolsExtMem.h>) && defined(__linux__)
#include <nvtx3/nvToolsExtMem.h>

namespace {

/// The whole of `a` is the heap.
struct Pool : SimulatedDevice {
  Pool() {
    set_env("NVTX_INJECTION64_PATH", availability().value().path);
    const nvtxMemVirtualRangeDesc_t whole = range(0, bytes);
    auto description = header<nvtxMemHeapDesc_t>();
    description.usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR;
    description.type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
    description.typeSpecificDescSize = sizeof whole;
    description.typeSpecificDesc = &whole;
    heap = nvtxMemHeapRegister(nullptr, &description);
  }

  template <class Description>
  static Description header() {
    Description description{};
    description.extCompatID = NVTX_EXT_COMPATID_MEM;
    description.structSize = sizeof description;
    return description;
  }

  nvtxMemVirtualRangeDesc_t range(std::size_t offset, std::size_t size) const {
    return {size, reinterpret_cast<void*>(a + offset)};
  }

  void allocate(std::size_t offset, std::size_t size) const {
    const nvtxMemVirtualRangeDesc_t region = range(offset, size);
    auto batch = header<nvtxMemRegionsRegisterBatch_t>();
    batch.regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
    batch.heap = heap;
    batch.regionCount = 1;
    batch.regionDescElementSize = sizeof region;
    batch.regionDescElements = &region;
    nvtxMemRegionsRegister(nullptr, &batch);
  }

  void resize(std::size_t offset, std::size_t size) const {
    const nvtxMemVirtualRangeDesc_t region = range(offset, size);
    auto batch = header<nvtxMemRegionsResizeBatch_t>();
    batch.regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
    batch.regionDescCount = 1;
    batch.regionDescElementSize = sizeof region;
    batch.regionDescElements = &region;
    nvtxMemRegionsResize(nullptr, &batch);
  }

  void release(std::size_t offset) const {
    nvtxMemRegionRef_t region{};
    region.pointer = range(offset, 0).ptr;
    auto batch = header<nvtxMemRegionsUnregisterBatch_t>();
    batch.refType = NVTX_MEM_REGION_REF_TYPE_POINTER;
    batch.refCount = 1;
    batch.refElementSize = sizeof region;
    batch.refElements = &region;
    nvtxMemRegionsUnregister(nullptr, &batch);
  }

  nvtxMemHeapHandle_t heap = nullptr;
};

}  // namespace

TEST_CASE_FIXTURE(Pool, "pools: a kernel may fill a region, and is reported one word past it, and goes on") {
  allocate(512, 400);
  store(a + 512, 100);
  MUST(cu().cuCtxSynchronize());
  store(a + 512, 101);
  MUST(cu().cuCtxSynchronize());
  const std::string report = problem();
  CHECK_HAS(report, "0 bytes past the end of the region at buffer1+512 (400 bytes)");
  CHECK_HAS(report, "write by block (0,0,0) thread (100,0,0) at PTX line 10");
}

TEST_CASE_FIXTURE(Pool, "pools: a region that is released serves the work that was queued before, and no later work") {
  allocate(0, 400);
  store(a, 100);
  release(0);
  MUST(cu().cuCtxSynchronize());
  store(a, 1);
  CHECK_HAS(problem_of_work(), "in no live region of the pool that NVTX declares");
}

TEST_CASE_FIXTURE(Pool, "pools: a memset past a region is reported, until the region grows or the heap is gone") {
  allocate(0, 400);
  MUST(cu().cuMemsetD8(a, 0, 401));
  CHECK_HAS(problem(), "cuMemsetD8: the destination has bytes at offset 400 of buffer1");
  MUST(cu().cuMemsetD8(a, 0, bytes));  // as an allocator clears its heap
  resize(0, 401);
  MUST(cu().cuMemsetD8(a, 0, 401));
  nvtxMemHeapUnregister(nullptr, heap);
  MUST(cu().cuMemsetD8(a, 0, 402));
}

TEST_CASE_FIXTURE(Pool, "pools: a reset ends every region, and leaves other memory alone") {
  allocate(0, 400);
  nvtxMemHeapReset(nullptr, heap);
  store(b, 100);
  MUST(cu().cuCtxSynchronize());
  store(a, 1);
  CHECK_HAS(problem_of_work(), "in no live region");
}

#else

TEST_CASE("pools: those that NVTX declares") { skip("it needs Linux, and nvToolsExtMem.h from CUDA 13"); }

#endif
