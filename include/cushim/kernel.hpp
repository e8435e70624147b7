// Kernels: compiled once, launched with checked arguments.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

#include "cushim/buffer.hpp"
#include "cushim/compile.hpp"

namespace cushim {

/// One to three extents. It takes any integer type; an extent that no GPU has fails the launch.
struct Dim3 {
  template <class X = unsigned, class Y = unsigned, class Z = unsigned>
    requires(std::is_integral_v<X> && std::is_integral_v<Y> && std::is_integral_v<Z>)
  constexpr Dim3(X width = 1, Y height = 1, Z depth = 1) noexcept
      : x(static_cast<long long>(width)), y(static_cast<long long>(height)), z(static_cast<long long>(depth)) {}

  long long x, y, z;

  friend bool operator==(const Dim3&, const Dim3&) = default;
};

struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  std::size_t shared_bytes = 0;  ///< dynamic shared memory; above 48 KiB the launch opts in by itself
};

/// One argument of a launch. It refers to a buffer or a plain value, which must outlive the call.
class KernelArgument {
 public:
  KernelArgument(const Buffer& buffer) noexcept : kind_(Kind::buffer), object_(&buffer) {}
  KernelArgument(const PinnedBuffer& buffer) noexcept : kind_(Kind::pinned), object_(&buffer) {}
  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_array_v<T>)
  KernelArgument(const T& value) noexcept : object_(std::addressof(value)), size_(sizeof(T)) {}  // NOLINT(*-sizeof-*)
  /// Bytes that are laid out at run time, such as a struct that a compiler generated.
  KernelArgument(const void* bytes, std::size_t size) noexcept : object_(bytes), size_(size) {}

 private:
  friend class Kernel;
  enum class Kind { value, buffer, pinned };

  Kind kind_ = Kind::value;
  const void* object_;
  std::size_t size_ = sizeof(void*);
};

namespace detail {
struct Function;
}

/// An entry of a loaded module. Copies share it, and the module stays loaded while one lives.
class CUSHIM_API Kernel {
 public:
  /// Loads PTX text, a cubin or a fatbin, past the cache.
  static Result<Kernel> load(const Context& context, std::string_view image, std::string_view entry);

  // Declared so that a move copies, and no Kernel is ever empty.
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;

  /// Enqueues the kernel. A wrong count or size of arguments is `invalid_argument`, from driver 12.4 on.
  template <class... Arguments>
  Result<void> launch(const Stream& stream, const LaunchConfig& config, const Arguments&... arguments) const {
    const std::array<KernelArgument, sizeof...(Arguments)> list{KernelArgument(arguments)...};
    return launch_with(stream, config, list);
  }
  /// The same, for arguments that are listed at run time.
  Result<void> launch_with(const Stream& stream, const LaunchConfig& config,
                           std::span<const KernelArgument> arguments) const;

  const std::string& name() const noexcept;
  Context context() const noexcept;
  CUfunction native() const noexcept;
  CUmodule native_module() const noexcept;

 private:
  friend detail::Access;
  explicit Kernel(std::shared_ptr<detail::Function> function) noexcept : function_(std::move(function)) {}

  std::shared_ptr<detail::Function> function_;
};

namespace detail {

using KernelCode = std::variant<std::string, const CudaSource*, CudaSource>;
using BuildKernel = FunctionRef<Result<KernelCode>(const PtxTarget&)>;

/// The kernel lives as long as the process. The context must be current.
CUSHIM_API Result<const Kernel*> cached_kernel(const Context& context, std::string_view key, std::string_view entry,
                                               BuildKernel build);

template <class Build>
Result<KernelCode> build_kernel(Build& build, const PtxTarget& target) {
  if constexpr (std::is_same_v<std::remove_const_t<Build>, CudaSource>) {
    return KernelCode(&build);
  } else {
    auto built = call_for_result(build, target);
    if (!built) return built.error();
    if constexpr (std::is_same_v<typename decltype(built)::value_type, CudaSource>) {
      return KernelCode(std::move(*built));
    } else {
      return KernelCode(std::string(std::move(*built)));
    }
  }
}

}  // namespace detail

/// Runs `body(const Kernel&, const Stream&)` with a cached kernel and current_stream(), whose context is current.
///
/// `build(const PtxTarget&)` runs once for each key and device. It returns PTX text, a cubin, a fatbin or a CudaSource,
/// or a Result of one. A CudaSource may also stand in its place. The key must name all that the code depends on.
/// What `body` returns comes back as a Result, and its error unchanged.
template <class Build, class Body>
auto with_kernel(std::string_view key, std::string_view entry, Build&& build, Body&& body)
    -> decltype(detail::call_for_result(body, std::declval<const Kernel&>(), std::declval<const Stream&>())) {
  const Result<Stream> stream = current_stream();
  if (!stream) return stream.error();
  const Context context = stream->context();
  const Result<ContextGuard> bound = context.bind();
  if (!bound) return bound.error();
  const Result<const Kernel*> kernel = detail::cached_kernel(
      context, key, entry, [&](const PtxTarget& target) { return detail::build_kernel(build, target); });
  if (!kernel) return kernel.error();
  return detail::call_for_result(body, **kernel, *stream);
}

}  // namespace cushim
