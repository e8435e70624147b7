// What lies behind a Stream: its locks, and the handles and workspaces that belong to it.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "cushim/context.hpp"
#include "runtime/stream_lock.hpp"
#include "runtime/stream_tail.hpp"

namespace cushim::detail {

struct Device;

/// Made on first use, under the stream's lease lock.
struct StreamResources {
  std::optional<cublasHandle_t> blas;
  std::optional<cublasLtHandle_t> blas_lt;
  std::optional<cudnnHandle_t> dnn;
  std::optional<cusparseHandle_t> sparse;
  std::optional<cusolverDnHandle_t> solver;
  std::optional<cusolverSpHandle_t> solver_sp;
  std::optional<Workspace> blas_lt_workspace;
  std::optional<Workspace> dnn_workspace;

  /// Gives a pooled stream's next owner zeroed workspaces, and the default modes of cuBLAS and cuSPARSE.
  Result<void> refresh(CUstream stream) const;
  /// After the device's pending work.
  void release() const noexcept;
};

/// While it lives, the stream's context is current and no other thread is capturing the stream.
struct WorkLock {
  ContextGuard context;
  std::unique_lock<StreamLock> lock;
};

/// A lease takes the lease lock, and enqueuing takes the work lock. A capture takes both, in that order.
class StreamState {
 public:
  /// What a pooled stream must match to be used again.
  struct Kind {
    int priority = 0;
    CUstream borrowed = nullptr;
    unsigned long long borrowed_id = 0;  ///< the program may have destroyed its stream, and got the address again

    friend bool operator==(const Kind&, const Kind&) = default;
  };

  StreamState(Device& owner, CUstream stream, Kind of_kind);

  /// It makes the stream's context current too.
  Result<LeaseLock> lock_for_lease();
  /// Takes the lock alone, unless another thread has it.
  bool try_lock_for_lease() noexcept {
    if (!lease_lock_.try_lock()) return false;
    note_lease();
    return true;
  }
  void unlock_lease() noexcept;
  /// A lease may outlive the last Stream.
  bool is_leased() noexcept;
  /// The stream of that device on which this thread took its latest open lease, or null.
  static StreamState* leased_by_this_thread(const Device& of_device) noexcept;
  /// How many leases are open. Only the thread that holds them may ask.
  int open_leases() const noexcept { return lease_lock_.depth(); }

  Result<WorkLock> lock_for_work();
  /// It owns nothing where another thread holds the work lock.
  std::unique_lock<StreamLock> try_lock_for_work() noexcept { return {work_lock_, std::try_to_lock}; }

  /// Whether what this thread enqueues now would become part of a capture.
  bool is_capturing_this_thread() const noexcept;
  /// Makes later work come after all that `other` holds so far, outside any capture. This context must be current.
  Result<void> wait_for(const StreamState& other) const;

  Device& device;
  CUstream_st* const native;
  const Kind kind;
  const std::shared_ptr<StreamTail> tail;
  StreamResources resources;
  /// How many leases have been taken so far, under the lease lock.
  unsigned long long leases_taken = 0;
  /// Counts the starts and the ends of Stream::capture() on this stream, and so is odd during one.
  std::atomic<unsigned> capture_calls = 0;

 private:
  void note_lease() noexcept {
    ++leases_taken;
    if (lease_lock_.depth() == 1) leased_before_ = std::exchange(latest_leased_, this);
  }
  void end_last_lease() noexcept;

  /// The streams that this thread leases are a list, with the latest first.
  static inline constinit thread_local StreamState* latest_leased_ = nullptr;

  StreamLock lease_lock_;
  StreamLock work_lock_;
  CUcontext callers_context_ = nullptr;
  StreamState* leased_before_ = nullptr;
};

}  // namespace cushim::detail
