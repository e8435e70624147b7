"""Sorting, where a GPU keeps equal elements in their order unasked. Tests of routing rely on that."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import torch

from cushim.pytorch.views import Tensor

aten = torch.ops.aten


def _stable(sort: Any, tensor: Tensor, **options: Any) -> Any:
    return sort(tensor, **{**options, "stable": True})


def _topk(tensor: Tensor, count: int, axis: int = -1, largest: bool = True, is_sorted: bool = True) -> Any:
    if not is_sorted or tensor.dim() == 0 or not 0 <= count <= tensor.size(axis):
        return NotImplemented
    ordered = tensor.sort(dim=axis, descending=largest, stable=True)
    return tuple(part.narrow(axis, 0, count).contiguous() for part in ordered)


SUBSTITUTES: dict[str, Callable[..., Any]] = {
    "sort.stable": partial(_stable, aten.sort.stable),
    "sort.values_stable": partial(_stable, aten.sort.values_stable),
    "topk": _topk,
}
