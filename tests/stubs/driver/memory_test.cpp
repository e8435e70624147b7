// Pools, virtual memory, managed memory, copies of boxes and batches, and peers.
#include <functional>
#include <numeric>

#include "stubs/driver/fixture.hpp"

namespace {

constexpr CUmemLocation first_gpu{CU_MEM_LOCATION_TYPE_DEVICE, 0};

std::uint64_t pool_attribute(CUmemoryPool pool, CUmemPool_attribute attribute) {
  cuuint64_t value = 0;
  DO(cuMemPoolGetAttribute(pool, attribute, &value));
  return value;
}

int range_attribute(CUmem_range_attribute attribute, CUdeviceptr address, std::size_t size) {
  int value = 99;
  DO(cuMemRangeGetAttribute(&value, sizeof value, attribute, address, size));
  return value;
}

#if CUDA_VERSION >= 13000
int advise(CUdeviceptr address, std::size_t size, CUmem_advise advice) {
  return cu().cuMemAdvise(address, size, advice, first_gpu);
}
int prefetch(CUdeviceptr address, std::size_t size, CUstream stream) {
  return cu().cuMemPrefetchAsync(address, size, first_gpu, 0, stream);
}
#else
int advise(CUdeviceptr address, std::size_t size, CUmem_advise advice) {
  return cu().cuMemAdvise(address, size, advice, 0);
}
int prefetch(CUdeviceptr address, std::size_t size, CUstream stream) {
  return cu().cuMemPrefetchAsync(address, size, 0, stream);
}
#endif

}  // namespace

TEST_CASE_FIXTURE(DriverApi, "memory: a large allocation starts on a page") {
  zeroed(2);
  CHECK(zeroed(4 << 20) % (2 << 20) == 0);
}

TEST_CASE_FIXTURE(DriverApi, "memory: a query of an unknown pointer leaves the caller's default") {
  unsigned type = 7;
  GIVES(CUDA_ERROR_INVALID_VALUE, cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address_of(&type)));
  CHECK(type == 7);
}

TEST_CASE_FIXTURE(DriverApi, "memory: a pool keeps what its threshold allows, until it is trimmed") {
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = first_gpu;
  CUmemoryPool pool = nullptr;
  DO(cuMemPoolCreate(&pool, &properties));
  cuuint64_t threshold = ~0ULL;
  DO(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
  DO(cuDeviceSetMemPool(0, pool));

  CUdeviceptr address = 0;
  DO(cuMemAllocAsync(&address, 1 << 20, stream));
  MUST(launch("store", stream, address, 3));
  CHECK(read(address)[0] == 3);
  CUmemoryPool owner = nullptr;
  DO(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address));
  CHECK(owner == pool);
  CHECK(pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT) == 1 << 20);
  DO(cuMemFreeAsync(address, stream));
  DO(cuStreamSynchronize(stream));
  CHECK(pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT) == 0);
  CHECK(pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH) == 1 << 20);
  CHECK(pool_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) == 32 << 20);
  DO(cuMemPoolTrimTo(pool, 0));
  CHECK(pool_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) == 0);

  DO(cuMemPoolDestroy(pool));
  DO(cuDeviceGetMemPool(&pool, 0));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemPoolDestroy(pool));
}

