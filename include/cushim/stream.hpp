// A queue of work on a device, with the handles and workspaces that belong to it.
#pragma once

#include <compare>
#include <cstddef>
#include <iosfwd>
#include <memory>
#include <type_traits>

#include "cushim/context.hpp"
#include "cushim/function_ref.hpp"
#include "cushim/graph.hpp"

namespace cushim {

class Buffer;
class Event;

/// Cheap to copy. When the last copy goes, the stream is pooled or released after its pending work.
class CUSHIM_API Stream {
 public:
  // Declared so that a move copies, and no Stream is ever empty.
  Stream(const Stream&) = default;
  Stream& operator=(const Stream&) = default;

  /// Null for the default stream.
  CUstream native() const noexcept;
  /// The context that it belongs to.
  Context context() const noexcept;

  /// A non-blocking stream whose work comes after all that this one holds so far. It is fit for capture.
  Result<Stream> fork() const;
  /// Makes later work on this stream wait for all that `other` holds so far, on any device. The CPU does not wait, and
  /// nor does this for a lease. Waiting for a stream that is being captured joins the capture. A capture that waits for
  /// work from outside it does so at once, on the CPU.
  Result<void> wait(const Stream& other) const;
  /// The same for the work before an event. One that has been moved from is `invalid_argument`.
  Result<void> wait(const Event& event) const;
  /// Blocks until all that it holds so far is done. A kernel's fault shows here, as `context_lost`.
  Result<void> synchronize() const;

  /// Device memory with undefined contents, or `out_of_memory`. With no guard open, its copies run on this stream.
  Result<Buffer> allocate(std::size_t bytes) const;

  /// Records what `body` enqueues instead of running it. This stream is the current one meanwhile, and other threads'
  /// calls on it wait. `body` takes nothing or the stream, and returns nothing or a Result<void>, whose error comes
  /// back unchanged. The default stream, and one that is being captured already, are `invalid_argument`.
  template <class Body>
  Result<Graph> capture(Body&& body) const {
    return capture_erased([&]() -> Result<void> {
      if constexpr (std::is_invocable_v<Body&, const Stream&>) {
        return detail::call_for_result(body, *this);
      } else {
        return detail::call_for_result(body);
      }
    });
  }

  // Leases of this stream's handles and workspaces. Each is made on first use, and is the same object from then on.
  // Pass native() to cuBLASLt, which has no stream of its own; the other handles are bound to this stream, and must
  // stay so. Each waits while another thread leases or captures the stream. It fails as its library's availability()
  // does, with `out_of_memory`, and with `device_busy` where waiting would be a deadlock.
  Result<Lease<cublasHandle_t>> blas() const;
  Result<Lease<cublasLtHandle_t>> blas_lt() const;
  Result<Lease<cudnnHandle_t>> dnn() const;
  Result<Lease<cusparseHandle_t>> sparse() const;
  Result<Lease<cusolverDnHandle_t>> solver() const;
  Result<Lease<cusolverSpHandle_t>> solver_sp() const;
  Result<Lease<Workspace>> blas_lt_workspace() const;
  Result<Lease<Workspace>> dnn_workspace() const;

  friend bool operator==(const Stream& a, const Stream& b) noexcept { return a.state_ == b.state_; }
  friend std::strong_ordering operator<=>(const Stream& a, const Stream& b) noexcept {
    return std::compare_three_way{}(a.state_.get(), b.state_.get());
  }

 private:
  friend detail::Access;
  explicit Stream(std::shared_ptr<detail::StreamState> state) noexcept : state_(std::move(state)) {}
  Result<Graph> capture_erased(detail::FunctionRef<Result<void>()> body) const;

  std::shared_ptr<detail::StreamState> state_;
};

/// "default stream of device 0", or "stream 0x5581c2a0 of device 0".
CUSHIM_API std::string to_string(const Stream& stream);
CUSHIM_API std::ostream& operator<<(std::ostream& out, const Stream& stream);

/// Makes a stream this thread's current one, for launches, copies, allocation, handles and workspaces. Guards nest.
/// While one is open the program orders that stream's work with other streams', through fork() and wait().
class CUSHIM_API StreamGuard {
 public:
  [[nodiscard]] explicit StreamGuard(const Stream& stream) noexcept;
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;
  ~StreamGuard();

 private:
  friend detail::Access;

  Stream stream_;
  StreamGuard* outer_;
};

/// The stream of this thread's innermost StreamGuard, or else the default device's default stream. It fails as
/// context() does.
CUSHIM_API Result<Stream> current_stream();

// The singletons: the leases of current_stream(), as Stream's members of the same names give them.
CUSHIM_API Result<Lease<cublasHandle_t>> blas();
CUSHIM_API Result<Lease<cublasLtHandle_t>> blas_lt();
CUSHIM_API Result<Lease<cudnnHandle_t>> dnn();
CUSHIM_API Result<Lease<cusparseHandle_t>> sparse();
CUSHIM_API Result<Lease<cusolverDnHandle_t>> solver();
CUSHIM_API Result<Lease<cusolverSpHandle_t>> solver_sp();
CUSHIM_API Result<Lease<Workspace>> blas_lt_workspace();
CUSHIM_API Result<Lease<Workspace>> dnn_workspace();

}  // namespace cushim
