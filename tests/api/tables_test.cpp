// The function tables and the drop-in, with their libraries absent.
#include "cushim/api/blas.hpp"
#include "cushim/api/blas_lt.hpp"
#include "cushim/api/dnn.hpp"
#include "cushim/api/driver.hpp"
#include "cushim/api/nvrtc.hpp"
#include "loader/catalogue.hpp"
#include "platform/library.hpp"
#include "support/harness.hpp"

namespace {

int slots_called = 0;

/// A status must fail, a number be 0, and a string be valid.
template <class R, class... Parameters>
bool declines(R (*slot)(Parameters...)) {
  if constexpr (std::is_void_v<R>) {
    return slot(Parameters{}...), true;
  } else if constexpr (std::is_same_v<R, const char*>) {
    return slot(Parameters{}...)[0] != '\0';
  } else {
    return (slot(Parameters{}...) != R{}) == std::is_enum_v<R>;
  }
}

void note_slot(const char* name, bool declined) {
  ++slots_called;
  CHECK_MESSAGE(declined, std::string(name));
}

}  // namespace

TEST_CASE("every slot of every table can be called with its library absent") {
  set_env("CUSHIM_DISABLE", "all");
#define CALL(name) note_slot(#name, declines(table.name));
#define CALL_ALL(library, each)         \
  {                                     \
    const auto& table = api::library(); \
    each(CALL)                          \
  }
  CALL_ALL(driver, CUSHIM_PRIVATE_EACH_DRIVER_SLOT)
  CALL_ALL(blas, CUSHIM_PRIVATE_EACH_BLAS_SLOT)
  CALL_ALL(blas_lt, CUSHIM_PRIVATE_EACH_BLAS_LT_SLOT)
  CALL_ALL(dnn, CUSHIM_PRIVATE_EACH_DNN_SLOT)
  CALL_ALL(nvrtc, CUSHIM_PRIVATE_EACH_NVRTC_SLOT)
  const std::size_t bytes = sizeof(api::DriverTable) + sizeof(api::BlasTable) + sizeof(api::BlasLtTable) +
                            sizeof(api::DnnTable) + sizeof(api::NvrtcTable);
  CHECK(slots_called == bytes / sizeof(void*));
  CHECK(slots_called > 1200);
}

TEST_CASE("error names need no library") {
  set_env("CUSHIM_DISABLE", "all");
  const char* name = nullptr;
  CHECK(api::driver().cuGetErrorName(api::driver().cuInit(0), &name) == CUDA_SUCCESS);
  CHECK(std::string(name) == "CUDA_ERROR_NO_DEVICE");
  CHECK(std::string(api::blas().cublasGetStatusName(CUBLAS_STATUS_ALLOC_FAILED)) == "CUBLAS_STATUS_ALLOC_FAILED");
  CHECK(std::string(api::dnn().cudnnGetErrorString(CUDNN_STATUS_BAD_PARAM)) == "CUDNN_STATUS_BAD_PARAM");
  CHECK(std::string(api::nvrtc().nvrtcGetErrorString(NVRTC_ERROR_COMPILATION)) == "NVRTC_ERROR_COMPILATION");
}

TEST_CASE("a slot is the very export that the linker would choose") {
  set_env("CUSHIM_DRIVER_PATH", built("STUBS"));
  void* library = platform::open_library(availability().value().path).handle;
  CHECK(reinterpret_cast<void*>(api::driver().cuMemAlloc) == platform::find_symbol(library, "cuMemAlloc_v2"));
  CHECK(reinterpret_cast<void*>(api::driver().cuCtxSynchronize) == platform::find_symbol(library, "cuCtxSynchronize"));
  CHECK(reinterpret_cast<void*>(api::driver().cuLaunchKernel_ptsz) ==
        platform::find_symbol(library, "cuLaunchKernel_ptsz"));
}

TEST_CASE("the drop-in declines politely") {
  set_env("CUSHIM_DISABLE", "all");
  cublasHandle_t blas_handle = nullptr;
  cudnnHandle_t dnn_handle = nullptr;
  CHECK(cuInit(0) == CUDA_ERROR_NO_DEVICE);
  CHECK(cublasCreate(&blas_handle) == CUBLAS_STATUS_NOT_INITIALIZED);
  CHECK(cudnnCreate(&dnn_handle) == CUDNN_STATUS_NOT_INITIALIZED);
  CHECK(cublasLtGetVersion() == 0);
  CHECK(std::string(nvrtcGetErrorString(NVRTC_SUCCESS)) == "NVRTC_SUCCESS");
}

TEST_CASE("the drop-in loads each library at its first call") {
  set_env("CUSHIM_DRIVER_PATH", built("STUBS"));
  REQUIRE(cuInit(0) == CUDA_SUCCESS);
  const std::string dnn_name = loader::versioned_name("cudnn", CUDNN_MAJOR);
  CHECK_FALSE(platform::mapped_library(dnn_name));
  CHECK(cudnnGetVersion() == CUDNN_VERSION);
  CHECK(platform::mapped_library(dnn_name));
}
