// The handles and workspaces of a stream, and the singletons.
#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "platform/lifetime.hpp"
#include "runtime/guards.hpp"

namespace cushim::detail {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

nv::DevicePointer address_of(const Workspace& workspace) { return reinterpret_cast<std::uintptr_t>(workspace.data); }

/// The libraries mostly answer a full GPU with "not initialised" or "internal error", so this looks at the GPU.
Error explain_creation(const Error& error) {
  constexpr std::size_t least_needed = 128 * mebibyte;  // cuBLAS takes 64 MiB, and its kernels more
  if (error.reason() != Reason::call_failed) return error;
  std::size_t free = 0, total = 0;
  const bool measured = nv::cuMemGetInfo_v2.status(&free, &total) == 0;
  const bool full = measured && free < least_needed;
  std::string hint = error.hint();
  append_item(hint, "; ",
              full ? "the GPU's memory is full: " + nv::out_of_memory_hint()
                   : "this often means that the GPU's memory is full");
  const std::string state =
      measured ? cat("; ", free / mebibyte, " of the device's ", total / mebibyte, " MiB are free") : "";
  return {full ? Reason::out_of_memory : error.reason(), error.library(), error.message() + state, hint, error.code()};
}

template <class Handle>
Result<Handle> create_handle(const nv::Binding<int(Handle*)>& create) {
  Handle handle = nullptr;
  if (const Result<void> made = create(&handle); !made) return explain_creation(made.error());
  if (!handle) return null_result(create.library(), create.name());
  return handle;
}

template <const auto& create, const auto& set_stream, const auto& destroy>
auto create_bound_handle(StreamState& stream) -> decltype(create_handle(create)) {
  CUSHIM_LET(handle, create_handle(create));
  const Result<void> bound = stream.native ? set_stream(handle, stream.native) : Result<void>();
  if (bound) return handle;
  stream.device.releases.run([unbound = handle] { destroy.status(unbound); });
  return bound.error();
}

Result<Workspace> create_workspace(Device& device, std::size_t size) {
  if (size == 0) return Workspace{};
  nv::DevicePointer address = 0;
  CUSHIM_TRY(device.releases.allocate([&] { return nv::cuMemAlloc_v2(&address, size); }));
  if (address == 0) return null_result(Library::driver, "cuMemAlloc");
  Result<void> zeroed = nv::cuMemsetD8Async(address, 0, size, device.setup_stream);
  if (zeroed) zeroed = nv::cuStreamSynchronize(device.setup_stream);
  if (zeroed) return Workspace{reinterpret_cast<void*>(address), size};
  nv::cuMemFree_v2.status(address);
  return zeroed.error();
}

Result<Workspace> create_blas_lt_workspace(StreamState& stream) {
  const std::size_t advised = stream.device.info.sm() >= 90 ? 32 * mebibyte : 4 * mebibyte;  // by NVIDIA
  return create_workspace(stream.device, loader::settings().options->blas_lt_workspace_size.value_or(advised));
}

Result<Workspace> create_dnn_workspace(StreamState& stream) {
  return create_workspace(stream.device, loader::settings().options->dnn_workspace_size.value_or(32 * mebibyte));
}

/// One thing that a stream leases.
template <class T>
struct Resource {
  Library library;
  std::optional<T> StreamResources::* slot;
  Result<T> (*create)(StreamState&);
};

constexpr Resource<cublasHandle_t> blas_handle{
    Library::blas, &StreamResources::blas,
    create_bound_handle<nv::cublasCreate_v2, nv::cublasSetStream_v2, nv::cublasDestroy_v2>};
constexpr Resource<cublasLtHandle_t> blas_lt_handle{Library::blas_lt, &StreamResources::blas_lt,
                                                    [](StreamState&) { return create_handle(nv::cublasLtCreate); }};
constexpr Resource<cudnnHandle_t> dnn_handle{
    Library::dnn, &StreamResources::dnn, create_bound_handle<nv::cudnnCreate, nv::cudnnSetStream, nv::cudnnDestroy>};
constexpr Resource<cusparseHandle_t> sparse_handle{
    Library::sparse, &StreamResources::sparse,
    create_bound_handle<nv::cusparseCreate, nv::cusparseSetStream, nv::cusparseDestroy>};
constexpr Resource<cusolverDnHandle_t> solver_handle{
    Library::solver, &StreamResources::solver,
    create_bound_handle<nv::cusolverDnCreate, nv::cusolverDnSetStream, nv::cusolverDnDestroy>};
constexpr Resource<cusolverSpHandle_t> solver_sp_handle{
    Library::solver, &StreamResources::solver_sp,
    create_bound_handle<nv::cusolverSpCreate, nv::cusolverSpSetStream, nv::cusolverSpDestroy>};
constexpr Resource<Workspace> blas_lt_scratch{Library::blas_lt, &StreamResources::blas_lt_workspace,
                                              create_blas_lt_workspace};
constexpr Resource<Workspace> dnn_scratch{Library::dnn, &StreamResources::dnn_workspace, create_dnn_workspace};

template <class T>
Result<void> fill_slot(const Resource<T>& resource, StreamState& stream) {
  const SetUp setting_up(stream.device);
  CUSHIM_LET(made, resource.create(stream));
  stream.resources.*resource.slot = made;
  // A library registers exit handlers of its own with its first handle.
  static std::atomic<bool> watching = false;
  if (!watching.exchange(true)) platform::watch_for_exit();
  return {};
}

/// With no stream, it takes the default device's default one.
template <class T>
Result<Lease<T>> lease_cold(const Resource<T>& resource, StreamState* stream) {
  // This comes before any context is made, and before any lock is taken: loading calls the log sink.
  if (!is_available(resource.library)) CUSHIM_TRY(availability(resource.library));
  if (!stream) {
    CUSHIM_LET(device, default_device());
    stream = &device->default_stream;
  }
  CUSHIM_LET(lock, stream->lock_for_lease());
  const std::optional<T>& slot = stream->resources.*resource.slot;
  if (!slot) CUSHIM_TRY(fill_slot(resource, *stream));
  return Result<Lease<T>>(std::in_place, std::move(lock), *slot);
}

/// A warm lease costs little more than its lock and cuCtxGetCurrent.
template <const auto& resource>
auto lease(StreamState* stream) -> decltype(lease_cold(resource, stream)) {
  using Leased = decltype(lease_cold(resource, stream));
  if (stream && stream->device.is_healthy() && stream->device.is_current() && stream->try_lock_for_lease()) [[likely]] {
    const auto& slot = stream->resources.*resource.slot;
    if (slot) [[likely]] {
      return Leased(std::in_place, LeaseLock(*stream), *slot);
    }
    stream->unlock_lease();
  }
  return lease_cold(resource, stream);
}

}  // namespace

