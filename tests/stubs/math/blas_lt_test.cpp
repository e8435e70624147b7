// cuBLASLt, real or simulated, against loops on the CPU.
#include <numbers>

#include "stubs/math/numbers.hpp"

namespace {

/// D = A * B, for a 128 by 64 A and a 64 by 32 B. Unless `flips` is changed, A is stored transposed.
struct Matmul : Gpu {
  static constexpr int m = 128, n = 32, k = 64;

  Matmul() { MUST(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F)); }
  Matmul(const Matmul&) = delete;
  Matmul& operator=(const Matmul&) = delete;
  ~Matmul() { cublasLtMatmulDescDestroy(operation); }

  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    MUST(cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof(T)));
  }

  Doubles product() const {
    return product_of(
        m, n, k, [&](int i, int j) { return a[flips[0] ? i * k + j : j * m + i]; },
        [&](int i, int j) { return b[flips[1] ? i * n + j : j * k + i]; });
  }

  /// With no algorithm, it asks the heuristics for one.
  cublasStatus_t run(const Type& a_type, const Type& b_type, const Numbers& c, const Numbers& d,
                     const cublasLtMatmulAlgo_t* algorithm = nullptr) {
    const Numbers left(a, a_type), right(b, b_type);
    set(CUBLASLT_MATMUL_DESC_TRANSA, flips[0] ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, flips[1] ? CUBLAS_OP_T : CUBLAS_OP_N);
    cublasLtMatrixLayoutOpaque_t layouts[4];
    MUST(cublasLtMatrixLayoutInit(layouts, a_type.blas, flips[0] ? k : m, flips[0] ? m : k, flips[0] ? k : m));
    MUST(cublasLtMatrixLayoutInit(layouts + 1, b_type.blas, flips[1] ? n : k, flips[1] ? k : n, flips[1] ? n : k));
    MUST(cublasLtMatrixLayoutInit(layouts + 2, c.type.blas, m, n, m));
    MUST(cublasLtMatrixLayoutInit(layouts + 3, d.type.blas, m, n, m));
    const std::size_t size = workspace.size();
    cublasLtMatmulHeuristicResult_t best{};
    cublasStatus_t status{};
    if (algorithm) {
      status =
          cublasLtMatmulAlgoCheck(handle, operation, layouts, layouts + 1, layouts + 2, layouts + 3, algorithm, &best);
    } else {
      cublasLtMatmulPreferenceOpaque_t preference;
      MUST(cublasLtMatmulPreferenceInit(&preference));
      MUST(cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &size,
                                                sizeof size));
      int count = 0;
      status = cublasLtMatmulAlgoGetHeuristic(handle, operation, layouts, layouts + 1, layouts + 2, layouts + 3,
                                              &preference, 1, &best, &count);
    }
    if (status != CUBLAS_STATUS_SUCCESS) return status;
    status = cublasLtMatmul(handle, operation, alpha, left.at(), layouts, right.at(), layouts + 1, beta, c.at(),
                            layouts + 2, d.at(), layouts + 3, algorithm ? algorithm : &best.algo, workspace.data(),
                            size, current_stream()->native());
    REQUIRE_OK(current_stream()->synchronize());
    return status;
  }

  Doubles result_in(const Type& input, const Type& output) {
    const Numbers d(Doubles(std::size_t{m} * n), output);
    CHECK(run(input, input, d, d) == CUBLAS_STATUS_SUCCESS);
    return d.read();
  }

  const Lease<cublasLtHandle_t> lease = blas_lt().value();
  cublasLtHandle_t handle = lease.get();
  const Buffer workspace = Buffer::allocate(std::size_t{4} << 20).value();
  cublasLtMatmulDesc_t operation = nullptr;
  Doubles a = small_numbers(m * k, 1, 0.25), b = small_numbers(k * n, 2, 0.25);
  bool flips[2] = {true, false};
  const void* alpha = &one;
  const void* beta = &zero;
};

double tanh_gelu(double x) {
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
}

Doubles row_sums(const Doubles& values, int rows) {
  Doubles sums(rows);
  for (std::size_t i = 0; i < values.size(); ++i) sums[i % rows] += values[i];
  return sums;
}

}  // namespace

