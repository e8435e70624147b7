// What can be asked of a kernel: its attributes, parameters and occupancy.
#include <algorithm>

#include "driver/gpu.hpp"

namespace cushim::sim {
namespace {

int max_block_size(const ptx::Kernel& kernel) {
  return kernel.max_threads != 0 ? static_cast<int>(std::min(kernel.max_threads, 1024U)) : 1024;
}

int resident_blocks(const Function& function, int block_size, std::size_t dynamic_shared) {
  require(block_size > 0, CUDA_ERROR_INVALID_VALUE, "the block size must be above 0");
  const Profile& profile = *gpu().config.profile;
  const ptx::Kernel& kernel = function.kernel();
  if (block_size > max_block_size(kernel) || dynamic_shared > static_cast<std::size_t>(function.max_dynamic_shared))
    return 0;
  const int threads = (block_size + 31) / 32 * 32;
  const int shared =
      (static_cast<int>(kernel.shared_bytes + dynamic_shared) + profile.reserved_shared() + 127) / 128 * 128;
  return std::min({profile.blocks_per_multiprocessor, profile.threads_per_multiprocessor / threads,
                   65536 / (threads * kernel.registers), profile.shared_kib * 1024 / std::max(shared, 1)});
}

}  // namespace

namespace driver {

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
  const Function& function = *gpu().functions.at(handle);
  const ptx::Kernel& kernel = function.kernel();
  const std::map<CUfunction_attribute, std::int64_t> values = {
      {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, max_block_size(kernel)},
      {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel.shared_bytes},
      {CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, kernel.constant_bytes},
      {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel.local_bytes},
      {CU_FUNC_ATTRIBUTE_NUM_REGS, kernel.registers},
      {CU_FUNC_ATTRIBUTE_PTX_VERSION, function.module->code.sm()},
      {CU_FUNC_ATTRIBUTE_BINARY_VERSION, gpu().config.profile->sm},
      {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function.max_dynamic_shared},
      {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, function.carveout}};
  require(attribute < CU_FUNC_ATTRIBUTE_MAX, CUDA_ERROR_INVALID_VALUE, "there is no such attribute");
  return give(value, values.contains(attribute) ? values.at(attribute) : 0);  // the rest are of clusters
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  Function& function = *gpu().functions.at(handle);
  if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
    require(value >= -1 && value <= 100, CUDA_ERROR_INVALID_VALUE, "the carve-out is a percentage, or -1");
    return give(&function.carveout, value);
  }
  if (attribute > CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
    reject(CUDA_ERROR_NOT_SUPPORTED, "clusters are not simulated");
  require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_INVALID_VALUE,
          "that attribute is read-only");
  const int limit = gpu().config.profile->shared_per_block_opt_in() - static_cast<int>(function.kernel().shared_bytes);
  require(value >= 0 && value <= limit, CUDA_ERROR_INVALID_VALUE,
          text("this device allows the kernel ", limit, " bytes of dynamic shared memory"));
  return give(&function.max_dynamic_shared, value);
}

// It is a preference, which the real driver is free to ignore too.
CUresult cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache preference) {
  constexpr int carveouts[] = {-1, 100, 0, 50};
  require(preference <= CU_FUNC_CACHE_PREFER_EQUAL, CUDA_ERROR_INVALID_VALUE, "there is no such preference");
  return give(&gpu().functions.at(handle)->carveout, carveouts[preference]);
}

CUresult cuFuncGetName(const char** name, CUfunction handle) {
  return give(name, gpu().functions.at(handle)->kernel().name.c_str());
}

CUresult cuFuncGetParamInfo(CUfunction handle, size_t index, size_t* offset, size_t* size) {
  const auto& parameters = gpu().functions.at(handle)->kernel().parameters;
  require(index < parameters.size(), CUDA_ERROR_INVALID_VALUE, "the kernel has no such parameter");
  if (size) *size = parameters[index].size;
  return give(offset, parameters[index].offset);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction handle, int block_size, size_t shared) {
  return give(blocks, resident_blocks(*gpu().functions.at(handle), block_size, shared));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction handle, int block_size,
                                                              size_t shared, unsigned) {
  return give(blocks, resident_blocks(*gpu().functions.at(handle), block_size, shared));
}

CUresult cuOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, CUfunction handle,
                                          CUoccupancyB2DSize shared_for, size_t shared, int limit) {
  const Function& function = *gpu().functions.at(handle);
  require(limit >= 0, CUDA_ERROR_INVALID_VALUE, "the limit is negative");
  int best_blocks = 0;
  out(block_size) = 0;
  for (int size = std::min(limit > 0 ? limit : 1024, max_block_size(function.kernel())); size > 0;
       size = (size - 1) / 32 * 32) {
    const int blocks = resident_blocks(function, size, shared_for ? shared_for(size) : shared);
    if (blocks * size > best_blocks * *block_size) std::tie(best_blocks, *block_size) = std::pair(blocks, size);
  }
  return give(grid_size, best_blocks * gpu().config.profile->multiprocessors);
}

}  // namespace driver
}  // namespace cushim::sim
