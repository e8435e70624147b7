// A cuBLASLt handle of the caller's own, for those who do not want to share a stream's.
#pragma once

#include <optional>

#include "cushim/stream.hpp"

namespace cushim {

class CUSHIM_API BlasLt {
 public:
  /// It fails as availability(Library::blas_lt) does, or with `out_of_memory`.
  static Result<BlasLt> create(const Context& context);

  BlasLt(BlasLt&& other) noexcept;
  BlasLt& operator=(BlasLt&& other) noexcept;
  /// Binds its context first, on whatever thread.
  ~BlasLt();

  /// Null where it has been moved from.
  cublasLtHandle_t native() const noexcept { return handle_; }
  /// The one that it was made for.
  Context context() const noexcept { return context_; }
  /// Makes that context current, which calls with the handle need.
  Result<ContextGuard> bind() const { return context_.bind(); }
  /// Of the loaded library.
  Version version() const noexcept { return version_; }

  /// `context_mismatch` for a stream of another context.
  Result<void> ensure_stream(const Stream& stream) const;
  /// The raw stream to pass to cuBLASLt, checked in the same way. With none, the context's default stream.
  Result<CUstream> native_stream(const std::optional<Stream>& stream = std::nullopt) const;

 private:
  BlasLt(Context context, cublasLtHandle_t handle, Version version) noexcept
      : context_(context), handle_(handle), version_(version) {}

  Context context_;
  cublasLtHandle_t handle_;
  Version version_;
};

}  // namespace cushim