TEST_CASE_FIXTURE(Matmul, "cuBLASLt: ReLU's mask, and the gradients through it") {
  const Doubles terms = small_numbers(m, 3, 0.5), sums = product();
  const Numbers bias(terms, f16), mask(Doubles(m * n / 8), s8);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_AUX_BIAS);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.at());
  set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, mask.at());
  set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, std::int64_t{m});
  CHECK_SAME(result_in(f16, f16), tabulated(m * n, [&](int i) { return std::max(sums[i] + terms[i % m], 0.0); }));
  const Doubles bytes = mask.read();
  const auto passes = [&](int i) { return (static_cast<int>(bytes[i / 8]) >> (i % 8)) & 1; };
  CHECK_SAME(tabulated(m * n, passes), tabulated(m * n, [&](int i) { return sums[i] + terms[i % m] >= 0; }));

  set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DRELU_BGRAD);
  const Doubles gradient = tabulated(m * n, [&](int i) { return sums[i] * passes(i); });
  CHECK_SAME(result_in(f16, f16), gradient);
  CHECK_SAME(bias.read(), row_sums(gradient, m));
}

TEST_CASE_FIXTURE(Matmul, "cuBLASLt: GELU's input, and the gradients through it") {
  const Doubles terms = small_numbers(m, 3, 0.5), sums = product();
  const Doubles inputs = tabulated(m * n, [&](int i) { return sums[i] + terms[i % m]; });
  const Numbers bias(terms), aux(Doubles(inputs.size()));
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU_AUX_BIAS);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.at());
  set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, aux.at());
  set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, std::int64_t{m});
  CHECK_CLOSE(1e-3, result_in(f32, f32), tabulated(m * n, [&](int i) { return tanh_gelu(inputs[i]); }));
  CHECK_SAME(aux.read(), inputs);

  set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DGELU_BGRAD);
  const Doubles gradient = tabulated(
      m * n, [&](int i) { return sums[i] * (tanh_gelu(inputs[i] + 1e-6) - tanh_gelu(inputs[i] - 1e-6)) / 2e-6; });
  CHECK_CLOSE(1e-3, result_in(f32, f32), gradient);
  CHECK_CLOSE(1e-2, bias.read(), row_sums(gradient, m));
}

TEST_CASE_FIXTURE(Matmul, "cuBLASLt: the gradient of a bias, from A or from B") {
  flips[0] = false;
  flips[1] = true;
  const Numbers of_a(Doubles(m), f16), of_b(Doubles(n), f16);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BGRADA);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, of_a.at());
  CHECK_SAME(result_in(f16, f16), product());
  CHECK_SAME(of_a.read(), row_sums(a, m));
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BGRADB);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, of_b.at());
  CHECK_SAME(result_in(f16, f16), product());
  CHECK_SAME(of_b.read(), row_sums(b, n));
}

TEST_CASE_FIXTURE(Matmul, "cuBLASLt: fp8 with scales, saturation and the largest magnitude") {
  need_sm(89);
  const Doubles sums = product();
  const Numbers scales({2, 0, 0, 0, 4, 0, 0, 0, 32}), amax({0});
  set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales.at());
  set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales.at() + 4);
  const Numbers c(Doubles(sums.size()), bf16), d(Doubles(sums.size()), e4m3);
  MUST(run(e5m2, e4m3, c, c));
  CHECK_SAME(c.read(), tabulated(m * n, [&](int i) { return 8 * sums[i]; }));

  set(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, scales.at() + 8);
  set(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, amax.at());
  MUST(run(e4m3, e4m3, c, d));
  CHECK_SAME(d.read(),
             Numbers(tabulated(m * n, [&](int i) { return std::clamp(256 * sums[i], -448.0, 448.0); }), e4m3).read());
  const auto [least, most] = std::minmax_element(sums.begin(), sums.end());
  CHECK_SAME(amax.read(), {8 * std::max(-*least, *most)});
  CHECK(run(e5m2, e5m2, c, d) == CUBLAS_STATUS_NOT_SUPPORTED);
}

