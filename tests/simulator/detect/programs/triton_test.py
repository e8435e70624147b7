"""Ordinary Triton kernels, in the shapes that leave threads spare or lanes redundant. The detectors must be silent."""

import numpy as np
import pytest
import triton
import triton.language as tl
from device_array import DeviceArray
from triton.language.extra import libdevice

shapes = pytest.mark.parametrize("rows, columns", [(1, 8), (1, 32), (4, 16), (4, 32), (16, 32), (2, 256)])


def random(*shape, dtype=np.float32):
    return np.random.default_rng(1).standard_normal(shape).astype(dtype)


def assert_near(result, expected, tolerance=1e-4):
    np.testing.assert_allclose(result.numpy(), expected, rtol=tolerance, atol=tolerance)


@triton.jit
def tile(ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    return rows, rows[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]


@triton.jit
def row_products(x, y, bias, out, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows, at = tile(ROWS, COLUMNS)
    sums = tl.sum(tl.load(x + at) * tl.load(y + at), 1)
    tl.store(out + rows, sums + tl.load(bias + rows) + 0.5 * rows)


@shapes
def test_row_products(rows, columns):
    x, y = random(2, 3 * rows, columns)
    bias = random(3 * rows)
    out = DeviceArray(np.zeros_like(bias))
    row_products[(3,)](DeviceArray(x), DeviceArray(y), DeviceArray(bias), out, rows, columns)
    assert_near(out, (x * y).sum(1) + bias + 0.5 * np.arange(3 * rows))


@triton.jit
def normalize_in_place(x, scales, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows, at = tile(ROWS, COLUMNS)
    values = tl.load(x + at).to(tl.float32)
    values -= tl.sum(values, 1)[:, None] / COLUMNS
    scale = tl.rsqrt(tl.sum(values * values, 1) / COLUMNS + 1e-5)
    tl.store(scales + rows, scale)
    tl.store(x + at, values * scale[:, None])


@shapes
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_layer_norm_in_place(rows, columns, dtype):
    x = random(3 * rows, columns, dtype=dtype)
    result, scales = DeviceArray(x), DeviceArray(np.zeros(3 * rows, dtype))
    normalize_in_place[(3,)](result, scales, rows, columns)
    assert_near(result, (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True), 1e-2)


@triton.jit
def welford(mean, squares, count, other_mean, other_squares, other_count):
    delta = other_mean - mean
    share = other_count / (count + other_count)
    return mean + delta * share, squares + other_squares + delta * delta * count * share, count + other_count


@triton.jit
def variances(x, out, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows, at = tile(ROWS, COLUMNS)
    values = tl.load(x + at)
    mean, squares, count = tl.reduce((values, tl.zeros_like(values), tl.zeros_like(values) + 1), 1, welford)
    tl.store(out + rows, squares / count + mean)


@shapes
def test_welford(rows, columns):
    x = random(3 * rows, columns)
    out = DeviceArray(np.zeros(3 * rows, np.float32))
    variances[(3,)](DeviceArray(x), out, rows, columns)
    assert_near(out, x.var(1) + x.mean(1))


@triton.jit
def softmax_in_place(x, used, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    _, at = tile(ROWS, COLUMNS)
    mask = at % COLUMNS < used
    values = tl.load(x + at, mask, -float("inf"))
    powers = tl.exp(values - tl.max(values, 1)[:, None])
    tl.store(x + at, powers / tl.sum(powers, 1)[:, None], mask)


@shapes
def test_softmax_in_place(rows, columns):
    x = random(3 * rows, columns)
    result = DeviceArray(x)
    softmax_in_place[(3,)](result, columns - 3, rows, columns)
    x[:, :-3] = np.exp(x[:, :-3]) / np.exp(x[:, :-3]).sum(1, keepdims=True)
    assert_near(result, x)


@triton.jit
def activate_in_place(x, steps, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    _, at = tile(ROWS, COLUMNS)
    for step in range(steps):
        place = x + step * tl.num_programs(0) * ROWS * COLUMNS + at
        values = tl.load(place)
        tl.store(place, tl.where(values > 0, libdevice.tanh(values), tl.sin(values)))


@shapes
def test_branching_functions_in_place(rows, columns):
    x = random(6 * rows, columns)
    result = DeviceArray(x)
    activate_in_place[(3,)](result, 2, rows, columns)
    assert_near(result, np.where(x > 0, np.tanh(x), np.sin(x)))


@triton.jit
def scan_and_sort(x, sums, largest, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows, at = tile(ROWS, COLUMNS)
    tl.store(sums + at, tl.cumsum(tl.load(sums + at), 1))
    values = tl.load(x + at)
    tl.store(largest + rows, tl.argmax(values, 1))
    tl.store(x + at, tl.sort(values, 1))


@shapes
def test_scan_and_sort_in_place(rows, columns):
    x = random(3 * rows, columns)
    ordered, sums, largest = DeviceArray(x), DeviceArray(x), DeviceArray(np.zeros(3 * rows, np.int32))
    scan_and_sort[(3,)](ordered, sums, largest, rows, columns)
    assert_near(sums, x.cumsum(1))
    assert_near(ordered, np.sort(x, 1))
    assert_near(largest, x.argmax(1))


@triton.jit
def sum_three_ways(x, total, locked, lock, steps, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    _, at = tile(ROWS, COLUMNS)
    values = tl.load(x + at)
    squares = tl.sum(values * values, 0)
    columns = tl.arange(0, COLUMNS)
    tl.atomic_add(total + columns, squares)
    tl.store(steps + tl.program_id(0), tl.load(steps + tl.program_id(0)) + 1)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(locked + columns, tl.load(locked + columns) + squares)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@shapes
def test_atomics_and_a_lock(rows, columns):
    x = random(3 * rows, columns)
    total, locked = (DeviceArray(np.zeros(columns, np.float32)) for _ in range(2))
    lock, steps = (DeviceArray(np.zeros(3, np.int32)) for _ in range(2))
    sum_three_ways[(3,)](DeviceArray(x), total, locked, lock, steps, rows, columns)
    assert_near(total, (x * x).sum(0))
    assert_near(locked, (x * x).sum(0))
    assert_near(steps, 1)


@triton.jit
def small_product(a, b, out, largest, SIDE: tl.constexpr):
    rows, at = tile(SIDE, SIDE)
    product = tl.dot(tl.load(a + at), tl.load(b + at))
    tl.store(out + at, tl.load(out + at) + product.to(tl.float16))
    tl.store(largest + rows, tl.sum(product * product, 1).to(tl.float16))


@pytest.mark.parametrize("side, warps", [(16, 4), (16, 8), (32, 8), (64, 8)])
def test_product_smaller_than_its_warps(side, warps):
    a, b, c = random(3, side, side, dtype=np.float16) / 4
    out, squares = DeviceArray(c), DeviceArray(np.zeros(side, np.float16))
    small_product[(1,)](DeviceArray(a), DeviceArray(b), out, squares, side, num_warps=warps)
    product = a.astype(np.float32) @ b
    assert_near(out, c + product, 1e-2)
    assert_near(squares, (product * product).sum(1), 1e-2)


@triton.jit
def decode(q, k, v, out, length, KEYS: tl.constexpr, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    query = tl.load(q + columns)
    largest, total, result = -float("inf"), 0.0, tl.zeros((WIDTH,), tl.float32)
    for start in range(0, length, KEYS):
        keys = start + tl.arange(0, KEYS)
        at = keys[:, None] * WIDTH + columns[None, :]
        scores = tl.sum(query[None, :] * tl.load(k + at, keys[:, None] < length, 0), 1) - 0.01 * keys
        scores = tl.where(keys < length, scores, -float("inf"))
        new_largest = tl.maximum(largest, tl.max(scores))
        weights, decay = tl.exp(scores - new_largest), tl.exp(largest - new_largest)
        total = total * decay + tl.sum(weights)
        result = result * decay + tl.sum(weights[:, None] * tl.load(v + at, keys[:, None] < length, 0), 0)
        largest = new_largest
    tl.store(out + columns, result / total)


@pytest.mark.parametrize("keys, width", [(4, 32), (8, 16), (32, 64)])
def test_attention_for_one_query(keys, width):
    q, k, v = random(3, 70, width)
    out = DeviceArray(np.zeros(width, np.float32))
    decode[(1,)](DeviceArray(q[0]), DeviceArray(k), DeviceArray(v), out, 70, keys, width)
    weights = np.exp(k @ q[0] - 0.01 * np.arange(70))
    assert_near(out, weights @ v / weights.sum())
