#include "blas/handle.hpp"

#include "common/registry.hpp"

namespace cushim::sim::blas {
namespace {

constinit Registry<cublasHandle_t, Handle, CUBLAS_STATUS_NOT_INITIALIZED> handles("cuBLAS handle", blas_handle_mark);

}  // namespace

Handle working_handle(cublasHandle_t handle) {
  handles.at(handle).session.check_usable(failed);
  return handles.at(handle);
}

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  const Session session = Session::begin("blas", CUBLAS_STATUS_NOT_INITIALIZED);
  check(services().unsafe_during_capture(), CUBLAS_STATUS_NOT_INITIALIZED);
  return handles.create(handle, {session});
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  services().synchronize_context(handles.at(handle).session.context);
  return handles.destroy(handle);
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t, int* version) { return give(version, release); }
cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) { return give_property(type, value); }
size_t cublasGetCudartVersion() { return cudart_version(); }
const char* cublasGetStatusName(cublasStatus_t status) { return status_text(status); }
const char* cublasGetStatusString(cublasStatus_t status) { return status_text(status); }

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return give(&handles.at(handle).session.stream, stream);
}

cublasStatus_t cublasGetStream_v2(cublasHandle_t handle, cudaStream_t* stream) {
  return give(stream, handles.at(handle).session.stream);
}

cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t mode) {
  Handle& object = handles.at(handle);
  expect(mode == CUBLAS_POINTER_MODE_HOST || mode == CUBLAS_POINTER_MODE_DEVICE, "there is no pointer mode ", mode);
  return give(&object.pointer_mode, mode);
}

cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t* mode) {
  return give(mode, handles.at(handle).pointer_mode);
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  Handle& object = handles.at(handle);
  constexpr int all_flags = 2 * CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION - 1;
  expect((mode & ~all_flags) == 0, "there is no math mode ", mode);
  return give(&object.math_mode, mode);
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode) {
  return give(mode, handles.at(handle).math_mode);
}

// This and the SM count only choose among kernels of the same results.
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode) {
  Handle& object = handles.at(handle);
  expect(mode == CUBLAS_ATOMICS_NOT_ALLOWED || mode == CUBLAS_ATOMICS_ALLOWED, "there is no atomics mode ", mode);
  return give(&object.atomics_mode, mode);
}

cublasStatus_t cublasGetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t* mode) {
  return give(mode, handles.at(handle).atomics_mode);
}

cublasStatus_t cublasSetSmCountTarget(cublasHandle_t handle, int count) {
  Handle& object = handles.at(handle);
  expect(count >= 0 && count <= multiprocessor_count(), "smCountTarget is ", count, ", and must be from 0 to ",
         multiprocessor_count());
  return give(&object.sm_count_target, count);
}

cublasStatus_t cublasGetSmCountTarget(cublasHandle_t handle, int* count) {
  return give(count, handles.at(handle).sm_count_target);
}

// No simulated routine needs a workspace, so it is only checked.
cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, size_t size) {
  constexpr std::uintptr_t alignment = 16;
  working_handle(handle);
  expect(reinterpret_cast<std::uintptr_t>(workspace) % alignment == 0, "the workspace is not 16-byte aligned");
  Workspace{workspace, size}.check(invalid);
  return success;
}

}  // namespace cushim::sim::blas
