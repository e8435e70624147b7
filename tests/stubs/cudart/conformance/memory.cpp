#include <numeric>

#include "show.hpp"

namespace {

void show_pointer(const char* what, const void* pointer) {
  cudaPointerAttributes found;
  MUST(cudaPointerGetAttributes(&found, pointer));
  const auto which = [&](const void* other) { return other == nullptr ? "null" : other == pointer ? "same" : "other"; };
  std::printf("%s: type %d, device %d, device pointer %s, host pointer %s\n", what, found.type, found.device,
              which(found.devicePointer), which(found.hostPointer));
}

}  // namespace

SECTION(allocation) {
  void* pointer = &pointer;
  SHOW(cudaMalloc(&pointer, 0));
  SHOW(pointer == nullptr);
  SHOW(cudaMalloc(nullptr, 4));
  pointer = &pointer;
  SHOW(cudaMalloc(&pointer, size_t{1} << 46));
  SHOW(pointer == nullptr);
  SHOW(cudaMalloc(&pointer, 100));
  SHOW(reinterpret_cast<size_t>(pointer) % 256);
  show_pointer("device", static_cast<char*>(pointer) + 8);
  SHOW(cudaFree(static_cast<char*>(pointer) + 8));
  SHOW(cudaFreeHost(pointer));
  SHOW(cudaFree(pointer));
  SHOW(cudaFree(pointer));
  SHOW(cudaFree(nullptr));
  SHOW(cudaFreeHost(nullptr));
  show_pointer("pageable", &pointer);
  show_pointer("null", nullptr);
  size_t pitch = 1;
  SHOW(cudaMallocPitch(&pointer, &pitch, 0, 4));
  SHOW(pointer == nullptr);
  SHOW(pitch);
  SHOW(cudaMallocHost(&pointer, 0));
  SHOW(pointer == nullptr);
  SHOW(cudaMallocManaged(&pointer, 0));
  SHOW(cudaMallocManaged(&pointer, 4, 77));
}

SECTION(host_memory) {
  int *pinned = nullptr, *mapped = nullptr;
  unsigned flags = 0;
  SHOW(cudaHostAlloc(&pinned, 64, cudaHostAllocMapped | cudaHostAllocPortable));
  show_pointer("pinned", pinned);
  SHOW(cudaHostGetFlags(&flags, pinned));
  SHOW(flags);
  SHOW(cudaHostGetDevicePointer(&mapped, pinned, 0));
  SHOW(mapped == pinned);
  SHOW(cudaFree(pinned));
  SHOW(cudaMallocHost(&pinned, 64));
  SHOW(cudaFreeHost(pinned));
  std::vector<int> pageable(1 << 16);
  SHOW(cudaHostGetDevicePointer(&mapped, pageable.data(), 0));
  SHOW(cudaHostRegister(pageable.data(), 4096, cudaHostRegisterDefault));
  SHOW(cudaHostRegister(pageable.data(), 4096, cudaHostRegisterDefault));
  SHOW(cudaHostUnregister(pageable.data()));
  SHOW(cudaHostUnregister(pageable.data()));
}

SECTION(managed_memory) {
  int* values = nullptr;
  SHOW(cudaMallocManaged(&values, 4096));
  show_pointer("managed", values);
  values[0] = 5;
#if CUDART_VERSION >= 13000
  const cudaMemLocation device{cudaMemLocationTypeDevice, 0};
  SHOW(cudaMemPrefetchAsync(values, 4096, device, 0));
#else
  const int device = 0;
  show("cudaMemPrefetchAsync(values, 4096, device, 0)", cudaMemPrefetchAsync(values, 4096, device));
#endif
  SHOW(cudaMemAdvise(values, 4096, cudaMemAdviseSetReadMostly, device));
  int read_mostly = 0;
  SHOW(cudaMemRangeGetAttribute(&read_mostly, 4, cudaMemRangeAttributeReadMostly, values, 4096));
  SHOW(read_mostly);
  SHOW(cudaStreamAttachMemAsync(nullptr, values, 0, cudaMemAttachGlobal));
  show_device("copied from managed memory", values, 1);
  SHOW(cudaFree(values));
}

