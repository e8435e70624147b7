// CUTLASS's multistage GEMM for Ampere: cp.async, ldmatrix and mma.sync.
#include <cutlass/gemm/device/gemm.h>

#include "gemm_check.hpp"

using Half = cutlass::half_t;
using cutlass::layout::ColumnMajor, cutlass::layout::RowMajor;
using Gemm = cutlass::gemm::device::Gemm<Half, RowMajor, Half, ColumnMajor, Half, RowMajor, float,
                                         cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80>;

int main() {
  const Problem p;
  const cutlass::gemm::GemmCoord size(p.m, p.n, p.k);
  const Gemm::Arguments arguments(size, {p.a, p.k}, {p.b, p.k}, {p.c, p.n}, {p.d, p.n}, {1.0f, 2.0f});
  require(Gemm()(arguments) == cutlass::Status::kSuccess, "the launch");
  p.check("multistage");
}
