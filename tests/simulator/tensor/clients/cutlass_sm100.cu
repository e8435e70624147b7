// CUTLASS's GEMM for Blackwell: pairs of blocks, tensor memory, tcgen05 and cluster launch control.
#include <cutlass/cutlass.h>
#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include "gemm_check.hpp"

namespace gemm = cutlass::gemm;
namespace epilogue = cutlass::epilogue;
using Half = cutlass::half_t;
using cute::_1, cute::_2, cute::_64, cute::_128, cute::_256, cute::Shape;
using cutlass::arch::OpClassTensorOp, cutlass::arch::Sm100;
using cutlass::layout::ColumnMajor, cutlass::layout::RowMajor;

using Tile = Shape<_256, _128, _64>;
using Cluster = Shape<_2, _2, _1>;
using Epilogue =
    epilogue::collective::CollectiveBuilder<Sm100, OpClassTensorOp, Tile, Cluster,
                                            epilogue::collective::EpilogueTileAuto, float, float, Half, RowMajor, 8,
                                            Half, RowMajor, 8, epilogue::TmaWarpSpecialized2Sm>::CollectiveOp;
using Stages = gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>;
using Mainloop =
    gemm::collective::CollectiveBuilder<Sm100, OpClassTensorOp, Half, RowMajor, 8, Half, ColumnMajor, 8, float, Tile,
                                        Cluster, Stages, gemm::KernelTmaWarpSpecialized2SmSm100>::CollectiveOp;
using Gemm =
    gemm::device::GemmUniversalAdapter<gemm::kernel::GemmUniversal<Shape<int, int, int, int>, Mainloop, Epilogue>>;

int main() {
  const Problem p;
  const auto by_rows = [](std::int64_t length) { return cute::make_stride(length, _1{}, std::int64_t{0}); };
  const Gemm::Arguments arguments{gemm::GemmUniversalMode::kGemm,
                                  {p.m, p.n, p.k, 1},
                                  {p.a, by_rows(p.k), p.b, by_rows(p.k)},
                                  {{1.0f, 2.0f}, p.c, by_rows(p.n), p.d, by_rows(p.n)}};
  require(Gemm::can_implement(arguments) == cutlass::Status::kSuccess, "CUTLASS takes the problem");
  require(Gemm()(arguments) == cutlass::Status::kSuccess, "the launch");
  p.check("pairs");
}
