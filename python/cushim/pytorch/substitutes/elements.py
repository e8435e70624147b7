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


def _copy(to: Tensor, source: Tensor) -> Any:
    """A GPU's conversion to an integer saturates."""
    if not source.is_floating_point() or to.dtype not in (torch.int32, torch.int64):
        return NotImplemented
    wide, largest = source.double(), torch.iinfo(to.dtype).max
    if to.dtype == torch.int32:
        return to.copy_(wide.nan_to_num(0).clamp(-largest - 1, largest))
    return to.copy_(torch.where(wide >= largest, largest, wide.long()))


def _equal(first: Tensor, second: Tensor) -> bool:
    return bool(first.shape == second.shape and first.eq(second).all())


def _histogram(tensor: Tensor, *bins_and_range: Any) -> Any:
    return NotImplemented if tensor.is_floating_point() else tensor.double().histc(*bins_and_range).to(tensor.dtype)


SUBSTITUTES: dict[str, Callable[..., Any]] = {
    "div.Tensor": _dividing(torch.Tensor.mul),
    "div_.Tensor": _dividing(torch.Tensor.mul_),
    "copy_": _copy,
    "equal": _equal,
    "histc": _histogram,
}
