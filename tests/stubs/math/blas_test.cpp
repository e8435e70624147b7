// cuBLAS, real or simulated, against loops on the CPU.
#include "stubs/math/numbers.hpp"

namespace {

struct Blas : Gpu {
  const Lease<cublasHandle_t> lease = blas().value();
  cublasHandle_t handle = lease.get();
};

constexpr cublasOperation_t plain = CUBLAS_OP_N;
constexpr cublasOperation_t flipped = CUBLAS_OP_T;

}  // namespace

TEST_CASE_FIXTURE(Blas, "cuBLAS: norms, sums and extremes, with an increment and either pointer mode") {
  const Numbers x({3, 99, -4, 99, 12, 99, -12, 99, 0.5});
  float result = 0;
  int index = 0;
  MUST(cublasSnrm2(handle, 3, x.at(), 2, &result));
  CHECK(result == doctest::Approx(13));
  MUST(cublasSasum(handle, 5, x.at(), 2, &result));
  CHECK(result == 31.5F);
  MUST(cublasIsamax(handle, 5, x.at(), 2, &index));
  CHECK(index == 3);
  MUST(cublasIsamin(handle, 5, x.at(), 2, &index));
  CHECK(index == 5);
  MUST(cublasIsamax(handle, 0, x.at(), 1, &index));
  CHECK(index == 0);
  MUST(cublasSasum(handle, 5, x.at(), -1, &result));
  CHECK(result == 0);

  const Numbers halves({3, 4}, f16);
  const Numbers on_device({0}, f16);
  MUST(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  MUST(cublasNrm2Ex(handle, 2, halves.at(), CUDA_R_16F, 1, on_device.at(), CUDA_R_16F, CUDA_R_32F));
  CHECK_SAME(on_device.read(), {5});
  MUST(cublasDotEx(handle, 2, halves.at(), CUDA_R_16F, 1, halves.at(), CUDA_R_16F, -1, on_device.at(), CUDA_R_16F,
                   CUDA_R_32F));
  CHECK_SAME(on_device.read(), {24});
}

TEST_CASE_FIXTURE(Blas, "cuBLAS: swap, and plain and modified rotations") {
  const Numbers x({1, 2, 3});
  const Numbers y({4, 5, 6});
  MUST(cublasSswap(handle, 3, x.at(), 1, y.at(), -1));
  CHECK_SAME(x.read(), {6, 5, 4});
  CHECK_SAME(y.read(), {3, 2, 1});
  const float two = 2;
  MUST(cublasSrot(handle, 3, x.at(), 1, y.at(), 1, &one, &two));
  CHECK_SAME(x.read(), {12, 9, 6});
  CHECK_SAME(y.read(), {-9, -8, -7});
  const float unit_diagonal[] = {0, 99, 2, 3, 99};
  MUST(cublasSrotm(handle, 3, x.at(), 1, y.at(), 1, unit_diagonal));
  CHECK_SAME(x.read(), {-15, -15, -15});
  CHECK_SAME(y.read(), {15, 10, 5});

  double a = 3, b = -4, c = 0, s = 0;
  MUST(cublasDrotg(handle, &a, &b, &c, &s));
  CHECK_CLOSE(1e-14, Doubles({a, b, c, s}), {-5, -1 / 0.6, -0.6, 0.8});
  double d1 = 2, d2 = 1, x1 = 4, matrix[5] = {};
  const double y1 = 2;
  MUST(cublasDrotmg(handle, &d1, &d2, &x1, &y1, matrix));
  CHECK_CLOSE(1e-14, Doubles({d1, d2, x1, matrix[0], matrix[2], matrix[3]}),
              {2 / 1.125, 1 / 1.125, 4.5, 0, -0.5, 0.25});
}

TEST_CASE_FIXTURE(Blas, "cuBLAS: GEAM transposes and adds, and DGMM scales") {
  const Numbers a({1, 2, 3, 4, 5, 6});
  const Numbers c({10, 20, 30, 40, 50, 60});
  const float two = 2;
  MUST(cublasSgeam(handle, flipped, plain, 3, 2, &two, a.at(), 2, &one, c.at(), 3, c.at(), 3));
  CHECK_SAME(c.read(), {12, 26, 40, 44, 58, 72});
  MUST(cublasSgeam(handle, flipped, plain, 3, 2, &one, a.at(), 2, &zero, nullptr, 3, c.at(), 3));
  CHECK_SAME(c.read(), {1, 3, 5, 2, 4, 6});
  MUST(cublasSdgmm(handle, CUBLAS_SIDE_RIGHT, 2, 3, a.at(), 2, a.at(), 2, c.at(), 2));
  CHECK_SAME(c.read(), {1, 2, 9, 12, 25, 30});
}

TEST_CASE_FIXTURE(Blas, "cuBLAS: TRSM undoes TRMM, for each side, triangle, transposition and diagonal") {
  constexpr int m = 5, n = 3;
  const Doubles x = small_numbers(m * n, 1);
  for (int form = 0; form < 16; ++form) {
    CAPTURE(form);
    const bool is_left = form & 1, is_lower = form & 2, is_flipped = form & 4, is_unit = form & 8;
    const int order = is_left ? m : n;
    Doubles stored = small_numbers(order * order, 2);
    for (int i = 0; i < order; ++i) stored[i * order + i] = 2;
    const auto triangle = [&](int row, int column) {
      if (is_flipped) std::swap(row, column);
      if (row == column && is_unit) return 1.0;
      return row == column || (row > column) == is_lower ? stored[column * order + row] : 0;
    };
    const Doubles b =
        is_left ? product_of(m, n, m, triangle, by_columns(x, m)) : product_of(m, n, n, by_columns(x, m), triangle);
    const Numbers a(stored);
    const Numbers result(x);
    const auto side = is_left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
    const auto fill = is_lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
    const auto diagonal = is_unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    const auto op = is_flipped ? flipped : plain;
    MUST(cublasStrmm(handle, side, fill, op, diagonal, m, n, &one, a.at(), order, result.at(), m, result.at(), m));
    CHECK_SAME(result.read(), b);
    MUST(cublasStrsm(handle, side, fill, op, diagonal, m, n, &one, a.at(), order, result.at(), m));
    CHECK_CLOSE(1e-5, result.read(), x);
  }
}

TEST_CASE_FIXTURE(Blas, "cuBLAS: SYRK writes one triangle, and SYMM and SYMV read one") {
  const Numbers a({1, 2, 3, 4, 5, 6});
  const Numbers c({1, 1, 99, 1});
  MUST(cublasSsyrk(handle, CUBLAS_FILL_MODE_LOWER, plain, 2, 3, &one, a.at(), 2, &one, c.at(), 2));
  CHECK_SAME(c.read(), {36, 45, 99, 57});
  const Numbers result(Doubles(6, NAN));
  MUST(cublasSsymm(handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, 2, 3, &one, c.at(), 2, a.at(), 2, &zero,
                   result.at(), 2));
  CHECK_SAME(result.read(), {126, 159, 288, 363, 450, 567});
  MUST(cublasSsymv(handle, CUBLAS_FILL_MODE_UPPER, 2, &one, c.at(), 2, a.at(), 1, &zero, result.at(), 5));
  CHECK_SAME(result.read(), {234, 159, 288, 363, 450, 213});
}

TEST_CASE_FIXTURE(Blas, "cuBLAS: GEMM of odd sizes, past the edges of the simulator's blocks") {
  constexpr int m = 199, n = 37, k = 261;
  const Doubles a = small_numbers(m * k, 1), b = small_numbers(k * n, 2);
  const Numbers left(a), right(b), c(Doubles(std::size_t{m} * n, NAN));
  MUST(cublasSgemm(handle, plain, flipped, m, n, k, &one, left.at(), m, right.at(), n, &zero, c.at(), m));
  CHECK_SAME(c.read(), product_of(m, n, k, by_columns(a, m), by_rows(b, n)));
}

TEST_CASE_FIXTURE(Blas, "cuBLAS: GEMM of int8 is exact, and needs aligned columns") {
  constexpr int m = 16, n = 8, k = 32, three = 3, none = 0;
  const Doubles a = small_numbers(m * k, 1, 60), b = small_numbers(k * n, 2, 63);
  const Numbers left(a, s8), right(b, s8), c(Doubles(std::size_t{m} * n), s32);
  const auto gemm = [&](int depth, int leading) {
    return cublasGemmEx(handle, flipped, plain, m, n, depth, &three, left.at(), CUDA_R_8I, leading, right.at(),
                        CUDA_R_8I, leading, &none, c.at(), CUDA_R_32I, m, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
  };
  MUST(gemm(k, k));
  const Doubles sums = product_of(m, n, k, by_rows(a, k), by_columns(b, k));
  CHECK_SAME(c.read(), tabulated(m * n, [&](int i) { return 3 * sums[i]; }));
  allow_output();
  CHECK(gemm(k - 1, k - 1) == CUBLAS_STATUS_NOT_SUPPORTED);
}

TEST_CASE_FIXTURE(Blas, "cuBLAS: TF32 is used when the math mode or the compute type asks for it") {
  need_sm(80);
  constexpr int n = 256;
  const double fine = 1 + std::ldexp(1.0, -12);
  const Numbers a(Doubles(std::size_t{n} * n, fine)), b(Doubles(std::size_t{n} * n, 1)), c(Doubles(std::size_t{n} * n));
  const auto corner = [&](cublasComputeType_t compute) {
    MUST(cublasGemmEx(handle, plain, plain, n, n, n, &one, a.at(), CUDA_R_32F, n, b.at(), CUDA_R_32F, n, &zero, c.at(),
                      CUDA_R_32F, n, compute, CUBLAS_GEMM_DEFAULT));
    return c.read()[0];
  };
  CHECK(corner(CUBLAS_COMPUTE_32F) == n * fine);
  CHECK(corner(CUBLAS_COMPUTE_32F_FAST_TF32) == n);
  MUST(cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH));
  CHECK(corner(CUBLAS_COMPUTE_32F) == n);
  CHECK(corner(CUBLAS_COMPUTE_32F_PEDANTIC) == n * fine);
}

TEST_CASE_FIXTURE(Blas, "cuBLAS: bad arguments get the real statuses") {
  allow_output();
  const Numbers a(Doubles(64)), c(Doubles(64));
  const auto gemm = [&](int m, int leading, cudaDataType c_type, cublasComputeType_t compute) {
    return cublasGemmEx(handle, plain, plain, m, 8, 8, &one, a.at(), CUDA_R_32F, leading, a.at(), CUDA_R_32F, 8, &zero,
                        c.at(), c_type, 8, compute, CUBLAS_GEMM_DEFAULT);
  };
  CHECK(gemm(0, 8, CUDA_R_32F, CUBLAS_COMPUTE_32F) == CUBLAS_STATUS_SUCCESS);
  CHECK(gemm(-1, 8, CUDA_R_32F, CUBLAS_COMPUTE_32F) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(gemm(8, 7, CUDA_R_32F, CUBLAS_COMPUTE_32F) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(gemm(8, 8, CUDA_R_16F, CUBLAS_COMPUTE_32F) == CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(gemm(8, 8, CUDA_R_32F, CUBLAS_COMPUTE_16F) == CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(cublasSgeam(handle, flipped, plain, 8, 8, &one, c.at(), 8, &zero, a.at(), 8, c.at(), 8) ==
        CUBLAS_STATUS_INVALID_VALUE);
  CHECK(cublasSgemv(handle, plain, 8, 8, &one, a.at(), 7, a.at(), 1, &zero, c.at(), 1) == CUBLAS_STATUS_INVALID_VALUE);
}
