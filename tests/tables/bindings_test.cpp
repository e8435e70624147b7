// cushim's own hand-typed bindings and constants agree with NVIDIA's headers.
#include "loader/bindings.hpp"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>
#include <nvrtc.h>

#include "cushim/config.h"
#include "support/harness.hpp"

#if CUSHIM_HAVE_SPARSE && CUSHIM_HAVE_SOLVER
#include <cusolverDn.h>
#include <cusolverSp.h>
#endif

namespace {

/// All that a calling convention cares about: pointer or not, and size.
template <class T>
constexpr int passed_as =
    static_cast<int>(sizeof(T)) * (std::is_pointer_v<T> ? 1 : -1);  // NOLINT(bugprone-sizeof-expression)

template <class Status, class... Theirs, class... Ours>
bool same_abi(Status (*)(Theirs...), const cushim::nv::Binding<int(Ours...)>&) {
  return sizeof(Status) == sizeof(int) &&
         std::vector<int>{passed_as<Theirs>...} == std::vector<int>{passed_as<Ours>...};
}

}  // namespace

TEST_CASE("each binding has its function's signature") {
#define CHECK_BINDING(name, ...) CHECK_MESSAGE(same_abi(decltype (&::name)(nullptr), ours_##name), #name);
#define NAME_OURS(name, ...) const cushim::nv::Binding<int(__VA_ARGS__)> ours_##name{Library::driver, #name};
#define CHECK_LIST(list) list(NAME_OURS) list(CHECK_BINDING)
  using cushim::nv::DevicePointer, cushim::nv::Program;
  CHECK_LIST(CUSHIM_DRIVER_BINDINGS)
  CHECK_LIST(CUSHIM_BLAS_BINDINGS)
  CHECK_LIST(CUSHIM_BLAS_LT_BINDINGS)
  CHECK_LIST(CUSHIM_DNN_BINDINGS)
  CHECK_LIST(CUSHIM_NVRTC_BINDINGS)
#if CUSHIM_HAVE_SPARSE && CUSHIM_HAVE_SOLVER
  CHECK_LIST(CUSHIM_SPARSE_BINDINGS)
  CHECK_LIST(CUSHIM_SOLVER_BINDINGS)
#endif
}

TEST_CASE("statuses map to reasons by NVIDIA's own numbers") {
  const auto reason = [](Library library, int status) {
    return cushim::nv::call_error(library, "call", status).reason();
  };
  CHECK(reason(Library::driver, CUDA_ERROR_OUT_OF_MEMORY) == Reason::out_of_memory);
  CHECK(reason(Library::driver, CUDA_ERROR_DEVICE_UNAVAILABLE) == Reason::device_busy);
  CHECK(reason(Library::driver, CUDA_ERROR_ILLEGAL_ADDRESS) == Reason::context_lost);
  for (const int sticky : {226, 721, 810, 911}) CHECK(reason(Library::driver, sticky) == Reason::context_lost);
  CHECK(reason(Library::driver, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) == Reason::call_failed);
  CHECK(reason(Library::blas, CUBLAS_STATUS_ALLOC_FAILED) == Reason::out_of_memory);
  CHECK(reason(Library::blas_lt, CUBLAS_STATUS_ARCH_MISMATCH) == Reason::unsupported_device);
  CHECK(reason(Library::dnn, CUDNN_STATUS_ALLOC_FAILED) == Reason::out_of_memory);
  CHECK(reason(Library::dnn, CUDNN_STATUS_ARCH_MISMATCH) == Reason::unsupported_device);
  CHECK(reason(Library::nvrtc, NVRTC_ERROR_OUT_OF_MEMORY) == Reason::out_of_memory);
  CHECK(cushim::nv::not_supported_status(Library::dnn) == CUDNN_STATUS_NOT_SUPPORTED);
  CHECK(cushim::nv::not_supported_status(Library::blas) == CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(int{cushim::nv::memory_pools_supported} == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
}
