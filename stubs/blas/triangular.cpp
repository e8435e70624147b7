// Triangular solves: TRSM and TRSV.
#include "blas/handle.hpp"
#include "blas/triangle.hpp"

namespace cushim::sim::blas {
namespace {

/// A solve's arguments that say how A is taken.
struct Use {
  cublasFillMode_t fill;
  cublasOperation_t op;
  cublasDiagType_t diagonal;
};

/// op(A) * X = alpha * B, or X * op(A) = alpha * B. X takes B's place.
struct Solve {
  Triangle a;
  bool transposes_a;
  bool is_on_left;
  Array b;

  void declare(Accesses& accesses, double alpha) const {
    accesses.blends_into(b, alpha);
    if (alpha != 0) a.declare_read(accesses);
  }

  void run(double alpha) const {
    if (alpha == 0) return b.write(Values(volume(b.shape())));
    // A solve from the right is one from the left, with both sides transposed.
    const bool flips = transposes_a == is_on_left;
    const Array unknowns = is_on_left ? b : transposed(b);
    const Values factors = a.read(flips);
    const bool is_lower = a.is_lower != flips;
    const auto order = static_cast<std::size_t>(rows_of(unknowns));
    const auto width = static_cast<std::size_t>(columns_of(unknowns));

    Values x = unknowns.read();
    for (double& value : x) value *= alpha;
    for (std::size_t step = 0; step < order; ++step) {
      const std::size_t row = is_lower ? step : order - 1 - step;
      double* const solving = &x[row * width];
      for (std::size_t done = 0; done < step; ++done) {
        const std::size_t solved = is_lower ? done : order - 1 - done;
        const double factor = factors[row * order + solved];
        for (std::size_t i = 0; i < width; ++i) solving[i] -= factor * x[solved * width + i];
      }
      for (std::size_t i = 0; i < width; ++i) solving[i] /= factors[row * order + row];
    }
    unknowns.write(x);
  }

  std::string describe() const {
    return cat("m=", rows_of(b), " n=", columns_of(b), " batch=", batches_of(b), is_on_left ? " left" : " right",
               transposes_a ? " transposed" : "", a.describe(), describe_matrix(b));
  }
};

cublasStatus_t submit_listed_solves(const Handle& handle, const Solve& solve, const Parameter& alpha) {
  Call call = handle.call();
  call.reads(alpha);
  call.reads(list_of_pointers(solve.a.whole));
  call.reads(list_of_pointers(solve.b));
  call.submit(cat(solve.describe(), " ", alpha.describe()), [=] {
    const std::vector<Array> a = listed_matrices(solve.a.whole);
    const std::vector<Array> b = listed_matrices(solve.b);
    Solve one = solve;
    for (std::size_t i = 0; i < b.size(); ++i) {
      one.a.whole = a[i];
      one.b = b[i];
      declare_and_run(one, alpha.value());
    }
  });
  return success;
}

/// With a `count`, A and B are lists of as many pointers.
cublasStatus_t trsm(cublasHandle_t native, cublasSideMode_t side, Use use, std::int64_t m, std::int64_t n,
                    const void* alpha, const Operand& a, const Operand& b, std::optional<std::int64_t> count = {}) {
  const Handle handle = working_handle(native);
  const std::int64_t batches = count.value_or(1);
  expect_size("m", m);
  expect_size("n", n);
  expect_size("batchCount", batches);
  const std::int64_t order = is_left(side) ? m : n;
  const Solve solve{Triangle(matrix("A", a, false, order, order, batches), use.fill, use.diagonal),
                    is_transposed("trans", use.op), is_left(side), matrix("B", b, false, m, n, batches)};
  if (m == 0 || n == 0 || batches == 0) return success;
  const Parameter factor = handle.parameter("alpha", alpha, solve.b.element);
  return count ? submit_listed_solves(handle, solve, factor) : submit_scaled(handle, solve, factor);
}

}  // namespace

cublasStatus_t cublasXtrsm(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill, Op op,
                           cublasDiagType_t diagonal, int64_t m, int64_t n, const void* alpha, Typed a, int64_t lda,
                           Typed b, int64_t ldb) {
  return trsm(h, side, {fill, op, diagonal}, m, n, alpha, {a, lda}, {b, ldb});
}

cublasStatus_t cublasXtrsmBatched(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill, Op op,
                                  cublasDiagType_t diagonal, int64_t m, int64_t n, const void* alpha, Typed a,
                                  int64_t lda, Typed b, int64_t ldb, int64_t count) {
  return trsm(h, side, {fill, op, diagonal}, m, n, alpha, {a, lda}, {b, ldb}, count);
}

cublasStatus_t cublasXtrsv(cublasHandle_t h, cublasFillMode_t fill, Op op, cublasDiagType_t diagonal, int64_t n,
                           Typed a, int64_t lda, Typed x, int64_t incx) {
  const Handle handle = working_handle(h);
  expect_size("n", n);
  const Solve solve{Triangle(matrix("A", {a, lda}, false, n, n), fill, diagonal), is_transposed("trans", op), true,
                    column_of("x", {x, incx}, n)};
  if (n == 0) return success;
  return submit_scaled(handle, solve, Parameter("alpha", 1));
}

}  // namespace cushim::sim::blas
