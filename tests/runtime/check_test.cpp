// check(), create() and Owned.
#include "cushim/api/nvrtc.hpp"
#include "support/gpu.hpp"

namespace {

template <class T, class... Arguments>
concept Creatable = requires(Arguments... arguments) { create<T>(arguments...); };

static_assert(Creatable<cublasLtMatmulPreference_t> &&
              Creatable<cudnnBackendDescriptor_t, cudnnBackendDescriptorType_t>);
static_assert(!Creatable<cublasLtMatrixLayout_t> && !Creatable<float>);

int destroyed_sum = 0;

void count_destroyed(int object) { destroyed_sum += object; }

}  // namespace

// Programs often have a function of this name, beside `using namespace cushim`.
namespace older_program {
bool check(int status);
using cushim::check;
static_assert(std::is_same_v<decltype(check(CUDA_SUCCESS)), bool>);
}  // namespace older_program

TEST_CASE("check names the call and the status, with no library") {
  CHECK((check(CUDA_SUCCESS) && check(CUBLAS_STATUS_SUCCESS) && check(CUDNN_STATUS_SUCCESS) && check(NVRTC_SUCCESS)));
  const Error error = check(CUDNN_STATUS_BAD_PARAM, "the first layer").error();
  CHECK(error.message() == cat("the first layer failed with CUDNN_STATUS_BAD_PARAM (", CUDNN_STATUS_BAD_PARAM, ")"));
  CHECK(error.library() == Library::dnn);
  CHECK(error.code() == CUDNN_STATUS_BAD_PARAM);
  CHECK(error.reason() == Reason::call_failed);
  CHECK(outcome(check(CUBLAS_STATUS_ALLOC_FAILED)) == "out_of_memory");
  CHECK(outcome(check(CUDA_ERROR_ILLEGAL_ADDRESS)) == "context_lost");
  CHECK(check(CUBLAS_STATUS_INVALID_VALUE, "cublasLtMatmul").error().library() == Library::blas_lt);
  CHECK(check(CUBLAS_STATUS_INVALID_VALUE, "cublasSgemm").error().library() == Library::blas);
  CHECK_HAS(explanation(check(static_cast<CUresult>(998))), "status (998)");
}

TEST_CASE("a call that fails for want of its library gives that as its reason") {
  set_env("CUSHIM_DISABLE", "all");
  const auto preference = create<cublasLtMatmulPreference_t>();
  CHECK(outcome(preference) == outcome(availability(Library::blas_lt)));
  CHECK(preference.error().library() == Library::blas_lt);
  CHECK_HAS(explanation(preference), "cublasLtMatmulPreferenceCreate failed with CUBLAS_STATUS_NOT_INITIALIZED");
  CHECK(outcome(check(cu().cuInit(0))) == "disabled");
}

TEST_CASE("an Owned destroys its object once, unless it is released") {
  {
    Owned<int> first(1, count_destroyed), second(10, count_destroyed), third(100, count_destroyed);
    const Owned<int> moved = std::move(first);
    second = Owned<int>(1000, count_destroyed);
    CHECK(destroyed_sum == 10);
    CHECK(moved.get() + second.get() + third.release() == 1101);
  }
  CHECK(destroyed_sum == 1011);
}

TEST_CASE_FIXTURE(Gpu, "create passes its arguments on") {
  const auto layout = create<cublasLtMatrixLayout_t>(CUDA_R_32F, 3, 5, 4).value();
  std::uint64_t columns = 0;
  MUST(api::blas_lt().cublasLtMatrixLayoutGetAttribute(layout.get(), CUBLASLT_MATRIX_LAYOUT_COLS, &columns,
                                                       sizeof columns, nullptr));
  CHECK(columns == 5);

  const auto bound = device.bind().value();
  const auto stream = create<CUstream>(CU_STREAM_NON_BLOCKING, -1).value();
  int priority = 0;
  MUST(cu().cuStreamGetPriority(stream.get(), &priority));
  CHECK(priority == -1);
}

TEST_CASE("create and Owned take a Destroy function that wants a pointer") {
  need(Library::nvrtc);
  const auto program = create<nvrtcProgram>("int x = y;", "wrong.cu", 0, nullptr, nullptr).value();
  const char* option = "-arch=sm_80";
  CHECK_HAS(explanation(check(api::nvrtc().nvrtcCompileProgram(program.get(), 1, &option))), "NVRTC_ERROR_COMPILATION");
  CHECK_HAS(explanation(create<nvrtcProgram>("", "", -1, nullptr, nullptr)),
            "nvrtcCreateProgram failed with NVRTC_ERROR");
}
