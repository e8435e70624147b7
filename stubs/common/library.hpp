// What the stand-ins for cuBLAS, cuBLASLt and cuDNN share: objects behind handles, and arrays of numbers.
#pragma once

#include <cstdio>
#include <cstring>
#include <map>
#include <optional>
#include <vector>

#include "common/floats.hpp"
#include "common/services.hpp"

namespace cushim::sim {

/// One kind of handle or descriptor. `bad` is the library's status for one that is null or stale.
template <class Handle, class Object, int bad>
class Objects {
 public:
  explicit constexpr Objects(const char* kind) : kind_(kind) {}

  void add(Handle* result, Object object = {}) {
    require(result != nullptr, bad, "the result pointer is null");
    *result = reinterpret_cast<Handle>(services().track(kind_));
    table().emplace(*result, std::move(object));
  }

  Object& at(Handle handle) {
    if (!handle) fail(bad, text("the ", kind_, " is null"));
    const auto found = table().find(handle);
    if (found == table().end()) reject(bad, text("the ", kind_, " was destroyed, or never made"));
    return found->second;
  }

  void remove(Handle handle) {
    at(handle);
    table().erase(handle);
    services().untrack(reinterpret_cast<std::uint64_t>(handle));
  }

 private:
  // Never destroyed, since a program may release a handle from its own destructors.
  std::map<Handle, Object>& table() { return table_ ? *table_ : *(table_ = new std::map<Handle, Object>); }

  const char* kind_;
  std::map<Handle, Object>* table_ = nullptr;
};

/// Where a handle works.
struct Session {
  CUctx_st* context = nullptr;
  CUstream_st* stream = nullptr;

  static Session begin(const char* library, int status) {
    require(services().provides(library), status, "the simulated host lacks this library");
    return {take(services().current_context(), status).handle};
  }

  void check_usable(int status) const {
    if (take(services().current_context(), status).handle != context)
      reject(status, "the handle was made in another context than the current one");
    if (take(services().stream_info(stream), status).context != context)
      reject(status, "the stream belongs to another context than the handle");
  }
};

struct Element {
  const char* name;
  std::size_t size;
  FloatFormat format;

  double load(const std::byte* bytes) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, bytes, size);
    return decode_float(bits, format);
  }
  void store(std::byte* bytes, double value) const {
    const std::uint64_t bits = encode_float(value, format);
    std::memcpy(bytes, &bits, size);
  }
  bool operator==(const Element& other) const { return format.fraction_bits == other.format.fraction_bits; }
};

inline constexpr Element f16{"f16", 2, f16_format}, bf16{"bf16", 2, bf16_format}, f32{"f32", 4, f32_format},
    f64{"f64", 8, f64_format};

/// A strided array in device memory. Its values are read and written as doubles, the last axis fastest.
struct Array {
  struct Axis {
    std::int64_t count;
    std::int64_t stride;  ///< in elements
  };

  const char* what;
  const void* pointer;
  Element element;
  std::vector<Axis> axes;

  /// At the time of the call.
  void check_range(int status) const {
    if (reinterpret_cast<std::uintptr_t>(pointer) % element.size != 0)
      reject(status, text(what, " is misaligned: it is ", name()));
    check(services().check_device_range(pointer, extent(), what), status);
  }

  std::vector<double> read() const {
    std::vector<double> values;
    visit([&](const std::byte* bytes) { values.push_back(element.load(bytes)); });
    return values;
  }

  void write(const std::vector<double>& values) const {
    const double* next = values.data();
    visit([&](std::byte* bytes) { element.store(bytes, *next++); });
  }

  std::string name() const { return services().pointer_name(pointer); }

 private:
  std::size_t extent() const {
    double last = 0;  // in floating point, so that absurd sizes cannot wrap around
    for (const Axis& axis : axes) {
      if (axis.count == 0) return 0;
      last += static_cast<double>(axis.count - 1) * std::abs(static_cast<double>(axis.stride));
    }
    return static_cast<std::size_t>(std::min(last + 1, 1e18)) * element.size;
  }

  template <class Visit>
  void visit(const Visit& each) const {
    if (extent() > 0) visit_from(take(services().device_bytes(pointer, extent(), what), 1), 0, each);
  }

  // With a negative stride BLAS starts from the far end.
  template <class Visit>
  void visit_from(std::byte* bytes, std::size_t depth, const Visit& each) const {
    const auto [count, stride] = axes[depth];
    for (std::int64_t i = 0; i < count; ++i) {
      std::byte* at = bytes + (stride < 0 ? i - count + 1 : i) * stride * static_cast<std::int64_t>(element.size);
      depth + 1 == axes.size() ? each(at) : visit_from(at, depth + 1, each);
    }
  }
};

/// An alpha or a beta: read from the host at the call, or from the device when the work runs.
class Scalar {
 public:
  Scalar(const char* what, const void* pointer, Element element, bool on_device, int status)
      : array_{what, pointer, element, {{1, 1}}} {
    if (on_device) array_.check_range(status);
    if (!on_device) known_ = element.load(take(services().host_bytes(pointer, element.size, what), status));
  }

  double value() const { return known_ ? *known_ : array_.read()[0]; }

  std::string describe() const {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%g", known_.value_or(0));
    return text(array_.what, "=", known_ ? digits : array_.name());
  }

 private:
  Array array_;
  std::optional<double> known_;
};

/// values = alpha * values + beta * prior. Where beta is 0, `prior` is not read, and so may hold NaNs.
inline void blend(std::vector<double>& values, double alpha, double beta, const Array& prior) {
  const std::vector<double> old = beta == 0 ? std::vector<double>(values.size()) : prior.read();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = (alpha == 0 ? 0 : alpha * values[i]) + beta * old[i];
}

/// Scratch memory that an algorithm claims.
struct Scratch {
  void* pointer;
  std::size_t given;
  std::size_t needed;

  void check_range(int status) const {
    if (given < needed)
      reject(status, text("the workspace, ", services().pointer_name(pointer), ", is too small: ", given,
                          " bytes, and the algorithm needs ", needed));
    check(services().check_device_range(pointer, given, "the workspace"), status);
  }

  /// As a real algorithm would, so that data which is kept there does not survive.
  void scribble() const {
    if (needed > 0) std::memset(take(services().device_bytes(pointer, needed, "the workspace"), 1), 0xff, needed);
  }
};

}  // namespace cushim::sim
