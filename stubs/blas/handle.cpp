#include "blas/handle.hpp"

namespace cushim::sim::blas {
namespace {

constinit Objects<cublasHandle_t, Handle, CUBLAS_STATUS_NOT_INITIALIZED> handles("cuBLAS handle");

template <class T>
cublasStatus_t assign(T* place, T value) {
  require(place != nullptr, blas_invalid, "the result pointer is null");
  *place = value;
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

const Handle& working_handle(cublasHandle_t handle) {
  handles.at(handle).check_usable(blas_failed);
  return handles.at(handle);
}

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  const Session session = Session::begin("blas", CUBLAS_STATUS_NOT_INITIALIZED);
  check(services().unsafe_during_capture(), CUBLAS_STATUS_NOT_INITIALIZED);
  return handles.add(handle, {session}), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  services().synchronize_context(handles.at(handle).context);
  return handles.remove(handle), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t, int* version) { return assign(version, CUBLAS_VERSION); }
cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) { return blas_property(type, value); }
size_t cublasGetCudartVersion() { return CUBLAS_VER_MAJOR * std::size_t{1000}; }
const char* cublasGetStatusName(cublasStatus_t status) { return blas_status_name(status); }
const char* cublasGetStatusString(cublasStatus_t status) { return blas_status_name(status); }

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return assign(&handles.at(handle).stream, stream);
}
cublasStatus_t cublasGetStream_v2(cublasHandle_t handle, cudaStream_t* stream) {
  return assign(stream, handles.at(handle).stream);
}
cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t mode) {
  return assign(&handles.at(handle).pointer_mode, mode);
}
cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t* mode) {
  return assign(mode, handles.at(handle).pointer_mode);
}
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return assign(&handles.at(handle).math_mode, mode);
}
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode) {
  return assign(mode, handles.at(handle).math_mode);
}
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode) {
  return assign(&handles.at(handle).atomics_mode, mode);
}
cublasStatus_t cublasGetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t* mode) {
  return assign(mode, handles.at(handle).atomics_mode);
}

// The reference loops need no workspace, so it is only checked.
cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, size_t size) {
  working_handle(handle);
  require(reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0, blas_invalid,
          "the workspace is not 256-byte aligned");
  return Scratch{workspace, size, 0}.check_range(blas_invalid), CUBLAS_STATUS_SUCCESS;
}

}  // namespace cushim::sim::blas
