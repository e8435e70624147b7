// Allocating, freeing, and asking about pointers.
#include <cstring>

#include "driver/scheduler.hpp"

namespace cushim::sim {
namespace {

using Kind = Allocation::Kind;

std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

Allocation& allocate(Kind kind, std::size_t size, Context& context, void* host = nullptr) {
  // A free that is still in a stream's queue may make the room.
  if (kind == Kind::device && size > gpu().memory.free_bytes(context.device)) run_all(context);
  return gpu().memory.allocate(kind, size, context, host);
}

CUresult allocate_now(CUdeviceptr* address, Kind kind, std::size_t size) {
  Context& context = current_context();
  unsafe_during_capture();
  require(address && size > 0, CUDA_ERROR_INVALID_VALUE, "the size is 0, or the result pointer is null");
  return give(address, allocate(kind, size, context).address);
}

CUresult allocate_pinned(void** pointer, std::size_t size) {
  Context& context = current_context();
  unsafe_during_capture();
  out(pointer) = nullptr;
  return size == 0 ? CUDA_SUCCESS
                   : give(pointer, reinterpret_cast<void*>(allocate(Kind::pinned, size, context).address));
}

Allocation& to_free(std::uint64_t address, Kind kind, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  Allocation* found = gpu().memory.find(address);
  if (found && (found->freed || found->freeing)) reject(otherwise, text(found->name, " is freed twice"));
  if (!found || found->address != address)
    reject(otherwise, text("the pointer starts no allocation: it is ", gpu().memory.describe(address)));
  if (found->kind != kind && !(kind == Kind::device && found->kind == Kind::managed)) {
    reject(otherwise, text(found->name, " was not allocated in the way that this function frees"));
  }
  return *found;
}

CUresult free_now(Allocation& allocation) {
  Context& context = *allocation.context;
  unsafe_during_capture();
  if (!allocation.pooled) run_all(context);  // the real driver waits for the device too, except for a pool's memory
  gpu().memory.release(allocation);
  return check_fault(context), CUDA_SUCCESS;
}

/// False for an attribute of a pointer that the driver does not know, which is then written as 0.
bool write_pointer_attribute(void* data, CUpointer_attribute attribute, std::uint64_t address) {
  const Allocation* found = gpu().memory.find(address);
  const bool known = found && !found->freed;
  const Allocation none;
  const Allocation& memory = known ? *found : none;
  const auto write = [&](auto value) {
    if (!known) value = {};
    std::memcpy(&out(static_cast<char*>(data)), &value, sizeof value);  // NOLINT(bugprone-sizeof-expression)
    return known;
  };
  const bool is_host = memory.on_host() && memory.kind != Kind::managed;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return write(known && !memory.pooled ? memory.context->handle : nullptr);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return write(static_cast<unsigned>(is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE));
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return write(address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return write(memory.on_host() ? address : 0) && memory.on_host();
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return write(static_cast<unsigned>(memory.kind == Kind::managed));
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return write(known ? memory.context->device : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return write(memory.address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return write(memory.size);
    default: reject(CUDA_ERROR_NOT_SUPPORTED, text("pointer attribute ", attribute, " is not simulated"));
  }
}

}  // namespace

namespace driver {

CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  const Context& context = current_context();
  if (free) *free = gpu().memory.free_bytes(context.device);
  if (total) *total = gpu().config.capacity();
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t size) { return allocate_now(address, Kind::device, size); }

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned) {
  return allocate_now(address, Kind::managed, size);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t height, unsigned element) {
  require(element == 4 || element == 8 || element == 16, CUDA_ERROR_INVALID_VALUE,
          "the element size must be 4, 8 or 16");
  require(width < (1ULL << 31) && height < (1ULL << 31), CUDA_ERROR_OUT_OF_MEMORY, "the width or height is too large");
  out(pitch) = (width + 511) / 512 * 512;
  return allocate_now(address, Kind::device, *pitch * height);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return address == 0 ? CUDA_SUCCESS : free_now(to_free(address, Kind::device));
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream handle) {
  Stream& stream = find_stream(handle);
  check_fault(*stream.context);
  if (stream.capture) reject(CUDA_ERROR_NOT_SUPPORTED, "a graph's memory nodes are not simulated");
  out(address) = 0;
  if (size == 0) return CUDA_SUCCESS;
  Allocation& allocation = allocate(Kind::device, size, *stream.context);
  allocation.pooled = true;
  return give(address, allocation.address);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  Stream& stream = find_stream(handle);
  if (address == 0) return CUDA_SUCCESS;
  if (stream.capture) reject(CUDA_ERROR_NOT_SUPPORTED, "a graph's memory nodes are not simulated");
  to_free(address, Kind::device).freeing = true;
  const auto release = [address] {
    if (Allocation* found = gpu().memory.find(address); found && !found->freed) gpu().memory.release(*found);
    return Outcome{};
  };
  enqueue(stream, {{}, release, true});
  return check_fault(*stream.context), CUDA_SUCCESS;
}

CUresult cuMemAllocHost_v2(void** pointer, size_t size) { return allocate_pinned(pointer, size); }

CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned) { return allocate_pinned(pointer, size); }

CUresult cuMemFreeHost(void* pointer) {
  return pointer ? free_now(to_free(address_of(pointer), Kind::pinned)) : CUDA_SUCCESS;
}

CUresult cuMemHostRegister_v2(void* pointer, size_t size, unsigned) {
  Context& context = current_context();
  require(pointer && size > 0, CUDA_ERROR_INVALID_VALUE, "the range is empty");
  gpu().memory.host_bytes(pointer, 1, "the range");
  const auto next = gpu().memory.all().lower_bound(address_of(pointer));
  const bool overlaps = gpu().memory.find(address_of(pointer)) ||
                        (next != gpu().memory.all().end() && next->first - address_of(pointer) < size);
  require(!overlaps, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "some of the range is pinned already");
  allocate(Kind::registered, size, context, pointer);
  return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void* pointer) {
  return free_now(to_free(address_of(pointer), Kind::registered, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED));
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* pointer, unsigned) {
  const Allocation* found = gpu().memory.find(address_of(pointer));
  require(found && found->on_host(), CUDA_ERROR_INVALID_VALUE, "the memory is not pinned");
  return give(address, address_of(pointer));
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr* base, size_t* size, CUdeviceptr address) {
  current_context();
  const Allocation* found = gpu().memory.find(address);
  require(found && !found->freed, CUDA_ERROR_NOT_FOUND, "the address is in no allocation");
  if (base) *base = found->address;
  if (size) *size = found->size;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr address) {
  return write_pointer_attribute(data, attribute, address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** data, CUdeviceptr address) {
  require(attributes && data, CUDA_ERROR_INVALID_VALUE, "a list is null");
  for (unsigned i = 0; i < count; ++i) write_pointer_attribute(data[i], attributes[i], address);
  return CUDA_SUCCESS;
}

}  // namespace driver
}  // namespace cushim::sim
