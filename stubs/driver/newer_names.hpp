// Values of CUDA's enumerations that the oldest supported cuda.h has no names for. Each is named as in newer ones.
#pragma once

namespace cushim::sim::newer {

// CU_MEM_LOCATION_TYPE_ and CU_MEM_ALLOCATION_TYPE_
inline constexpr int location_none = 0;
inline constexpr int location_host = 2;
inline constexpr int location_host_numa = 3;
inline constexpr int location_host_numa_current = 4;
inline constexpr int allocation_managed = 2;

// CU_MEM_RANGE_ATTRIBUTE_
inline constexpr int preferred_location_type = 5;
inline constexpr int preferred_location_id = 6;
inline constexpr int last_prefetch_location_type = 7;
inline constexpr int last_prefetch_location_id = 8;

// CU_LAUNCH_ATTRIBUTE_
inline constexpr int launch_completion_event = 12;
inline constexpr int device_updatable_kernel_node = 13;
inline constexpr int last_launch_attribute = 16;

}  // namespace cushim::sim::newer
