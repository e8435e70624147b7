"""Matrix products with scales, or with a result that is wider than their factors, and least squares."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Callable

import torch

from cushim.pytorch.views import Tensor, at_least_float32

_SCALE_BLOCK = 128
_TENSORWISE, _ROWWISE = 0, 1  # of torch.nn.functional.ScalingType


def _with_result_type(product: Any, *arguments: Any, out: Tensor | None = None, **factors: Any) -> Tensor:
    *tensors, dtype = arguments
    if tensors[-1].dtype != tensors[-2].dtype or dtype not in (tensors[-1].dtype, torch.float32):
        raise RuntimeError("out_dtype must be the same as input dtype or fp32 for fp16/bf16 inputs")
    result = product(*(tensor.to(at_least_float32(dtype)) for tensor in tensors), **factors).to(dtype)
    return result if out is None else out.resize_(result.shape).copy_(result)


def _scaled(matrix: Tensor, scale: Tensor) -> Tensor:
    """The scale is one for the whole matrix, or one for each row, each column or each block."""
    if scale.numel() > 1:
        if scale.dim() != 2 or scale.dtype != torch.float32:
            raise NotImplementedError("aten::_scaled_mm is not simulated with such scales")
        for axis, count in enumerate(matrix.shape):
            if 1 < scale.size(axis) == math.ceil(count / _SCALE_BLOCK):
                scale = scale.repeat_interleave(_SCALE_BLOCK, axis).narrow(axis, 0, count)
    return matrix.float() * scale


def _scaled_mm(
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    _scale_result: Tensor | None = None,  # a GPU ignores it too
    dtype: Any = None,
    _use_fast_accum: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    if a.size(1) % 16 or b.size(1) % 16:
        raise RuntimeError(f"Expected both dimensions of mat2 to be divisible by 16 but got {tuple(b.shape)}")
    if a.stride(1) != 1 or b.stride(0) != 1:
        raise RuntimeError("Only multiplication of row-major and column-major matrices is supported by cuBLASLt")
    result = _scaled(a, scale_a) @ _scaled(b, scale_b) + (0 if bias is None else bias)
    dtype = dtype or (a if out is None else out).dtype
    if dtype.itemsize == 1:
        result = result.clamp(torch.finfo(dtype).min, torch.finfo(dtype).max)
    return result.to(dtype) if out is None else out.resize_(result.shape).copy_(result)


def _scaled_mm_v2(a: Tensor, b: Tensor, *arguments: Any, out: Tensor | None = None) -> Tensor:
    scales_a, recipes_a, _, scales_b, recipes_b, _, bias, dtype = arguments[:8]
    has_other_axes = any(arguments[8:9])
    if has_other_axes or not {*recipes_a, *recipes_b} <= {_TENSORWISE, _ROWWISE}:
        raise NotImplementedError("aten::_scaled_mm_v2 is simulated only with a scale for each tensor or each row")
    return _scaled_mm(a, b, scales_a[0], scales_b[0], bias, dtype=dtype, out=out)


def _least_squares(a: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None, **outs: Any) -> Any:
    if (driver or "gels").lower() != "gels":
        raise RuntimeError("torch.linalg.lstsq: `driver` other than `gels` is not supported on CUDA")
    return torch.ops.aten.linalg_lstsq.out(a, b, rcond, driver="gels", **outs)


SUBSTITUTES: dict[str, Callable[..., Any]] = {
    "linalg_lstsq.out": _least_squares,
    "_scaled_mm": _scaled_mm,
    "_scaled_mm.out": _scaled_mm,
    "_scaled_mm_v2": _scaled_mm_v2,
    "_scaled_mm_v2.out": _scaled_mm_v2,
    **{
        f"{name}.{overload}": partial(_with_result_type, getattr(torch, name))
        for name in ("mm", "bmm", "addmm", "baddbmm")
        for overload in ("dtype", "dtype_out")
    },
}
