// Work that Stream::capture() recorded.
#pragma once

#include <memory>

#include "cushim/lease.hpp"
#include "cushim/native.hpp"
#include "cushim/result.hpp"

namespace cushim {

namespace detail {
struct Recording;
}

/// It keeps alive its streams and kernels, and each buffer that the capture gave to a call of cushim's or took data()
/// of. A buffer whose pointer was taken before the capture is the caller's to keep.
class CUSHIM_API Graph {
 public:
  Graph(Graph&&) noexcept = default;
  Graph& operator=(Graph&&) noexcept = default;

  /// Enqueues the work on the stream that captured it. With no guard open it comes after the earlier work on its
  /// buffers. Under another stream's guard it takes its place in that stream's order. If the capture took a lease, this
  /// waits for other threads' leases. It is `invalid_argument` in a capture, and for a Graph that has been moved from.
  Result<void> launch() const;
  /// The executable graph, which stays this object's. Null where it has been moved from.
  CUgraphExec native() const noexcept;

 private:
  friend detail::Access;
  explicit Graph(std::shared_ptr<detail::Recording> recording) noexcept : recording_(std::move(recording)) {}

  std::shared_ptr<detail::Recording> recording_;
};

}  // namespace cushim
