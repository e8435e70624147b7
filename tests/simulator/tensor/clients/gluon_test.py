"""A warp-specialised matmul in Gluon, Triton's explicit dialect, whose mbarriers and waits are written by hand."""

import numpy as np
import pytest
import triton
from device_array import DeviceArray
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

TILE, STAGES = gl.constexpr(64), gl.constexpr(2)


@gluon.jit
def produce(a, b, lefts, rights, full, empty, steps):
    for step in range(steps):
        stage = step % STAGES
        mbarrier.wait(empty.index(stage), (step // STAGES & 1) ^ 1)
        mbarrier.expect(full.index(stage), a.block_type.nbytes + b.block_type.nbytes)
        tma.async_load(a, [gl.program_id(0) * TILE, step * TILE], full.index(stage), lefts.index(stage))
        tma.async_load(b, [step * TILE, 0], full.index(stage), rights.index(stage))


@gluon.jit
def consume(c, lefts, rights, full, empty, steps):
    layout: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, TILE, 16])
    sums = hopper.warpgroup_mma_init(gl.zeros((TILE, TILE), gl.float32, layout))
    for step in range(steps):
        stage = step % STAGES
        mbarrier.wait(full.index(stage), step // STAGES & 1)
        sums = hopper.warpgroup_mma(lefts.index(stage), rights.index(stage), sums, is_async=True)
        sums = hopper.warpgroup_mma_init(hopper.warpgroup_mma_wait(1, [sums]))
        mbarrier.arrive(empty.index((step + 1) % STAGES), pred=step > 0)
    tile = gl.allocate_shared_memory(gl.float16, [TILE, TILE], c.layout)
    tile.store(hopper.warpgroup_mma_wait(0, [sums]).to(gl.float16))
    hopper.fence_async_shared()
    tma.async_store(c, [gl.program_id(0) * TILE, 0], tile)
    tma.store_wait(0)


@gluon.jit
def matmul(a, b, c, steps):
    lefts = gl.allocate_shared_memory(gl.float16, [STAGES, TILE, TILE], a.layout)
    rights = gl.allocate_shared_memory(gl.float16, [STAGES, TILE, TILE], b.layout)
    full = gl.allocate_shared_memory(gl.int64, [STAGES, 1], mbarrier.MBarrierLayout())
    empty = gl.allocate_shared_memory(gl.int64, [STAGES, 1], mbarrier.MBarrierLayout())
    for stage in gl.static_range(STAGES):
        mbarrier.init(full.index(stage), 1)
        mbarrier.init(empty.index(stage), 1)
    gl.warp_specialize(
        [(consume, (c, lefts, rights, full, empty, steps)), (produce, (a, b, lefts, rights, full, empty, steps))],
        [1],
        [24],
    )


def test_warp_specialised_matmul():
    if triton.runtime.driver.active.get_current_target().arch != 90:
        pytest.skip("it needs Hopper")
    random = np.random.default_rng(1)
    a, b = (random.integers(-2, 3, shape).astype(np.float16) for shape in ((100, 328), (328, 56)))
    arrays = [DeviceArray(values) for values in (a, b, np.zeros((100, 56), np.float16))]
    layout = gl.NVMMASharedLayout.get_default_for([64, 64], gl.float16)
    matmul[(2,)](*(TensorDescriptor(x, list(x.shape), [x.shape[1], 1], [64, 64], layout) for x in arrays), 6)
    np.testing.assert_array_equal(arrays[2].numpy(), a @ b)