TEST_CASE_FIXTURE(DriverApi, "memory: mappings adjoin, alias, and outlive their handles") {
  allow_output();
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = first_gpu;
  std::size_t page = 0;
  DO(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  CUmemGenericAllocationHandle handles[2] = {};
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemCreate(handles, page / 2, &properties, 0));
  for (CUmemGenericAllocationHandle& handle : handles) DO(cuMemCreate(&handle, page, &properties, 0));
  CUdeviceptr base = 0;
  DO(cuMemAddressReserve(&base, 3 * page, 0, 0, 0));
  for (std::size_t i = 0; i < 3; ++i) DO(cuMemMap(base + i * page, page, 0, handles[i % 2], 0));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemMap(base, page, 0, handles[1], 0));
  for (const CUmemGenericAllocationHandle handle : handles) DO(cuMemRelease(handle));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemsetD32(base, 0, 1));
  const CUmemAccessDesc access{first_gpu, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  DO(cuMemSetAccess(base, 3 * page, &access, 1));

  const CUdeviceptr seam = base + page - sizeof(int);
  DO(cuMemsetD32Async(seam, 4, 2, stream));
  Arguments arguments(seam, 2);
  DO(cuLaunchKernel(kernel("append"), 1, 1, 1, 2, 1, 1, 0, stream, arguments.pointers, nullptr));
  CHECK(read(seam, 2) == Ints{42, 42});
  CHECK(read(seam + 2 * page)[0] == 42);

  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemAddressFree(base, 3 * page));
  DO(cuMemUnmap(base, 3 * page));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemsetD32(base, 0, 1));
  DO(cuMemAddressFree(base, 3 * page));
}

TEST_CASE_FIXTURE(DriverApi, "memory: advice holds for the pages that it was given for") {
  constexpr std::size_t half = 2 << 20;
  CUdeviceptr managed = 0;
  DO(cuMemAllocManaged(&managed, 2 * half, CU_MEM_ATTACH_GLOBAL));
  MUST(advise(managed, half, CU_MEM_ADVISE_SET_READ_MOSTLY));
  MUST(advise(managed + half, half, CU_MEM_ADVISE_SET_PREFERRED_LOCATION));
  MUST(advise(managed, 2 * half, CU_MEM_ADVISE_SET_ACCESSED_BY));
  CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, managed, half) == 1);
  CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, managed, half + 1) == 0);
  CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, managed + half, half) == 0);
  CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, managed, 2 * half) == CU_DEVICE_INVALID);
  Ints users(2);
  DO(cuMemRangeGetAttribute(users.data(), 8, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, managed, 2 * half));
  CHECK(users == Ints{0, CU_DEVICE_INVALID});

  *reinterpret_cast<int*>(managed) = 1;
  CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, managed, half) == CU_DEVICE_INVALID);
  DO(cuStreamAttachMemAsync(stream, managed, 0, CU_MEM_ATTACH_SINGLE));
  MUST(prefetch(managed, half, stream));
  MUST(launch("append", stream, managed, 2));
  DO(cuStreamSynchronize(stream));
  CHECK(*reinterpret_cast<int*>(managed) == 12);
  CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, managed, half) == 0);

  CHECK(advise(words, 4, CU_MEM_ADVISE_SET_READ_MOSTLY) == 1);
  CHECK(prefetch(words, 4, stream) == 1);
  CHECK(prefetch(managed, 0, stream) == 1);
  GIVES(CUDA_ERROR_INVALID_VALUE, cuStreamAttachMemAsync(nullptr, managed, 0, CU_MEM_ATTACH_SINGLE));
}

TEST_CASE_FIXTURE(DriverApi, "memory: a 3D copy takes a box out of a volume, and stays within its pitch") {
  Ints volume(27);
  std::iota(volume.begin(), volume.end(), 0);
  CUDA_MEMCPY3D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = volume.data();
  copy.srcPitch = 12;
  copy.srcHeight = 3;
  copy.srcXInBytes = 4;
  copy.srcY = 1;
  copy.srcZ = 1;
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.dstDevice = words;
  copy.dstPitch = 8;
  copy.dstHeight = 2;
  copy.WidthInBytes = 8;
  copy.Height = 2;
  copy.Depth = 2;
  DO(cuMemcpy3DAsync(&copy, stream));
  CHECK(read(words, 9) == Ints{13, 14, 16, 17, 22, 23, 25, 26, 0});
  copy.dstDevice = words + 4;
  copy.dstPitch = 0;
  copy.dstHeight = 0;
  DO(cuMemcpy3D(&copy));
  CHECK(read(words, 9) == Ints{13, 13, 14, 16, 17, 22, 23, 25, 26});
  copy.srcXInBytes = 8;
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpy3D(&copy));
  copy.srcXInBytes = 0;
  copy.dstHeight = 1;
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpy3D(&copy));
}

