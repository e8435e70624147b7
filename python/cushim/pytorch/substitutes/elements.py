"""Simple operators that a GPU rounds in another way, or has for more types than the CPU."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import torch

from cushim.pytorch.views import CPU, Tensor, at_least_float32


def _divide(multiply: Any, tensor: Tensor, divisor: Any) -> Any:
    """A GPU multiplies by the reciprocal of a number. Tests of quantisation compare such results exactly."""
    if type(divisor) not in (int, float) or not torch.is_tensor(tensor) or not tensor.is_floating_point():
        return NotImplemented
    rounded = torch.tensor(divisor, dtype=at_least_float32(tensor.dtype), device=CPU)
    return multiply(tensor, rounded.reciprocal().item())


def _add(add: Any, tensor: Tensor, other: Any, alpha: Any = 1, in_place: bool = False) -> Any:
    """A GPU does not round a number to half precision before it adds it."""
    if type(other) not in (int, float) or getattr(tensor, "dtype", None) not in (torch.float16, torch.bfloat16):
        return NotImplemented
    wide = add(tensor.float(), other, alpha=alpha)
    return tensor.copy_(wide) if in_place else wide.to(tensor.dtype)


def _copy(to: Tensor, source: Tensor) -> Any:
    """A GPU's conversion to an integer saturates, at 32 or 64 bits."""
    if not source.is_floating_point():
        return NotImplemented
    if to.dtype in (torch.int8, torch.int16, torch.int32):
        return to.copy_(source.double().nan_to_num(0).clamp(-(2**31), 2**31 - 1).int())
    if to.dtype in (torch.uint8, torch.int64):
        wide = source.double()
        return to.copy_(torch.where(wide >= 2.0**63, 2**63 - 1, wide.long()))
    return NotImplemented


def _equal(first: Tensor, second: Tensor) -> bool:
    return bool(first.shape == second.shape and first.eq(second).all())


def _histogram(tensor: Tensor, *bins_and_range: Any) -> Any:
    return NotImplemented if tensor.is_floating_point() else tensor.double().histc(*bins_and_range).to(tensor.dtype)


SUBSTITUTES: dict[str, Callable[..., Any]] = {
    "add.Tensor": partial(_add, torch.add),
    "add_.Tensor": partial(_add, torch.add, in_place=True),
    "sub.Tensor": partial(_add, torch.sub),
    "sub_.Tensor": partial(_add, torch.sub, in_place=True),
    "div.Tensor": partial(_divide, torch.Tensor.mul),
    "div_.Tensor": partial(_divide, torch.Tensor.mul_),
    "copy_": _copy,
    "equal": _equal,
    "histc": _histogram,
}
