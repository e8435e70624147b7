// The alignments and sizes that cuBLASLt takes on Hopper, real or simulated, each beside one that it refuses.
#include "stubs/math/numbers.hpp"

namespace {

constexpr cublasStatus_t taken = CUBLAS_STATUS_SUCCESS;
constexpr cublasStatus_t refused = CUBLAS_STATUS_NOT_SUPPORTED;

// The values of cublasLtMatmulMatrixScale_t, and its attributes, which CUDA 12.0's header lacks.
enum ScaleMode { one_scale = 0, per_vector = 3, per_128 = 4, per_128_by_128 = 5 };
const auto scale_mode_of_a = static_cast<cublasLtMatmulDescAttributes_t>(31);
const auto scale_mode_of_b = static_cast<cublasLtMatmulDescAttributes_t>(32);

/// A matmul of zeros, by how it differs from one that every type allows. Offsets are in bytes.
struct Variation {
  Type input;
  Type output;
  int m = 256;
  int n = 256;
  int k = 256;
  bool transposes_a = true;
  bool transposes_b = false;
  int batches = 1;
  int lda = 256;
  int a_offset = 0;
  ScaleMode a_scales = one_scale;
  ScaleMode b_scales = one_scale;
  int scale_offset = 0;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  int bias_offset = 0;
  int aux_offset = 0;
  std::int64_t aux_leading = 256;
  int workspace_offset = 0;
};

class Limits : public Gpu {
 public:
  Limits() {
    need_sm(90, 90);
    if (cublasLtGetVersion() < 130000) skip("it needs cuBLAS 13");
    allow_output();
    MUST(cu().cuMemsetD8(reinterpret_cast<CUdeviceptr>(memory_.data()), 0, memory_.size()));
    MUST(cu().cuCtxSynchronize());
  }

  /// That of the heuristics, or else that of the matmul by their best algorithm.
  cublasStatus_t status_of(const Variation& given) {
    const bool is_integer = !given.input.format;
    const bool sums_whole_numbers = given.output.blas == CUDA_R_32I;
    MUST(cublasLtMatmulDescInit(&operation_, is_integer ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F,
                                sums_whole_numbers ? CUDA_R_32I : CUDA_R_32F));
    set_attributes(given);
    cublasLtMatrixLayoutOpaque_t a = {}, b = {}, d = {};
    lay_out(a, given.input, given.m, given.k, given.transposes_a, given.lda, given.batches);
    lay_out(b, given.input, given.k, given.n, given.transposes_b, 256, given.batches);
    lay_out(d, given.output, given.m, given.n, false, 256, given.batches);

    cublasLtMatmulPreferenceOpaque_t preference;
    const std::size_t workspace_size = part_size / 2;
    const int a_alignment = given.a_offset > 0 ? given.a_offset : 256;
    MUST(cublasLtMatmulPreferenceInit(&preference));
    MUST(cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_size,
                                              sizeof workspace_size));
    MUST(cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, &a_alignment,
                                              sizeof a_alignment));
    cublasLtMatmulHeuristicResult_t best{};
    int count = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(lease_.get(), &operation_, &a, &b, &d, &d, &preference, 1, &best, &count);
    if (status != taken) return status;
    constexpr int whole_one = 1;
    const void* const alpha = sums_whole_numbers ? static_cast<const void*>(&whole_one) : &one;
    return cublasLtMatmul(lease_.get(), &operation_, alpha, at(inputs, given.a_offset), &a, at(inputs), &b, &zero,
                          at(result), &d, at(result), &d, &best.algo, at(workspace, given.workspace_offset),
                          workspace_size, nullptr);
  }

  CUresult outcome_of(const Variation& given) {
    REQUIRE(status_of(given) == taken);
    return cu().cuCtxSynchronize();
  }

 private:
  enum Part { inputs, result, bias, aux, workspace, part_count };
  static constexpr std::size_t part_size = std::size_t{2} << 20;

  char* at(Part part, int offset = 0) const { return static_cast<char*>(memory_.data()) + part * part_size + offset; }

  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    MUST(cublasLtMatmulDescSetAttribute(&operation_, attribute, &value, sizeof(T)));
  }

  void set_attributes(const Variation& given) {
    set(CUBLASLT_MATMUL_DESC_TRANSA, given.transposes_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, given.transposes_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, given.epilogue);
    if (given.epilogue == CUBLASLT_EPILOGUE_BIAS || given.epilogue == CUBLASLT_EPILOGUE_BGRADA)
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, at(bias, given.bias_offset));
    if (given.epilogue == CUBLASLT_EPILOGUE_GELU_AUX || given.epilogue == CUBLASLT_EPILOGUE_DGELU ||
        given.epilogue == CUBLASLT_EPILOGUE_RELU_AUX) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, at(aux, given.aux_offset));
      set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, given.aux_leading);
    }
    if (given.input.blas != e4m3.blas) return;
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, at(inputs));
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, at(inputs, given.scale_offset));
    set(scale_mode_of_a, given.a_scales);
    set(scale_mode_of_b, given.b_scales);
  }

  static void lay_out(cublasLtMatrixLayoutOpaque_t& layout, const Type& type, int rows, int columns, bool is_transposed,
                      int leading, int batches) {
    constexpr std::int64_t stride = 1 << 17;
    if (is_transposed) std::swap(rows, columns);
    MUST(cublasLtMatrixLayoutInit(&layout, type.blas, rows, columns, leading));
    MUST(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batches, sizeof batches));
    MUST(
        cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride));
  }

  const Lease<cublasLtHandle_t> lease_ = blas_lt().value();
  const Buffer memory_ = Buffer::allocate(part_count * part_size).value();
  cublasLtMatmulDescOpaque_t operation_{};
};

}  // namespace