TEST_CASE("cuBLASLt: int8 into int32, and into int8 with a factor for each row") {
  Matmul matmul;
  constexpr int m = Matmul::m, n = Matmul::n, whole_one = 1, whole_zero = 0;
  matmul.a = small_numbers(m * Matmul::k, 1, 7);
  matmul.b = small_numbers(n * Matmul::k, 2, 3);
  const Doubles sums = matmul.product();
  matmul.set(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, CUBLAS_COMPUTE_32I);
  const Doubles factors = tabulated(m, [](int i) { return 1.0 / (1 << (i % 4)); });
  const Numbers alphas(factors);
  matmul.set(CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST);
  matmul.alpha = alphas.at();
  CHECK_SAME(matmul.result_in(s8, s8), tabulated(m * n, [&](int i) {
               return std::clamp(std::nearbyint(sums[i] * factors[i % m]), -128.0, 127.0);
             }));

  matmul.set(CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_HOST);
  matmul.set(CUBLASLT_MATMUL_DESC_SCALE_TYPE, CUDA_R_32I);
  matmul.alpha = &whole_one;
  matmul.beta = &whole_zero;
  CHECK_SAME(matmul.result_in(s8, s32), sums);
}

TEST_CASE_FIXTURE(Matmul, "cuBLASLt: a cuBLAS handle serves as its own") {
  const Lease<cublasHandle_t> other = blas().value();
  handle = reinterpret_cast<cublasLtHandle_t>(other.get());
  CHECK_SAME(result_in(f32, f32), product());
}

TEST_CASE_FIXTURE(Matmul, "cuBLASLt: a search by algorithm ID and tile finds one that runs") {
  int ids[64];
  int count = 0;
  MUST(cublasLtMatmulAlgoGetIds(handle, CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F,
                                64, ids, &count));
  const Numbers d(Doubles(std::size_t{m} * n));
  bool has_run = false;
  for (int i = 0; i < count && !has_run; ++i) {
    cublasLtMatmulAlgo_t algorithm;
    MUST(cublasLtMatmulAlgoInit(handle, CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F,
                                ids[i], &algorithm));
    const auto listed = [&](cublasLtMatmulAlgoCapAttributes_t attribute) {
      std::size_t size = 0;
      MUST(cublasLtMatmulAlgoCapGetAttribute(&algorithm, attribute, nullptr, 0, &size));
      Ints values(std::max<std::size_t>(size / sizeof(int), 1));
      if (size > 0) MUST(cublasLtMatmulAlgoCapGetAttribute(&algorithm, attribute, values.data(), size, &size));
      return values;
    };
    for (const int tile : listed(CUBLASLT_ALGO_CAP_TILE_IDS)) {
      for (const int stages : listed(CUBLASLT_ALGO_CAP_STAGES_IDS)) {
        MUST(cublasLtMatmulAlgoConfigSetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_TILE_ID, &tile, sizeof tile));
        MUST(cublasLtMatmulAlgoConfigSetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_STAGES_ID, &stages, sizeof stages));
        has_run = has_run || run(f32, f32, d, d, &algorithm) == CUBLAS_STATUS_SUCCESS;
      }
    }
  }
  CHECK_SAME(d.read(), product());
}

TEST_CASE_FIXTURE(Matmul, "cuBLASLt: a transform changes the order and the type") {
  const Numbers from({1, 2, 3, 4, 5, 6}), to(Doubles(6), f16);
  cublasLtMatrixTransformDescOpaque_t transform;
  cublasLtMatrixLayoutOpaque_t layouts[2];
  MUST(cublasLtMatrixTransformDescInit(&transform, CUDA_R_32F));
  MUST(cublasLtMatrixLayoutInit(layouts, CUDA_R_32F, 2, 3, 2));
  MUST(cublasLtMatrixLayoutInit(layouts + 1, CUDA_R_16F, 2, 3, 3));
  const cublasLtOrder_t order = CUBLASLT_ORDER_ROW;
  MUST(cublasLtMatrixLayoutSetAttribute(layouts + 1, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order));
  MUST(cublasLtMatrixTransform(handle, &transform, &one, from.at(), layouts, &zero, nullptr, nullptr, to.at(),
                               layouts + 1, current_stream()->native()));
  CHECK_SAME(to.read(), {1, 3, 5, 2, 4, 6});
}