Result<void> StreamResources::refresh(CUstream stream) const {
  for (const std::optional<Workspace>& workspace : {blas_lt_workspace, dnn_workspace}) {
    if (workspace && workspace->data)
      CUSHIM_TRY(nv::cuMemsetD8Async(address_of(*workspace), 0, workspace->size, stream));
  }
  constexpr int pointer_mode_host = 0, default_math = 0, atomics_not_allowed = 0;
  if (sparse) CUSHIM_TRY(nv::cusparseSetPointerMode(*sparse, pointer_mode_host));
  if (!blas) return {};
  CUSHIM_TRY(nv::cublasSetStream_v2(*blas, stream));  // which also forgets a workspace that the last owner set
  CUSHIM_TRY(nv::cublasSetPointerMode_v2(*blas, pointer_mode_host));
  CUSHIM_TRY(nv::cublasSetMathMode(*blas, default_math));
  return nv::cublasSetAtomicsMode(*blas, atomics_not_allowed);
}

void StreamResources::release() const noexcept {
  if (blas || blas_lt || dnn || sparse || solver || solver_sp || blas_lt_workspace || dnn_workspace) {
    nv::cuCtxSynchronize.status();
  }
  if (blas) destroy_with(nv::cublasDestroy_v2, *blas);
  if (blas_lt) destroy_with(nv::cublasLtDestroy, *blas_lt);
  if (dnn) destroy_with(nv::cudnnDestroy, *dnn);
  if (sparse) destroy_with(nv::cusparseDestroy, *sparse);
  if (solver) destroy_with(nv::cusolverDnDestroy, *solver);
  if (solver_sp) destroy_with(nv::cusolverSpDestroy, *solver_sp);
  for (const std::optional<Workspace>& workspace : {blas_lt_workspace, dnn_workspace}) {
    if (workspace) check_release("cuMemFree", workspace->data, nv::cuMemFree_v2.status(address_of(*workspace)));
  }
}

}  // namespace cushim::detail

namespace cushim {

using detail::known_current_state;
using detail::lease;

Result<Lease<cublasHandle_t>> Stream::blas() const { return lease<detail::blas_handle>(state_.get()); }
Result<Lease<cublasLtHandle_t>> Stream::blas_lt() const { return lease<detail::blas_lt_handle>(state_.get()); }
Result<Lease<cudnnHandle_t>> Stream::dnn() const { return lease<detail::dnn_handle>(state_.get()); }
Result<Lease<cusparseHandle_t>> Stream::sparse() const { return lease<detail::sparse_handle>(state_.get()); }
Result<Lease<cusolverDnHandle_t>> Stream::solver() const { return lease<detail::solver_handle>(state_.get()); }
Result<Lease<cusolverSpHandle_t>> Stream::solver_sp() const { return lease<detail::solver_sp_handle>(state_.get()); }
Result<Lease<Workspace>> Stream::blas_lt_workspace() const { return lease<detail::blas_lt_scratch>(state_.get()); }
Result<Lease<Workspace>> Stream::dnn_workspace() const { return lease<detail::dnn_scratch>(state_.get()); }

Result<Lease<cublasHandle_t>> blas() { return lease<detail::blas_handle>(known_current_state()); }
Result<Lease<cublasLtHandle_t>> blas_lt() { return lease<detail::blas_lt_handle>(known_current_state()); }
Result<Lease<cudnnHandle_t>> dnn() { return lease<detail::dnn_handle>(known_current_state()); }
Result<Lease<cusparseHandle_t>> sparse() { return lease<detail::sparse_handle>(known_current_state()); }
Result<Lease<cusolverDnHandle_t>> solver() { return lease<detail::solver_handle>(known_current_state()); }
Result<Lease<cusolverSpHandle_t>> solver_sp() { return lease<detail::solver_sp_handle>(known_current_state()); }
Result<Lease<Workspace>> blas_lt_workspace() { return lease<detail::blas_lt_scratch>(known_current_state()); }
Result<Lease<Workspace>> dnn_workspace() { return lease<detail::dnn_scratch>(known_current_state()); }

}  // namespace cushim
