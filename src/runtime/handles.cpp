// The handles and workspaces of a stream, and the singletons.
#include "base/text.hpp"
#include "loader/settings.hpp"
#include "platform/lifetime.hpp"
#include "runtime/guards.hpp"

namespace cushim::detail {
namespace {

nv::DevicePointer address_of(const Workspace& workspace) { return reinterpret_cast<std::uintptr_t>(workspace.data); }

/// The libraries mostly answer a full GPU with "not initialised" or "internal error", so this looks at the GPU.
Error explain_creation(const Error& error) {
  constexpr std::size_t least_needed = std::size_t{128} << 20;  // cuBLAS takes 64 MiB, and its kernels more
  if (error.reason() != Reason::call_failed) return error;
  std::size_t free = 0, total = 0;
  const bool measured = nv::cuMemGetInfo_v2.status(&free, &total) == 0;
  const bool full = measured && free < least_needed;
  std::string hint = error.hint();
  append_item(hint, "; ",
              full ? "the GPU's memory is full: " + nv::out_of_memory_hint()
                   : "this often means that the GPU's memory is full");
  const std::string state = measured ? cat("; ", free >> 20, " of the device's ", total >> 20, " MiB are free") : "";
  return {full ? Reason::out_of_memory : error.reason(), error.library(), error.message() + state, hint, error.code()};
}

template <class Handle>
Result<Handle> create_handle(const nv::Binding<int(Handle*)>& create) {
  Handle handle = nullptr;
  if (const Result<void> made = create(&handle); !made) return explain_creation(made.error());
  if (!handle) return null_result(create.library(), create.name());
  return handle;
}

template <class Handle>
Result<Handle> create_bound_handle(StreamState& stream, const nv::Binding<int(Handle*)>& create,
                                   const nv::Binding<int(Handle, CUstream)>& set_stream,
                                   const nv::Binding<int(Handle)>& destroy) {
  CUSHIM_LET(handle, create_handle(create));
  const Result<void> bound = stream.native ? set_stream(handle, stream.native) : Result<void>();
  if (bound) return handle;
  stream.device.releases.run([unbound = handle, &destroy] { destroy.status(unbound); });
  return bound.error();
}

template <class Handle>
void destroy_handle(const std::optional<Handle>& handle, const nv::Binding<int(Handle)>& destroy) {
  if (handle) check_release(destroy.name(), *handle, destroy.status(*handle));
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

// One description for each thing that a stream leases.

struct BlasHandle {
  static constexpr Library library = Library::blas;
  static constexpr auto slot = &StreamResources::blas;
  static Result<cublasHandle_t> create(StreamState& stream) {
    return create_bound_handle(stream, nv::cublasCreate_v2, nv::cublasSetStream_v2, nv::cublasDestroy_v2);
  }
};

struct BlasLtHandle {
  static constexpr Library library = Library::blas_lt;
  static constexpr auto slot = &StreamResources::blas_lt;
  static Result<cublasLtHandle_t> create(StreamState&) { return create_handle(nv::cublasLtCreate); }
};

struct DnnHandle {
  static constexpr Library library = Library::dnn;
  static constexpr auto slot = &StreamResources::dnn;
  static Result<cudnnHandle_t> create(StreamState& stream) {
    return create_bound_handle(stream, nv::cudnnCreate, nv::cudnnSetStream, nv::cudnnDestroy);
  }
};

struct SparseHandle {
  static constexpr Library library = Library::sparse;
  static constexpr auto slot = &StreamResources::sparse;
  static Result<cusparseHandle_t> create(StreamState& stream) {
    return create_bound_handle(stream, nv::cusparseCreate, nv::cusparseSetStream, nv::cusparseDestroy);
  }
};

struct SolverHandle {
  static constexpr Library library = Library::solver;
  static constexpr auto slot = &StreamResources::solver;
  static Result<cusolverDnHandle_t> create(StreamState& stream) {
    return create_bound_handle(stream, nv::cusolverDnCreate, nv::cusolverDnSetStream, nv::cusolverDnDestroy);
  }
};

struct SolverSpHandle {
  static constexpr Library library = Library::solver;
  static constexpr auto slot = &StreamResources::solver_sp;
  static Result<cusolverSpHandle_t> create(StreamState& stream) {
    return create_bound_handle(stream, nv::cusolverSpCreate, nv::cusolverSpSetStream, nv::cusolverSpDestroy);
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
  if (sparse) CUSHIM_TRY(nv::cusparseSetPointerMode(*sparse, 0));
  if (!blas) return {};
  CUSHIM_TRY(nv::cublasSetStream_v2(*blas, stream));  // which also forgets a workspace that the last owner set
  CUSHIM_TRY(nv::cublasSetPointerMode_v2(*blas, 0));
  CUSHIM_TRY(nv::cublasSetMathMode(*blas, 0));
  return nv::cublasSetAtomicsMode(*blas, 0);
}

void StreamResources::release() const noexcept {
  if (blas || blas_lt || dnn || sparse || solver || solver_sp || blas_lt_workspace || dnn_workspace) {
    nv::cuCtxSynchronize.status();
  }
  destroy_handle(blas, nv::cublasDestroy_v2);
  destroy_handle(blas_lt, nv::cublasLtDestroy);
  destroy_handle(dnn, nv::cudnnDestroy);
  destroy_handle(sparse, nv::cusparseDestroy);
  destroy_handle(solver, nv::cusolverDnDestroy);
  destroy_handle(solver_sp, nv::cusolverSpDestroy);
  for (const std::optional<Workspace>& workspace : {blas_lt_workspace, dnn_workspace}) {
    if (workspace) check_release("cuMemFree", workspace->data, nv::cuMemFree_v2.status(address_of(*workspace)));
  }
}

}  // namespace cushim::detail

namespace cushim {

Result<Lease<cublasHandle_t>> Stream::blas() const { return detail::lease<detail::BlasHandle>(*state_); }
Result<Lease<cublasLtHandle_t>> Stream::blas_lt() const { return detail::lease<detail::BlasLtHandle>(*state_); }
Result<Lease<cudnnHandle_t>> Stream::dnn() const { return detail::lease<detail::DnnHandle>(*state_); }
Result<Lease<cusparseHandle_t>> Stream::sparse() const { return detail::lease<detail::SparseHandle>(*state_); }
Result<Lease<cusolverDnHandle_t>> Stream::solver() const { return detail::lease<detail::SolverHandle>(*state_); }
Result<Lease<cusolverSpHandle_t>> Stream::solver_sp() const { return detail::lease<detail::SolverSpHandle>(*state_); }
Result<Lease<Workspace>> Stream::blas_lt_workspace() const { return detail::lease<detail::BlasLtWorkspace>(*state_); }
Result<Lease<Workspace>> Stream::dnn_workspace() const { return detail::lease<detail::DnnWorkspace>(*state_); }

Result<Lease<cublasHandle_t>> blas() { return detail::lease_current<detail::BlasHandle>(); }
Result<Lease<cublasLtHandle_t>> blas_lt() { return detail::lease_current<detail::BlasLtHandle>(); }
Result<Lease<cudnnHandle_t>> dnn() { return detail::lease_current<detail::DnnHandle>(); }
Result<Lease<cusparseHandle_t>> sparse() { return detail::lease_current<detail::SparseHandle>(); }
Result<Lease<cusolverDnHandle_t>> solver() { return detail::lease_current<detail::SolverHandle>(); }
Result<Lease<cusolverSpHandle_t>> solver_sp() { return detail::lease_current<detail::SolverSpHandle>(); }
Result<Lease<Workspace>> blas_lt_workspace() { return detail::lease_current<detail::BlasLtWorkspace>(); }
Result<Lease<Workspace>> dnn_workspace() { return detail::lease_current<detail::DnnWorkspace>(); }

}  // namespace cushim
