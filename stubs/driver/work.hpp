// Turns a caller's description into checked work, for a stream or for a graph's node.
#pragma once

#include "device/code.hpp"
#include "driver/api.hpp"

namespace cushim::sim::driver {

KernelLaunch make_launch(std::shared_ptr<Function> function, const LaunchShape& shape, void** pointers, void** extra);
LaunchShape shape_of(const CUlaunchConfig& config);
/// Checks the shape again, after an attribute has changed it.
void set_launch_attribute(KernelLaunch& launch, CUlaunchAttributeID id, const CUlaunchAttributeValue& value);
void copy_launch_attributes(KernelLaunch& to, const KernelLaunch& from);
CUlaunchAttributeValue launch_attribute(const KernelLaunch& launch, CUlaunchAttributeID id);

/// The pitch, height and depth of a copy, a memset or a pitched allocation are below this.
inline constexpr std::size_t extent_limit = std::size_t{1} << 31;

Copy make_copy(const CUDA_MEMCPY3D& description);
Memset make_memset(const CUDA_MEMSET_NODE_PARAMS& description, const Context& context);
MemoryBatch make_batch(std::span<const CUstreamBatchMemOpParams> steps, const Context& context);
/// "bytes=64", or "bytes=64x2" for rows.
std::string size_text(const Range& range);
bool wants_synchronous_copies(const Range& range);

/// Runs frees that are still in a stream's queue, if the device has not that much room.
void make_room(int device, std::size_t size);
/// The allocation that starts at the address, if it is of a kind that cuMemFree takes, and is not freed.
Allocation& device_allocation_to_free(std::uint64_t address);
/// Fails with the context's fault, after which nothing is freed.
void check_may_free(Allocation& allocation, Context& context);
/// `owner` is the device that holds the memory, or negative for the host.
std::map<int, Access> access_by_device(std::span<const CUmemAccessDesc> descriptions, int owner);
CUmemAccess_flags flags_at(const CUmemLocation& location, const std::map<int, Access>& by_device);

// Occupancy.

inline constexpr int most_threads_in_a_block = 1024;

/// On one multiprocessor, and so in one block too.
int threads_that_registers_allow(const ptx::Kernel& kernel);
int max_block_size(const ptx::Kernel& kernel);
/// On one multiprocessor.
int resident_blocks(const Function& function, int block_size, std::size_t dynamic_shared);
/// The size that the kernel must be launched with, if it has one.
std::optional<ptx::Dim3> required_cluster(const Function& function);
std::uint32_t max_cluster_size(const Function& function);

using ptx::volume;

}  // namespace cushim::sim::driver
