"""Gives each tensor an allocation of its own, in place of a piece of the caching allocator's memory.

Its bounds are then exact, it starts unwritten, and a use after its end or its free has a name. The allocator itself is
the driver's. PyTorch keeps no statistics, limit or checkpoints for an allocator that is plugged in, so this file does.
"""

from __future__ import annotations

from typing import Any

import torch

from cushim import driver

_STATISTICS = {
    "allocation": "tensors",
    "active": "tensors",
    "segment": "tensors",
    "requested_bytes": "requested_bytes",
    "allocated_bytes": "rounded_bytes",
    "active_bytes": "rounded_bytes",
    "reserved_bytes": "rounded_bytes",
}
_COUNTERS = ("num_alloc_retries", "num_ooms", "num_sync_all_streams", "num_device_alloc", "num_device_free")

# By device, what set_per_process_memory_fraction() has allowed.
_fractions: dict[int, float] = {}


def _memory_use(device: int) -> driver.MemoryUse:
    use = driver.MemoryUse()
    driver.memory_use(device, use)
    return use


def _set_fraction(fraction: float, device: int) -> None:
    _fractions[device] = fraction


def is_over_limit(device: int) -> bool:
    if device not in _fractions:
        return False
    allowed = _fractions[device] * torch.cuda.get_device_properties(device).total_memory
    return bool(_memory_use(device).rounded_bytes.current > allowed)


def _memory_stats(device: int) -> dict[str, Any]:
    use = _memory_use(device)
    zeros = dict.fromkeys(driver.STATISTIC_FIELDS, 0)
    totals = {"inactive_split": zeros, "inactive_split_bytes": zeros}
    for name, source in _STATISTICS.items():
        totals[name] = {field: getattr(getattr(use, source), field) for field in driver.STATISTIC_FIELDS}
    return {
        **{name: {"all": total, "large_pool": total, "small_pool": zeros} for name, total in totals.items()},
        **dict.fromkeys(_COUNTERS, 0),
        "oversize_allocations": zeros,
        "oversize_segments": zeros,
        "max_split_size": -1,
    }


def install() -> None:
    hook = driver.address_of
    allocator = torch._C._cuda_customAllocator(hook("cushimSimAllocateTensor"), hook("cushimSimFreeTensor"))
    allocator.set_record_stream_fn(hook("cushimSimRecordStream"))
    allocator.set_begin_allocate_to_pool(hook("cushimSimEnterTensorPool"))
    allocator.set_end_allocate_to_pool_fn(hook("cushimSimLeaveTensorPool"))
    allocator.set_release_pool(hook("cushimSimReleaseTensorPool"))
    torch._C._cuda_changeCurrentAllocator(allocator)

    torch._C._cuda_setMemoryFraction = _set_fraction
    torch._C._cuda_getMemoryFraction = lambda device: _fractions.get(device, 1.0)

    # torch.accelerator would ask the caching allocator.
    torch._C._accelerator_isAllocatorInitialized = torch.cuda.is_initialized
    torch._C._accelerator_emptyCache = torch._C._cuda_emptyCache
    torch._C._accelerator_getMemoryInfo = torch.cuda.mem_get_info
    torch._C._cuda_memoryStats = torch._C._accelerator_getDeviceStats = _memory_stats
    for name in ("_cuda_resetPeakMemoryStats", "_accelerator_resetPeakStats"):
        setattr(torch._C, name, lambda device: driver.reset_memory_use(device, True))
    for name in ("_cuda_resetAccumulatedMemoryStats", "_accelerator_resetAccumulatedStats"):
        setattr(torch._C, name, lambda device: driver.reset_memory_use(device, False))


def adapt_cudagraph_trees(trees: Any) -> None:
    """mode="reduce-overhead" rewinds the allocator, so that graphs can share addresses. Here none is used twice."""
    torch._C._cuda_getCheckpointState = lambda device, pool: None
    trees.check_memory_pool = lambda *args: None
    trees.CUDAGraphTreeManager.apply_checkpoint_execution_state_in_allocator = lambda manager: (
        manager.current_node.remove_path_cached_tensors()
    )
