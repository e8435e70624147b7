"""Triton kernels that several tests launch."""

import triton
import triton.language as tl


@triton.jit
def double(x, out, n, MASKED: tl.constexpr = True, BLOCK: tl.constexpr = 128):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at, mask=at < n if MASKED else None), mask=at < n)


@triton.jit
def last_writer(out):
    tl.store(out, tl.program_id(0))
