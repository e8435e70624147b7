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

/// It keeps alive its stream, and the buffers and kernels that were given to cushim's calls. What was passed as a raw
/// pointer is the caller's to keep.
class CUSHIM_API Graph {
 public:
  Graph(Graph&&) noexcept = default;
  Graph& operator=(Graph&&) noexcept = default;

  /// Enqueues the work on the stream that captured it, whose workspaces it uses.
  Result<void> launch() const;
  CUgraphExec native() const noexcept;

 private:
  friend detail::Access;
  explicit Graph(std::shared_ptr<detail::Recording> recording) noexcept : recording_(std::move(recording)) {}

  std::shared_ptr<detail::Recording> recording_;
};

}  // namespace cushim
