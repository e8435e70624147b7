"""Triton's matmul, block-scaled matmul and fused attention on tensor cores, through pointers and descriptors."""

import numpy as np
import pytest
import triton
import triton.language as tl
from device_array import DeviceArray
from triton.tools.tensor_descriptor import TensorDescriptor

triton.set_allocator(lambda size, alignment, stream: DeviceArray(np.zeros(size, np.uint8)))


def operands(dtype, *shapes):
    random = np.random.default_rng(1)
    return [(random.standard_normal(shape) * (20 if dtype == np.int8 else 1)).astype(dtype) for shape in shapes]


def architecture():
    return triton.runtime.driver.active.get_current_target().arch


def assert_near(result, expected):
    np.testing.assert_allclose(result.numpy(), expected, rtol=5e-3, atol=5e-3 * np.abs(expected).mean())


@triton.jit
def matmul(a, b, c, m, n, k, TILE: tl.constexpr, DEPTH: tl.constexpr, SUM: tl.constexpr, CAST: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    sums = tl.zeros((TILE, TILE), SUM)
    for start in range(0, k, DEPTH):
        depth = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows * k + depth[None, :], (rows < m) & (depth[None, :] < k), other=0)
        right = tl.load(b + depth[:, None] * n + columns, (depth[:, None] < k) & (columns < n), other=0)
        sums = tl.dot(left.to(CAST), right.to(CAST), sums, out_dtype=SUM)
    tl.store(c + rows * n + columns, sums, (rows < m) & (columns < n))


