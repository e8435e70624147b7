// A GEMM of each generation's own kind. It is compiled and loaded, not run.
#include <cutlass/gemm/device/gemm.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

using Half = cutlass::half_t;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;
using TensorOp = cutlass::arch::OpClassTensorOp;

template <class Architecture>
struct Warpgroups {
  using Tile = cute::Shape<cute::_128, cute::_128, cute::_64>;
  using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;
  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      Architecture, TensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float, float, Half, Rows,
      8, Half, Rows, 8, cutlass::epilogue::collective::EpilogueScheduleAuto>::CollectiveOp;
  using Stages = cutlass::gemm::collective::StageCountAutoCarveout<sizeof(typename Epilogue::SharedStorage)>;
  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      Architecture, TensorOp, Half, Rows, 8, Half, Columns, 8, float, Tile, Cluster, Stages,
      cutlass::gemm::collective::KernelScheduleAuto>::CollectiveOp;
  using Kernel = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>;
};

template <class Architecture>
using Warps = typename cutlass::gemm::device::Gemm<Half, Rows, Half, Columns, Half, Rows, float, TensorOp,
                                                   Architecture>::GemmKernel;

#if __CUDA_ARCH__ == 1000
void* kernel = reinterpret_cast<void*>(cutlass::device_kernel<Warpgroups<cutlass::arch::Sm100>::Kernel>);
#elif __CUDA_ARCH__ == 900
void* kernel = reinterpret_cast<void*>(cutlass::device_kernel<Warpgroups<cutlass::arch::Sm90>::Kernel>);
#elif __CUDA_ARCH__ >= 800
void* kernel = reinterpret_cast<void*>(cutlass::Kernel<Warps<cutlass::arch::Sm80> >);
#else
void* kernel = reinterpret_cast<void*>(cutlass::Kernel<Warps<cutlass::arch::Sm75> >);
#endif
