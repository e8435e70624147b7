// The handles and workspaces of a stream, and the singletons.
#include "loader/settings.hpp"
#include "platform/lifetime.hpp"
#include "runtime/guards.hpp"

namespace cushim::detail {
namespace {

nv::DevicePointer address_of(const Workspace& workspace) { return reinterpret_cast<std::uintptr_t>(workspace.data); }

template <class Handle, class Create>
Result<Handle> create_handle(Library library, const char* name, const Create& create) {
  Handle handle = nullptr;
  CUSHIM_TRY(create(&handle));
  if (!handle) return null_result(library, name);
  return handle;
}

template <class Handle, class SetStream, class Destroy>
Result<Handle> bound_to(StreamState& stream, Result<Handle> handle, const SetStream& set_stream,
                        const Destroy& destroy) {
  if (!handle || !stream.native) return handle;
  const Result<void> bound = set_stream(*handle, stream.native);
  if (bound) return handle;
  stream.device.releases.run([unbound = *handle, &destroy] { destroy.status(unbound); });
  return bound.error();
}

Result<Workspace> create_workspace(const Device& device, std::size_t size) {
  if (size == 0) return Workspace{};
  nv::DevicePointer address = 0;
  CUSHIM_TRY(nv::cuMemAlloc_v2(&address, size));
  if (address == 0) return null_result(Library::driver, "cuMemAlloc");
  Result<void> zeroed = nv::cuMemsetD8Async(address, 0, size, device.setup_stream);
  if (zeroed) zeroed = nv::cuStreamSynchronize(device.setup_stream);
  if (zeroed) return Workspace{reinterpret_cast<void*>(address), size};
  nv::cuMemFree_v2.status(address);
  return zeroed.error();
}

// One description for each of the five things that a stream leases.

struct BlasHandle {
  static constexpr Library library = Library::blas;
  static constexpr auto slot = &StreamResources::blas;
  static Result<cublasHandle_t> create(StreamState& stream) {
    return bound_to(stream, create_handle<cublasHandle_t>(library, "cublasCreate", nv::cublasCreate_v2),
                    nv::cublasSetStream_v2, nv::cublasDestroy_v2);
  }
};

struct BlasLtHandle {
  static constexpr Library library = Library::blas_lt;
  static constexpr auto slot = &StreamResources::blas_lt;
  static Result<cublasLtHandle_t> create(StreamState&) {
    return create_handle<cublasLtHandle_t>(library, "cublasLtCreate", nv::cublasLtCreate);
  }
};

struct DnnHandle {
  static constexpr Library library = Library::dnn;
  static constexpr auto slot = &StreamResources::dnn;
  static Result<cudnnHandle_t> create(StreamState& stream) {
    return bound_to(stream, create_handle<cudnnHandle_t>(library, "cudnnCreate", nv::cudnnCreate), nv::cudnnSetStream,
                    nv::cudnnDestroy);
  }
};

struct BlasLtWorkspace {
  static constexpr Library library = Library::blas_lt;
  static constexpr auto slot = &StreamResources::blas_lt_workspace;
  static Result<Workspace> create(StreamState& stream) {
    const std::size_t usual = std::size_t{stream.device.info.sm() >= 90 ? 32U : 4U} << 20;  // NVIDIA's advice
    return create_workspace(stream.device, loader::settings().options->blas_lt_workspace_size.value_or(usual));
  }
};

struct DnnWorkspace {
  static constexpr Library library = Library::dnn;
  static constexpr auto slot = &StreamResources::dnn_workspace;
  static Result<Workspace> create(StreamState& stream) {
    return create_workspace(stream.device,
                            loader::settings().options->dnn_workspace_size.value_or(std::size_t{32} << 20));
  }
};

template <class Resource>
using LeaseOf = Lease<typename decltype(Resource::create(std::declval<StreamState&>()))::value_type>;

/// It comes before any context is made, and before any lock is taken: loading calls the log sink.
Result<void> require(Library library) {
  if (is_available(library)) [[likely]] {
    return {};
  }
  CUSHIM_TRY(availability(library));
  return {};
}

template <class Resource>
Result<void> fill_slot(StreamState& stream) {
  const SetUp setting_up(stream.device);
  CUSHIM_LET(made, Resource::create(stream));
  stream.resources.*Resource::slot = made;
  // A library registers exit handlers of its own with its first handle.
  if (static constinit std::atomic<bool> watching = false; !watching.exchange(true)) platform::watch_for_exit();
  return {};
}

template <class Resource>
Result<LeaseOf<Resource>> lease(StreamState& stream) {
  CUSHIM_TRY(require(Resource::library));
  CUSHIM_LET(turn, stream.take_turn());
  const auto& slot = stream.resources.*Resource::slot;
  if (!slot) [[unlikely]] {
    CUSHIM_TRY(fill_slot<Resource>(stream));
  }
  return Result<LeaseOf<Resource>>(std::in_place, std::move(turn), *slot);
}

template <class Resource>
Result<LeaseOf<Resource>> lease_current() {
  CUSHIM_TRY(require(Resource::library));
  CUSHIM_LET(stream, current_state());
  return lease<Resource>(*stream);
}

}  // namespace

Result<void> StreamResources::refresh(CUstream stream) const {
  for (const std::optional<Workspace>& workspace : {blas_lt_workspace, dnn_workspace}) {
    if (workspace && workspace->data)
      CUSHIM_TRY(nv::cuMemsetD8Async(address_of(*workspace), 0, workspace->size, stream));
  }
  if (!blas) return {};
  CUSHIM_TRY(nv::cublasSetStream_v2(*blas, stream));  // which also forgets a workspace that the last owner set
  CUSHIM_TRY(nv::cublasSetPointerMode_v2(*blas, 0));
  CUSHIM_TRY(nv::cublasSetMathMode(*blas, 0));
  return nv::cublasSetAtomicsMode(*blas, 0);
}

void StreamResources::release() const noexcept {
  if (blas || blas_lt || dnn || blas_lt_workspace || dnn_workspace) nv::cuCtxSynchronize.status();
  if (blas) check_release("cublasDestroy", *blas, nv::cublasDestroy_v2.status(*blas));
  if (blas_lt) check_release("cublasLtDestroy", *blas_lt, nv::cublasLtDestroy.status(*blas_lt));
  if (dnn) check_release("cudnnDestroy", *dnn, nv::cudnnDestroy.status(*dnn));
  for (const std::optional<Workspace>& workspace : {blas_lt_workspace, dnn_workspace}) {
    if (workspace) check_release("cuMemFree", workspace->data, nv::cuMemFree_v2.status(address_of(*workspace)));
  }
}

}  // namespace cushim::detail

