// Copies and memsets. Each is a rectangle, of one row unless it is 2D.
#include <algorithm>
#include <cstring>

#include "driver/journal.hpp"
#include "driver/scheduler.hpp"

namespace cushim::sim {
namespace {

enum class Side { host, device, either };

/// One end of a copy.
struct Rows {
  std::uint64_t address;
  Side side;
  std::size_t pitch = 0;

  /// Checks that they may be touched. Another device's may: the real driver copies between devices.
  std::byte* bytes(std::size_t width, std::size_t height, std::string_view what) const {
    AddressSpace& memory = gpu().memory;
    const std::size_t extent = extent_of(width, height);
    if (side == Side::host || (side == Side::either && !AddressSpace::is_device_address(address))) {
      return memory.host_bytes(reinterpret_cast<void*>(address), extent, what);
    }
    const Allocation* found = memory.find(address);
    return memory.bytes(address, extent, found ? *found->context : current_context(), what);
  }

  std::size_t extent_of(std::size_t width, std::size_t height) const {
    require(height == 1 || (pitch >= width && pitch < (1ULL << 31) && height < (1ULL << 31)), CUDA_ERROR_INVALID_VALUE,
            "the pitch is below the width, or too large");
    return pitch * (height - 1) + width;
  }

  bool pageable() const { return !AddressSpace::is_device_address(address) && !gpu().memory.find(address); }
};

Rows host_rows(const void* pointer) { return {reinterpret_cast<std::uintptr_t>(pointer), Side::host}; }
Rows device_rows(CUdeviceptr address) { return {address, Side::device}; }
Rows any_rows(CUdeviceptr address) { return {address, Side::either}; }

/// A function without "Async" is given no stream.
using MaybeStream = std::optional<CUstream>;

Stream& stream_for_copy(MaybeStream handle) {
  Stream& stream = find_stream(handle.value_or(nullptr));
  check_fault(*stream.context);
  return stream;
}

std::string shape(std::size_t width, std::size_t height) {
  return height == 1 ? text("bytes=", width) : text("bytes=", width, "x", height);
}

void move_rows(std::byte* to, std::size_t to_pitch, const std::byte* from, std::size_t from_pitch, std::size_t width,
               std::size_t height) {
  for (std::size_t row = 0; row < height; ++row) std::memmove(to + row * to_pitch, from + row * from_pitch, width);
}

CUresult copy(Rows to, Rows from, std::size_t width, MaybeStream handle = {}, std::size_t height = 1) {
  Stream& stream = stream_for_copy(handle);
  if (width == 0 || height == 0) return CUDA_SUCCESS;
  to.bytes(width, height, "the destination");
  const std::byte* source = from.bytes(width, height, "the source");
  log_entry(stream, testing::Call::Kind::copy,
            text("to=", gpu().memory.name_of(to.address), " from=", gpu().memory.name_of(from.address), " ",
                 shape(width, height)));

  // The caller may reuse a pageable source at once, so the real driver stages it too.
  std::shared_ptr<std::vector<std::byte>> staged;
  if (from.pageable() && !stream.capture)
    staged = std::make_shared<std::vector<std::byte>>(source, source + from.extent_of(width, height));
  enqueue_work(stream, [=] {
    move_rows(to.bytes(width, height, "a copy's destination"), to.pitch,
              staged ? staged->data() : from.bytes(width, height, "a copy's source"), from.pitch, width, height);
  });
  const bool within_device =
      AddressSpace::is_device_address(to.address) && AddressSpace::is_device_address(from.address);
  if (!stream.capture && (handle ? to.pageable() : !within_device)) synchronize(stream);
  return CUDA_SUCCESS;
}

CUresult copy_2d(const CUDA_MEMCPY2D* description, MaybeStream handle = {}) {
  const CUDA_MEMCPY2D& d = out(description);
  const auto rows = [](CUmemorytype type, const void* host, CUdeviceptr device, std::size_t x, std::size_t y,
                       std::size_t pitch) {
    if (type == CU_MEMORYTYPE_ARRAY) reject(CUDA_ERROR_NOT_SUPPORTED, "CUDA arrays are not simulated");
    require(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED, CUDA_ERROR_INVALID_VALUE,
            "there is no such memory type");
    const Rows base = type == CU_MEMORYTYPE_HOST     ? host_rows(host)
                      : type == CU_MEMORYTYPE_DEVICE ? device_rows(device)
                                                     : any_rows(device);
    return Rows{base.address + y * pitch + x, base.side, pitch};
  };
  return copy(rows(d.dstMemoryType, d.dstHost, d.dstDevice, d.dstXInBytes, d.dstY, d.dstPitch),
              rows(d.srcMemoryType, d.srcHost, d.srcDevice, d.srcXInBytes, d.srcY, d.srcPitch), d.WidthInBytes, handle,
              d.Height);
}

template <class T>
CUresult fill(CUdeviceptr address, T value, std::size_t count, MaybeStream handle = {}, std::size_t pitch = 0,
              std::size_t height = 1) {
  Stream& stream = stream_for_copy(handle);
  if (count == 0 || height == 0) return CUDA_SUCCESS;
  require(address % sizeof(T) == 0 && pitch % sizeof(T) == 0 && count < (1ULL << 60), CUDA_ERROR_INVALID_VALUE,
          "the address or pitch is misaligned");
  const std::size_t width = count * sizeof(T), extent = Rows{address, Side::device, pitch}.extent_of(width, height);
  gpu().memory.check(address, extent, *stream.context, "the destination");
  log_entry(stream, testing::Call::Kind::copy,
            text("to=", gpu().memory.name_of(address), " value=", unsigned{value}, " ", shape(width, height)));
  enqueue_work(stream, [=] {
    Allocation& target = gpu().memory.check(address, extent, current_context(), "a memset's destination");
    // A workspace that is zeroed and never touched then costs the host nothing.
    if (sizeof(T) == 1 && width == target.size && !target.on_host()) {
      target.storage.reset();
      target.fill = static_cast<std::byte>(value);
      return;
    }
    for (std::size_t row = 0; row < height; ++row) {
      std::fill_n(reinterpret_cast<T*>(target.bytes() + (address - target.address) + row * pitch), count, value);
    }
  });
  if (!handle && !AddressSpace::is_device_address(address)) synchronize(stream);
  return CUDA_SUCCESS;
}

}  // namespace

namespace driver {

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t n) { return copy(any_rows(to), any_rows(from), n); }
CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t n) {
  return copy(device_rows(to), host_rows(from), n);
}
CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t n) { return copy(host_rows(to), device_rows(from), n); }
CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t n) {
  return copy(device_rows(to), device_rows(from), n);
}
CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t n) {
  return copy(device_rows(to), device_rows(from), n);
}
CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D* what) { return copy_2d(what); }
CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D* what) { return copy_2d(what); }

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t n, CUstream s) {
  return copy(any_rows(to), any_rows(from), n, s);
}
CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t n, CUstream s) {
  return copy(device_rows(to), host_rows(from), n, s);
}
CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t n, CUstream s) {
  return copy(host_rows(to), device_rows(from), n, s);
}
CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t n, CUstream s) {
  return copy(device_rows(to), device_rows(from), n, s);
}
CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t n, CUstream s) {
  return copy(device_rows(to), device_rows(from), n, s);
}
CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* what, CUstream s) { return copy_2d(what, s); }

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t n) { return fill(to, value, n); }
CUresult cuMemsetD16_v2(CUdeviceptr to, unsigned short value, size_t n) { return fill(to, value, n); }
CUresult cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t n) { return fill(to, value, n); }
CUresult cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, unsigned char value, size_t n, size_t rows) {
  return fill(to, value, n, {}, pitch, rows);
}
CUresult cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, unsigned short value, size_t n, size_t rows) {
  return fill(to, value, n, {}, pitch, rows);
}
CUresult cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, unsigned value, size_t n, size_t rows) {
  return fill(to, value, n, {}, pitch, rows);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t n, CUstream s) { return fill(to, value, n, s); }
CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t n, CUstream s) { return fill(to, value, n, s); }
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t n, CUstream s) { return fill(to, value, n, s); }
CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t n, size_t rows, CUstream s) {
  return fill(to, value, n, s, pitch, rows);
}
CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t n, size_t rows, CUstream s) {
  return fill(to, value, n, s, pitch, rows);
}
CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t n, size_t rows, CUstream s) {
  return fill(to, value, n, s, pitch, rows);
}

}  // namespace driver
}  // namespace cushim::sim
