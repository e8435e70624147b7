"""Simple operators that a GPU rounds in another way, or has for more types than the CPU."""

from __future__ import annotations

from typing import Any, Callable

import torch

from cushim.pytorch.views import CPU, Tensor


def _dividing(multiply: Any) -> Callable[..., Any]:
    """A GPU multiplies by the reciprocal of a number. Tests of quantisation compare such results exactly."""

    def divide(tensor: Tensor, divisor: Any) -> Any:
        if type(divisor) not in (int, float) or not torch.is_tensor(tensor) or not tensor.is_floating_point():
            return NotImplemented
        reciprocal = torch.tensor(
            divisor, dtype=torch.promote_types(tensor.dtype, torch.float32), device=CPU
        ).reciprocal()
        return multiply(tensor, reciprocal.item())

    return divide


def _adding(add: Any, is_in_place: bool) -> Callable[..., Any]:
    """A GPU does not round a number to half precision before it adds it."""

    def compute(tensor: Tensor, other: Any, alpha: Any = 1) -> Any:
        if type(other) not in (int, float) or getattr(tensor, "dtype", None) not in (torch.float16, torch.bfloat16):
            return NotImplemented
        wide = add(tensor.float(), other, alpha=alpha)
        return tensor.copy_(wide) if is_in_place else wide.to(tensor.dtype)

    return compute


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
    "add.Tensor": _adding(torch.add, is_in_place=False),
    "add_.Tensor": _adding(torch.add, is_in_place=True),
    "sub.Tensor": _adding(torch.sub, is_in_place=False),
    "sub_.Tensor": _adding(torch.sub, is_in_place=True),
    "div.Tensor": _dividing(torch.Tensor.mul),
    "div_.Tensor": _dividing(torch.Tensor.mul_),
    "copy_": _copy,
    "equal": _equal,
    "histc": _histogram,
}
