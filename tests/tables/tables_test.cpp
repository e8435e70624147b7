// The function tables and the drop-in, with their libraries absent.
#include "cushim/cushim.h"
#include "cushim/testing.hpp"
#include "loader/common/catalogue.hpp"
#include "platform/library.hpp"
#include "support/harness.hpp"
#include "tables/all_tables.hpp"

namespace {

int slots_called = 0;

/// A status must fail, a number or a property of a matrix be 0, and a string be valid.
template <class R, class... Parameters>
bool declines(R (*slot)(Parameters...), std::string_view name) {
  if constexpr (std::is_void_v<R> || std::is_class_v<R>) {
    slot(Parameters{}...);
    return true;
  } else if constexpr (std::is_same_v<R, const char*>) {
    return slot(Parameters{}...)[0] != '\0';
  } else {
    if (name == "cudaGetLastError" || name == "cudaPeekAtLastError") return true;  // the next case has these
    return (slot(Parameters{}...) != R{}) == (std::is_enum_v<R> && !name.starts_with("cusparseGetMat"));
  }
}

void note_slot(const char* name, bool declined) {
  ++slots_called;
  CHECK_MESSAGE(declined, std::string(name));
}

}  // namespace

TEST_CASE("every slot of every table can be called with its library absent") {
  set_env("CUSHIM_DISABLE", "all");
#define CALL(name) note_slot(#name, declines(table.name, #name));
#define CALL_ALL(library, each)         \
  {                                     \
    const auto& table = api::library(); \
    bytes += sizeof table;              \
    each(CALL)                          \
  }
  std::size_t bytes = 0;
  FOR_EACH_TABLE(CALL_ALL)
  CHECK(slots_called == bytes / sizeof(void*));
  CHECK(slots_called > 1200);
}

#if CUSHIM_HAVE_CUDART
TEST_CASE("without cudart there is no device, and each thread has a last error") {
  set_env("CUSHIM_DISABLE", "all");
  const auto& cudart = api::cudart();
  int count = -1;
  CHECK(cudart.cudaGetDeviceCount(&count) == cudaErrorNoDevice);
  CHECK(count == 0);
  std::thread([&] { CHECK(cudart.cudaPeekAtLastError() == cudaSuccess); }).join();
  CHECK(cudart.cudaPeekAtLastError() == cudaErrorNoDevice);
  CHECK(cudart.cudaGetLastError() == cudaErrorNoDevice);
  CHECK(cudart.cudaGetLastError() == cudaSuccess);
  CHECK(std::string(cudart.cudaGetErrorName(cudaErrorInvalidValue)) == "cudaErrorInvalidValue");
}
#endif

TEST_CASE("error names need no library") {
  set_env("CUSHIM_DISABLE", "all");
  const char* name = nullptr;
  CHECK(api::driver().cuGetErrorName(api::driver().cuInit(0), &name) == CUDA_SUCCESS);
  CHECK(std::string(name) == "CUDA_ERROR_NO_DEVICE");
  CHECK(std::string(api::blas().cublasGetStatusName(CUBLAS_STATUS_ALLOC_FAILED)) == "CUBLAS_STATUS_ALLOC_FAILED");
  CHECK(std::string(api::dnn().cudnnGetErrorString(CUDNN_STATUS_BAD_PARAM)) == "CUDNN_STATUS_BAD_PARAM");
  CHECK(std::string(api::nvrtc().nvrtcGetErrorString(NVRTC_ERROR_COMPILATION)) == "NVRTC_ERROR_COMPILATION");
#if CUSHIM_HAVE_SPARSE
  CHECK(std::string(cusparseGetErrorString(cusparseCreate(nullptr))) == "CUSPARSE_STATUS_NOT_INITIALIZED");
#endif
#if CUSHIM_HAVE_NCCL
  CHECK(std::string(ncclGetErrorString(ncclGroupStart())) == "ncclSystemError");
#endif
#if CUSHIM_HAVE_NVML
  CHECK(std::string(nvmlErrorString(nvmlInit())) == "NVML_ERROR_DRIVER_NOT_LOADED");
#endif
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
  cushim_allow_missing(CUSHIM_NVRTC);
  cushim_allow_missing(CUSHIM_JIT_LINK);
  REQUIRE(cuInit(0) == CUDA_SUCCESS);
  const std::string dnn_name = loader::versioned_name("cudnn", CUDNN_MAJOR);
  CHECK_FALSE(platform::mapped_library(dnn_name));
  CHECK(cudnnGetVersion() == CUDNN_VERSION);
  CHECK(platform::mapped_library(dnn_name));
}

TEST_CASE("has_function goes by the header's name or the export's, and starts no driver") {
  set_env("CUSHIM_DRIVER_PATH", built("STUBS"));
  for (const char* name : {"cuMemAlloc", "cuMemAlloc_v2", "cuLaunchKernel_ptsz"})
    CHECK(has_function(Library::driver, name));
  int count = 0;
  CHECK(api::driver().cuDeviceGetCount(&count) == CUDA_ERROR_NOT_INITIALIZED);
  CHECK(has_function(Library::blas, "cublasSgemm"));
  for (const char* name : {"", "malloc", "cuInit", "cublasNothing", "cublasSgemm_v2 "})
    CHECK_FALSE(has_function(Library::blas, name));
  CHECK_FALSE(has_function(Library::driver, std::string_view("cuInit\0x", 8)));
  CHECK_FALSE(has_function(static_cast<Library>(99), "cuInit"));
}

#if CUSHIM_HAVE_FFT
TEST_CASE("on the simulated GPU a call of cuFFT is refused by name") {
  testing::Scope gpu;
  CHECK(availability(Library::fft).error().message() == "cuFFT is not simulated");
  cufftHandle plan = 0;
  CHECK(cufftPlan1d(&plan, 8, CUFFT_C2C, 1) == CUFFT_NOT_SUPPORTED);
  CHECK(gpu.take_problems() == std::vector<std::string>{"cufftPlan1d: it is not simulated"});
}
#endif