namespace cushim {

Result<Lease<cublasHandle_t>> Stream::blas() const { return detail::lease<detail::BlasHandle>(*state_); }
Result<Lease<cublasLtHandle_t>> Stream::blas_lt() const { return detail::lease<detail::BlasLtHandle>(*state_); }
Result<Lease<cudnnHandle_t>> Stream::dnn() const { return detail::lease<detail::DnnHandle>(*state_); }
Result<Lease<Workspace>> Stream::blas_lt_workspace() const { return detail::lease<detail::BlasLtWorkspace>(*state_); }
Result<Lease<Workspace>> Stream::dnn_workspace() const { return detail::lease<detail::DnnWorkspace>(*state_); }

Result<Lease<cublasHandle_t>> blas() { return detail::lease_current<detail::BlasHandle>(); }
Result<Lease<cublasLtHandle_t>> blas_lt() { return detail::lease_current<detail::BlasLtHandle>(); }
Result<Lease<cudnnHandle_t>> dnn() { return detail::lease_current<detail::DnnHandle>(); }
Result<Lease<Workspace>> blas_lt_workspace() { return detail::lease_current<detail::BlasLtWorkspace>(); }
Result<Lease<Workspace>> dnn_workspace() { return detail::lease_current<detail::DnnWorkspace>(); }

}  // namespace cushim
