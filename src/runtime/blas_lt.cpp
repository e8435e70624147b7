#include "cushim/blas_lt.hpp"

#include "platform/lifetime.hpp"
#include "runtime/device.hpp"

namespace cushim {

Result<BlasLt> BlasLt::create(const Context& context) {
  CUSHIM_LET(library, availability(Library::blas_lt));
  CUSHIM_LET(bound, context.bind());
  platform::watch_main_thread();
  const detail::RelaxedCapture relaxed;
  cublasLtHandle_t handle = nullptr;
  CUSHIM_TRY(nv::cublasLtCreate(&handle));
  if (!handle) return detail::null_result(Library::blas_lt, "cublasLtCreate");
  return BlasLt(context, handle, library.version);
}

BlasLt::BlasLt(BlasLt&& other) noexcept
    : context_(other.context_), handle_(std::exchange(other.handle_, nullptr)), version_(other.version_) {}

BlasLt& BlasLt::operator=(BlasLt&& other) noexcept {
  BlasLt taken(std::move(other));
  std::swap(context_, taken.context_);
  std::swap(handle_, taken.handle_);
  std::swap(version_, taken.version_);
  return *this;
}

BlasLt::~BlasLt() {
  if (!handle_) return;
  detail::Access::device(context_).releases.run(
      [handle = handle_] { detail::destroy_with(nv::cublasLtDestroy, handle); });
}

Result<void> BlasLt::ensure_stream(const Stream& stream) const {
  if (stream.context() == context_) return {};
  return detail::wrong_device("the stream", detail::Access::device(stream.context()), detail::Access::device(context_));
}

Result<CUstream> BlasLt::native_stream(const std::optional<Stream>& stream) const {
  if (!stream) return context_.default_stream().native();
  CUSHIM_TRY(ensure_stream(*stream));
  return stream->native();
}

}  // namespace cushim