TEST_CASE_FIXTURE(Limits, "cuBLASLt: wider floats take any size and alignment, but for an empty D") {
  CHECK(status_of({.input = f16, .output = f16, .m = 127, .n = 1, .k = 1, .lda = 257, .a_offset = 2}) == taken);
  CHECK(status_of({.input = f16, .output = f16, .n = 1, .epilogue = CUBLASLT_EPILOGUE_BIAS, .bias_offset = 2}) ==
        taken);
  CHECK(status_of({.input = f32, .output = f32, .k = 0}) == taken);
  CHECK(status_of({.input = f32, .output = f32, .m = 0}) == CUBLAS_STATUS_EXECUTION_FAILED);
  CHECK(status_of({.input = f32, .output = f32, .workspace_offset = 128}) == CUBLAS_STATUS_INVALID_VALUE);
}

TEST_CASE_FIXTURE(Limits, "cuBLASLt: the rows and columns of fp8 are whole vectors") {
  CHECK(status_of({.input = e4m3, .output = bf16, .m = 8, .n = 1, .k = 16, .a_offset = 16}) == taken);
  CHECK(status_of({.input = e4m3, .output = f32, .m = 132, .n = 1}) == taken);
  CHECK(status_of({.input = e4m3, .output = bf16, .m = 132}) == refused);
  CHECK(status_of({.input = e4m3, .output = bf16, .k = 136}) == refused);
  CHECK(status_of({.input = e4m3, .output = bf16, .k = 0}) == refused);
  CHECK(status_of({.input = e4m3, .output = bf16, .lda = 264}) == refused);
  CHECK(status_of({.input = e4m3, .output = bf16, .a_offset = 8}) == refused);
  CHECK(status_of({.input = e4m3, .output = bf16, .transposes_a = false}) == refused);
}

TEST_CASE_FIXTURE(Limits, "cuBLASLt: the scales and the bias of fp8 start on a vector") {
  constexpr auto biased = CUBLASLT_EPILOGUE_BIAS;
  CHECK(status_of({.input = e4m3, .output = bf16, .n = 1, .scale_offset = 16, .epilogue = biased, .bias_offset = 16}) ==
        taken);
  CHECK(status_of({.input = e4m3, .output = bf16, .scale_offset = 4}) == refused);
  CHECK(status_of({.input = e4m3, .output = bf16, .scale_offset = 8}) == refused);
  CHECK(status_of({.input = e4m3, .output = bf16, .epilogue = biased, .bias_offset = 2}) == refused);
}