SECTION(copies) {
  int host[4] = {1, 2, 3, 4}, back[4] = {};
  int *first = zeroed(4), *second = zeroed(4);
  SHOW(cudaMemcpy(first, host, 16, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(second, first + 1, 12, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(back, second, 16, cudaMemcpyDefault));
  SHOW(back[2]);
  SHOW(cudaMemcpy(back, host, 16, cudaMemcpyHostToHost));
  SHOW(back[2]);
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(first, host, 16, static_cast<cudaMemcpyKind>(9)));
  SHOW(cudaMemcpy(first, host, 16, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(back, first, 16, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(second, first, 16, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(second, first, 16, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(second, host, 16, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(second, host, 16, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(first + 1, host, 16, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpyPeer(second, 0, first, 0, 8));
  SHOW(cudaMemcpyPeer(second, 0, first, 99, 8));
  SHOW(cudaMemcpyAsync(second + 2, host, 8, cudaMemcpyHostToDevice));
  show_device("second", second, 4);
  SHOW(cudaMemset(first, 0x102, 4));
  SHOW(cudaMemsetAsync(first + 1, 0xff, 4));
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemset(first, 0, 4096));
  SHOW(cudaMemset(host, 0, 4));
  show_device("first", first, 4);
}

SECTION(pitched_copies) {
  int host[24], back[24] = {};
  std::iota(host, host + 24, 0);
  char* rows = nullptr;
  size_t pitch = 0;
  SHOW(cudaMallocPitch(&rows, &pitch, 16, 6));
  SHOW(pitch);
  SHOW(cudaMemcpy2D(rows, pitch, host, 16, 16, 6, cudaMemcpyHostToDevice));
  SHOW(cudaMemset2D(rows + 4, pitch, 0, 4, 3));
  SHOW(cudaMemcpy2DAsync(back, 8, rows, pitch, 8, 6, cudaMemcpyDefault));
  SHOW(cudaDeviceSynchronize());
  SHOW(std::accumulate(back, back + 12, 0));
  SHOW(cudaMemcpy2D(rows, pitch, host, 8, 16, 6, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(rows, pitch, host, 16, 0, 6, cudaMemcpyHostToDevice));
  SHOW(cudaMemset2D(rows, 4, 0, 8, 2));

  cudaPitchedPtr box;
  const cudaExtent whole = make_cudaExtent(16, 3, 2);
  SHOW(cudaMalloc3D(&box, whole));
  SHOW(box.xsize * box.ysize);
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(host, 16, 16, 3);
  copy.dstPtr = box;
  copy.extent = whole;
  copy.kind = cudaMemcpyHostToDevice;
  SHOW(cudaMemcpy3D(&copy));
  SHOW(cudaMemset3D(box, 0, make_cudaExtent(8, 2, 2)));
  copy.srcPtr = box;
  copy.srcPos = make_cudaPos(4, 1, 1);
  copy.dstPtr = make_cudaPitchedPtr(back, 8, 8, 2);
  copy.extent = make_cudaExtent(8, 2, 1);
  copy.kind = cudaMemcpyDeviceToHost;
  SHOW(cudaMemcpy3DAsync(&copy));
  SHOW(cudaDeviceSynchronize());
  std::printf("corner = %d %d %d %d\n", back[0], back[1], back[2], back[3]);
  copy.extent.width = 12;
  SHOW(cudaMemcpy3D(&copy));
  copy.srcPtr.ptr = nullptr;
  SHOW(cudaMemcpy3D(&copy));
  SHOW(cudaMemcpy3D(nullptr));
}

SECTION(pools) {
  cudaStream_t stream;
  MUST(cudaStreamCreate(&stream));
  int* values = nullptr;
  SHOW(cudaMallocAsync(&values, 64, stream));
  SHOW(cudaMemsetAsync(values, 1, 64, stream));
  SHOW(cudaStreamSynchronize(stream));
  show_device("from the default pool", values, 1);
  SHOW(cudaFreeAsync(values, stream));
  SHOW(cudaMallocAsync(&values, 0, stream));
  SHOW(values == nullptr);
  SHOW(cudaFreeAsync(nullptr, stream));
  cudaMemPool_t pool;
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  SHOW(cudaMemPoolCreate(&pool, &properties));
  unsigned long long bytes = 1 << 30;
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes));
  SHOW(cudaMallocFromPoolAsync(&values, 1024, pool, stream));
  SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
  SHOW(bytes);
  SHOW(cudaFreeAsync(values, stream));
  SHOW(cudaStreamSynchronize(stream));
  SHOW(cudaMemPoolTrimTo(pool, 0));
  SHOW(cudaMemPoolDestroy(pool));
  SHOW(cudaDeviceGetDefaultMemPool(&pool, 0));
  SHOW(cudaDeviceGetDefaultMemPool(&pool, 99));
}
