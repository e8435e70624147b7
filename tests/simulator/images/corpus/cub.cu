// CUB's device algorithms, which bring its block and warp algorithms along. It is compiled and loaded, not run.
#include <cuda_fp16.h>

#include <cub/cub.cuh>

struct Less {
  __device__ bool operator()(double a, double b) const { return a < b; }
};

void use(void* scratch, std::size_t bytes, int* ints, float* floats, double* doubles, __half* halves, int count) {
  cub::DeviceReduce::Sum(scratch, bytes, floats, floats, count);
  cub::DeviceScan::InclusiveSum(scratch, bytes, doubles, doubles, count);
  cub::DeviceRadixSort::SortPairs(scratch, bytes, halves, halves, ints, ints, count);
  cub::DeviceMergeSort::SortKeys(scratch, bytes, doubles, count, Less());
  cub::DeviceSelect::Unique(scratch, bytes, ints, ints, ints, count);
  cub::DeviceRunLengthEncode::Encode(scratch, bytes, ints, ints, ints, ints, count);
  cub::DeviceHistogram::HistogramEven(scratch, bytes, floats, ints, 65, 0.0f, 1.0f, count);
  cub::DeviceSegmentedReduce::Max(scratch, bytes, ints, ints, count, ints, ints + 1);
}
