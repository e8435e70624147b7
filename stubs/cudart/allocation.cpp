// Allocation. Unlike the driver, cudart takes a size of 0, and answers it with null.
#include <cstddef>
#include <cstring>
#include <iterator>
#include <limits>

#include "cudart/memory.hpp"

namespace cushim::sim::cudart {
namespace {

/// Calls a function of the driver that takes the place for the address first.
template <class Allocate, class... Arguments>
void allocate_with(Allocate* allocate, void** pointer, bool is_empty, Arguments... arguments) {
  pointee(pointer) = nullptr;
  if (is_empty) return;
  CUdeviceptr address = 0;
  check(allocate(&address, arguments...));
  *pointer = pointer_to(address);
}

}  // namespace

void cudaMalloc(void** pointer, size_t size) { allocate_with(cuMemAlloc_v2, pointer, size == 0, size); }

void cudaMallocManaged(void** pointer, size_t size, unsigned flags) {
  allocate_with(cuMemAllocManaged, pointer, size == 0, size, flags);
}

void cudaMallocAsync(void** pointer, size_t size, cudaStream_t stream) {
  allocate_with(cuMemAllocAsync, pointer, size == 0, size, stream);
}

void cudaMallocFromPoolAsync(void** pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
  allocate_with(cuMemAllocFromPoolAsync, pointer, size == 0, size, pool, stream);
}

void cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  constexpr unsigned element_size = 4;
  pointee(pitch) = 0;
  allocate_with(cuMemAllocPitch_v2, pointer, width == 0 || height == 0, pitch, width, height, element_size);
}

void cudaMalloc3D(cudaPitchedPtr* box, cudaExtent extent) {
  pointee(box) = {nullptr, 0, extent.width, extent.height};
  const bool fits = extent.depth == 0 || extent.height <= std::numeric_limits<std::size_t>::max() / extent.depth;
  expect(fits, cudaErrorMemoryAllocation);
  cudaMallocPitch(&box->ptr, &box->pitch, extent.width, extent.height * extent.depth);
}

void cudaHostAlloc(void** pointer, size_t size, unsigned flags) {
  pointee(pointer) = nullptr;
  if (size > 0) check(cuMemHostAlloc(pointer, size, flags));
}

/// The driver takes null too, and answers it with the sticky error if there is one.
void cudaFree(void* pointer) { check(cuMemFree_v2(address_of(pointer))); }

void cudaFreeAsync(void* pointer, cudaStream_t stream) {
  if (pointer) check(cuMemFreeAsync(address_of(pointer), stream));
}

void cudaFreeHost(void* pointer) {
  if (pointer) check(cuMemFreeHost(pointer));
}

cudaPointerAttributes attributes_of(const void* pointer) {
  unsigned type = 0, managed = 0;
  int device = 0;
  CUdeviceptr on_device = 0;
  void* on_host = nullptr;
  CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                     CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                     CU_POINTER_ATTRIBUTE_HOST_POINTER};
  void* answers[] = {&type, &managed, &device, &on_device, &on_host};
  check(cuPointerGetAttributes(std::size(questions), questions, answers, address_of(pointer)));
  const bool is_known = type != 0;
  cudaPointerAttributes attributes{};
  attributes.type = managed != 0 ? cudaMemoryTypeManaged : static_cast<cudaMemoryType>(type);
  attributes.device = is_known ? device : cudaInvalidDeviceId;
  attributes.devicePointer = is_known ? pointer_to(on_device) : nullptr;
  attributes.hostPointer = is_known ? on_host : const_cast<void*>(pointer);
  return attributes;
}

void cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  // CUDA 12's structure ends here. CUDA 13 has added reserved fields.
  constexpr std::size_t common_size = offsetof(cudaPointerAttributes, hostPointer) + sizeof(void*);
  const cudaPointerAttributes found = attributes_of(pointer);
  std::memcpy(&pointee(attributes), &found, common_size);
}

}  // namespace cushim::sim::cudart