@pytest.mark.parametrize(
    "dtype, cast, sum",
    [
        (np.float16, tl.float16, tl.float32),
        (np.float16, tl.float16, tl.float16),
        (np.float16, tl.bfloat16, tl.float32),
        (np.float32, tl.float32, tl.float32),
        (np.int8, tl.int8, tl.int32),
    ],
    ids=["f16", "f16 sums", "bf16", "tf32", "int8"],
)
@pytest.mark.parametrize("tile", [64, 128])
def test_matmul(dtype, cast, sum, tile):
    m, n, k = 100, 80, 176
    a, b = (np.round(values * 4) // 4 for values in operands(dtype, (m, k), (k, n)))  # exact in every type
    c = DeviceArray(np.zeros((m, n), np.float32))
    matmul[(2, 2)](DeviceArray(a), DeviceArray(b), c, m, n, k, tile, 32, sum, cast, num_stages=3)
    np.testing.assert_array_equal(c.numpy(), a.astype(np.float32) @ b.astype(np.float32))


@triton.jit
def descriptor_matmul(a, b, c, m, n, k, TILE: tl.constexpr, SPECIALIZE: tl.constexpr):
    """Persistent: each program takes several tiles. B is transposed. An operand may be a descriptor already."""
    if not isinstance(a, tl.tensor_descriptor):
        a = tl.make_tensor_descriptor(a, [m, k], [k, 1], [TILE, 64])
        b = tl.make_tensor_descriptor(b, [n, k], [k, 1], [TILE, 64])
        c = tl.make_tensor_descriptor(c, [m, n], [n, 1], [TILE, TILE])
    across = tl.cdiv(n, TILE)
    for tile in tl.range(tl.program_id(0), tl.cdiv(m, TILE) * across, tl.num_programs(0), warp_specialize=SPECIALIZE):
        row, column = tile // across * TILE, tile % across * TILE
        sums = tl.zeros((TILE, TILE), tl.float32)
        for start in range(0, k, 64):
            sums = tl.dot(a.load([row, start]), b.load([column, start]).T, sums)
        c.store([row, column], sums.to(tl.float16))


@pytest.mark.parametrize("made_by", ["kernel", "host", "kernel, with specialised warps"])
def test_matmul_with_descriptors(made_by):
    m, n, k, tile = 200, 136, 328, 128
    a, b = operands(np.float16, (m, k), (n, k))
    arrays = arguments = [DeviceArray(values) for values in (a, b, np.zeros((m, n), np.float16))]
    if made_by == "host":
        boxes = [tile, 64], [tile, 64], [tile, tile]
        arguments = [TensorDescriptor(x, list(x.shape), [x.shape[1], 1], box) for x, box in zip(arrays, boxes)]
    stages = 2 if architecture() >= 120 else 3  # which has less shared memory
    descriptor_matmul[(3,)](*arguments, m, n, k, tile, "specialised" in made_by, num_stages=stages)
    assert_near(arrays[2], a.astype(np.float32) @ b.astype(np.float32).T)


@triton.jit
def load_rows(matrix, first, length, ROWS: tl.constexpr, WIDTH: tl.constexpr, DESCRIPTORS: tl.constexpr):
    if DESCRIPTORS:
        tile = matrix.load([first, 0])
    else:
        rows = first + tl.arange(0, ROWS)[:, None]
        tile = tl.load(matrix + rows * WIDTH + tl.arange(0, WIDTH)[None, :], rows < length, other=0)
    return tile


@triton.jit
def attention(q, k, v, out, length, scale, WIDTH: tl.constexpr, DESCRIPTORS: tl.constexpr):
    """Causal, with a running maximum and sum, for 128 queries and 64 keys at a time."""
    if DESCRIPTORS:
        q = tl.make_tensor_descriptor(q, [length, WIDTH], [WIDTH, 1], [128, WIDTH])
        k = tl.make_tensor_descriptor(k, [length, WIDTH], [WIDTH, 1], [64, WIDTH])
        v = tl.make_tensor_descriptor(v, [length, WIDTH], [WIDTH, 1], [64, WIDTH])
    first = tl.program_id(0) * 128
    rows = first + tl.arange(0, 128)[:, None]
    queries = load_rows(q, first, length, 128, WIDTH, DESCRIPTORS)
    largest = tl.full((128,), -float("inf"), tl.float32)
    total = tl.zeros((128,), tl.float32)
    sums = tl.zeros((128, WIDTH), tl.float32)
    for start in range(0, first + 128, 64):
        scores = tl.dot(queries, load_rows(k, start, length, 64, WIDTH, DESCRIPTORS).T) * scale
        scores = tl.where(rows >= start + tl.arange(0, 64)[None, :], scores, -1e6)
        new_largest = tl.maximum(largest, tl.max(scores, 1))
        weights = tl.exp(scores - new_largest[:, None])
        decay = tl.exp(largest - new_largest)
        total = total * decay + tl.sum(weights, 1)
        sums = tl.dot(
            weights.to(tl.float16), load_rows(v, start, length, 64, WIDTH, DESCRIPTORS), sums * decay[:, None]
        )
        largest = new_largest
    tl.store(out + rows * WIDTH + tl.arange(0, WIDTH)[None, :], sums / total[:, None], rows < length)


@pytest.mark.parametrize("descriptors", [False, True], ids=["pointers", "descriptors"])
def test_fused_attention(descriptors):
    length, width = 240, 64
    q, k, v = operands(np.float16, *[(length, width)] * 3)
    out = DeviceArray(np.zeros_like(q))
    attention[(2,)](*map(DeviceArray, (q, k, v)), out, length, 0.125, width, descriptors, num_warps=8, num_stages=3)
    weights = np.tril(np.exp(q.astype(np.float32) @ k.astype(np.float32).T * 0.125))
    assert_near(out, weights / weights.sum(1, keepdims=True) @ v)


E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def narrow_floats(random, format, rows, k):
    """Random values that are exact in that format, and their bytes."""
    if format == "e2m1":
        codes = random.integers(0, 16, (rows, k), np.uint8)
        return E2M1[codes], codes[:, ::2] | codes[:, 1::2] << 4
    fraction_bits, bias = {"e4m3": (3, 7), "e5m2": (2, 15)}[format]
    sign, power, fraction = (random.integers(*limits, (rows, k)) for limits in ((0, 2), (-1, 2), (0, 4)))
    codes = sign << 7 | (power + bias) << fraction_bits | fraction << (fraction_bits - 2)
    return (1 - 2 * sign) * 2.0**power * (1 + fraction / 4), codes.astype(np.uint8)


@triton.jit
def load_tile(matrix, first, step, length, ROWS: tl.constexpr, WIDTH: tl.constexpr):
    return tl.load(
        matrix + (first + tl.arange(0, ROWS)[:, None]) * length + step * WIDTH + tl.arange(0, WIDTH)[None, :]
    )


@triton.jit
def scaled_matmul(
    a,
    a_scales,
    b,
    b_scales,
    c,
    STEPS: tl.constexpr,
    N: tl.constexpr,
    A: tl.constexpr,
    B: tl.constexpr,
    BLOCK: tl.constexpr,
):
    """128 rows by N columns, 128 deep at a time. B is transposed."""
    A_BYTES: tl.constexpr = 64 if A == "e2m1" else 128
    B_BYTES: tl.constexpr = 64 if B == "e2m1" else 128
    SCALES: tl.constexpr = 128 // BLOCK
    sums = tl.zeros((128, N), tl.float32)
    for step in range(STEPS):
        left = load_tile(a, 0, step, STEPS * A_BYTES, 128, A_BYTES)
        right = load_tile(b, 0, step, STEPS * B_BYTES, N, B_BYTES)
        left_scales = load_tile(a_scales, 0, step, STEPS * SCALES, 128, SCALES)
        right_scales = load_tile(b_scales, 0, step, STEPS * SCALES, N, SCALES)
        if BLOCK == 16:
            left_scales = left_scales.to(tl.float8e4nv, bitcast=True)
            right_scales = right_scales.to(tl.float8e4nv, bitcast=True)
        sums = tl.dot_scaled(left, left_scales, A, right.T, right_scales, B, sums)
    tl.store(c + tl.arange(0, 128)[:, None] * N + tl.arange(0, N)[None, :], sums)


@pytest.mark.parametrize(
    "a_format, b_format, block, n",
    [("e4m3", "e5m2", 32, 128), ("e2m1", "e2m1", 32, 256), ("e2m1", "e2m1", 16, 128), ("e4m3", "e2m1", 32, 128)],
    ids=["mxfp8", "mxfp4", "nvfp4", "mixed"],
)
def test_block_scaled_matmul(a_format, b_format, block, n):
    if architecture() < 100:
        pytest.skip("it needs Blackwell")
    random, steps = np.random.default_rng(1), 3
    arguments, scaled = [], []
    for format, rows in ((a_format, 128), (b_format, n)):
        values, codes = narrow_floats(random, format, rows, 128 * steps)
        powers = random.integers(-1, 2, (rows, 128 * steps // block))
        scales = (powers + 127 if block == 32 else (powers + 7) << 3).astype(np.uint8)
        arguments += [DeviceArray(codes), DeviceArray(scales)]
        scaled.append(values * np.repeat(2.0**powers, block, axis=1))
    c = DeviceArray(np.zeros((128, n), np.float32))
    scaled_matmul[(1,)](*arguments, c, steps, n, a_format, b_format, block, num_stages=2)
    np.testing.assert_array_equal(c.numpy(), scaled[0] @ scaled[1].T)