TEST_CASE_FIXTURE(DriverApi, "memory: a pageable source may be changed as soon as the call returns") {
  int value = 0;
  for (value = 1; value <= 3; ++value) DO(cuMemcpyHtoDAsync(words + sizeof value * (value - 1), &value, 4, stream));
  CHECK(read(words, 3) == Ints{1, 2, 3});
}

#if CUDA_VERSION >= 13000
TEST_CASE_FIXTURE(DriverApi, "memory: a batch of copies") {
  int* host = pinned(3);
  std::iota(host, host + 3, 1);
  CUdeviceptr to[] = {words + 8, words};
  CUdeviceptr from[] = {address_of(host), address_of(host + 1)};
  std::size_t sizes[] = {4, 8};
  std::size_t first = 0;
  CUmemcpyAttributes attributes{};
  attributes.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  DO(cuMemcpyBatchAsync(to, from, sizes, 2, &attributes, &first, 1, stream));
  CHECK(read(words, 3) == Ints{2, 3, 1});
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpyBatchAsync(to, from, sizes, 2, &attributes, &first, 1, nullptr));
}
#endif

TEST_CASE_FIXTURE(DriverApi, "memory: a free that fails after a fault frees nothing") {
  allow_output();
  int* host = pinned(1);
  MUST(launch("store", stream, 64, 1));
  GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuCtxSynchronize());
  GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuMemFree(words));
  GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuMemFree(words));
  GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuMemFreeHost(host));
  *host = 1;
}

TEST_CASE_FIXTURE(DriverApi, "peers: a copy waits for the work of both devices") {
  const CUcontext second = second_context();
  MUST(launch("store", stream, words, 5));
  DO(cuCtxPushCurrent(second));
  const CUdeviceptr there = zeroed(1);
  DO(cuMemcpyPeer(there, second, words, device.native(), 4));
  CHECK(read(there)[0] == 5);
  DO(cuCtxPopCurrent(nullptr));
}

TEST_CASE_FIXTURE(DriverApi, "peers: a kernel reaches another device's memory while access is enabled") {
  const CUcontext second = second_context();
  int possible = 0;
  DO(cuDeviceCanAccessPeer(&possible, 0, 1));
  if (possible == 0) skip("the two GPUs cannot be peers");
  DO(cuCtxPushCurrent(second));
  const CUdeviceptr there = zeroed(1);
  DO(cuCtxPopCurrent(nullptr));
  DO(cuCtxEnablePeerAccess(second, 0));
  GIVES(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, cuCtxEnablePeerAccess(second, 0));
  MUST(launch("append", stream, there, 7));
  CHECK(read(there)[0] == 7);
  DO(cuCtxDisablePeerAccess(second));
  GIVES(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, cuCtxDisablePeerAccess(second));
  allow_output();
  MUST(launch("append", stream, there, 7));
  GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuCtxSynchronize());
}

TEST_CASE_FIXTURE(DriverApi, "memory: what only the host can do to it ruins a capture") {
  CUdeviceptr managed = 0;
  DO(cuMemAllocManaged(&managed, 64, CU_MEM_ATTACH_GLOBAL));
  Ints host(16);
  CUdeviceptr address = 0;
  const std::function<int()> calls[] = {[&] { return prefetch(managed, 64, stream); },
                                        [&] { return advise(managed, 64, CU_MEM_ADVISE_SET_READ_MOSTLY); },
                                        [&] { return cu().cuMemHostRegister(host.data(), 64, 0); },
                                        [&] { return cu().cuMemAllocAsync(&address, 64, other); }};
  for (const auto& call : calls) {
    CUgraph graph = nullptr;
    DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(call() == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    GIVES(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));
  }
}