TEST_CASE_FIXTURE(Limits, "cuBLASLt: block scales come in fours, and not in batches") {
  const auto with = [&](ScaleMode of_a, ScaleMode of_b, int n, int batches = 1) {
    return status_of({.input = e4m3, .output = bf16, .n = n, .batches = batches, .a_scales = of_a, .b_scales = of_b});
  };
  CHECK(with(per_128_by_128, per_128, 132) == taken);
  CHECK(with(per_128_by_128, per_128, 1) == refused);
  CHECK(with(per_128, per_128, 127) == refused);
  CHECK(with(per_128, per_128_by_128, 1) == taken);
  CHECK(with(per_vector, per_vector, 2) == taken);
  CHECK(with(per_128, per_128, 256, 2) == refused);
  CHECK(with(per_vector, per_vector, 256, 2) == refused);
}

TEST_CASE_FIXTURE(Limits, "cuBLASLt: the sizes of int8") {
  CHECK(status_of({.input = s8, .output = s32, .m = 1}) == taken);
  CHECK(status_of({.input = s8, .output = s32, .k = 127}) == taken);
  CHECK(status_of({.input = s8, .output = s32, .lda = 258}) == refused);
  CHECK(status_of({.input = s8, .output = s32, .a_offset = 2}) == refused);
  CHECK(status_of({.input = s8, .output = s32, .n = 130, .transposes_b = true}) == refused);
  CHECK(status_of({.input = s8, .output = s8, .m = 4, .n = 1, .k = 132}) == taken);
  CHECK(status_of({.input = s8, .output = s8, .m = 130}) == refused);
  CHECK(status_of({.input = s8, .output = s8, .k = 130}) == refused);
  CHECK(status_of({.input = s8, .output = s8, .k = 130, .transposes_a = false, .transposes_b = true}) == taken);
  CHECK(status_of({.input = s8,
                   .output = s8,
                   .transposes_a = false,
                   .transposes_b = true,
                   .epilogue = CUBLASLT_EPILOGUE_BGRADA}) == refused);
}

TEST_CASE_FIXTURE(Limits, "cuBLASLt: the leading dimension of an auxiliary matrix") {
  const auto auxiliary = [](const Type& type, cublasLtEpilogue_t epilogue, std::int64_t leading) {
    return Variation{.input = type, .output = type, .epilogue = epilogue, .aux_leading = leading};
  };
  CHECK(status_of(auxiliary(f16, CUBLASLT_EPILOGUE_RELU_AUX, 320)) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(outcome_of(auxiliary(f16, CUBLASLT_EPILOGUE_DGELU, 257)) == CUDA_SUCCESS);
  CHECK(outcome_of(auxiliary(f32, CUBLASLT_EPILOGUE_GELU_AUX, 257)) == CUDA_SUCCESS);
  CHECK(outcome_of(auxiliary(f16, CUBLASLT_EPILOGUE_GELU_AUX, 264)) == CUDA_SUCCESS);
  CHECK(outcome_of(auxiliary(f16, CUBLASLT_EPILOGUE_GELU_AUX, 257)) == CUDA_ERROR_MISALIGNED_ADDRESS);
}

TEST_CASE_FIXTURE(Limits, "cuBLASLt: GELU faults on a 16-bit auxiliary matrix that starts off a vector") {
  CHECK(outcome_of({.input = bf16, .output = bf16, .epilogue = CUBLASLT_EPILOGUE_GELU_AUX, .aux_offset = 8}) ==
        CUDA_ERROR_MISALIGNED_ADDRESS);
}

TEST_CASE_FIXTURE(Limits, "cuBLASLt: int8 faults on a bias that starts off a vector") {
  CHECK(outcome_of({.input = s8, .output = s8, .epilogue = CUBLASLT_EPILOGUE_BIAS, .bias_offset = 16}) == CUDA_SUCCESS);
  CHECK(outcome_of({.input = s8, .output = s8, .epilogue = CUBLASLT_EPILOGUE_BIAS, .bias_offset = 8}) ==
        CUDA_ERROR_MISALIGNED_ADDRESS);
}
