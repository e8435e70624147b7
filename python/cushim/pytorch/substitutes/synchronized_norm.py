"""The steps of SyncBatchNorm, between which processes exchange their statistics."""

from __future__ import annotations

from typing import Any, Callable

import torch

from cushim.pytorch.views import Tensor, at_least_float32


def _wide(tensor: Tensor) -> Tensor:
    return tensor.to(at_least_float32(tensor.dtype))


def _other_axes(tensor: Tensor) -> list[int]:
    return [0, *range(2, tensor.dim())]


def _by_channel(tensor: Tensor, *vectors: Tensor) -> list[Tensor]:
    return [vector.view(-1, *[1] * (tensor.dim() - 2)) for vector in vectors]


def _statistics(tensor: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    var, mean = torch.var_mean(_wide(tensor), _other_axes(tensor), correction=0)
    return mean, (var + eps).rsqrt()


def _gather_statistics(
    _tensor: Tensor,
    means: Tensor,
    invstds: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    eps: float,
    counts: Tensor,
) -> tuple[Tensor, Tensor]:
    """From a row for each process."""
    weights = counts.to(means.dtype)[:, None]
    total = weights.sum()
    mean = (means * weights).sum(0) / total
    squares = ((invstds**-2 - eps + (means - mean) ** 2) * weights).sum(0)
    for running, value in ((running_mean, mean), (running_var, squares / (total - 1))):
        if running is not None:
            running.copy_(running * (1 - momentum) + value * momentum)
    return mean, (squares / total + eps).rsqrt()


def _normalize(tensor: Tensor, weight: Any, bias: Any, mean: Tensor, invstd: Tensor, _eps: float) -> Tensor:
    scale = invstd if weight is None else invstd * weight
    shift = torch.zeros_like(mean) if bias is None else bias
    mean, scale, shift = _by_channel(tensor, mean, scale, shift)
    return ((_wide(tensor) - mean) * scale + shift).to(tensor.dtype)


def _backward_sums(
    grad: Tensor, tensor: Tensor, mean: Tensor, invstd: Tensor, weight: Any, *wanted: bool
) -> tuple[Tensor | None, ...]:
    [centre] = _by_channel(tensor, mean)
    sum_dy = _wide(grad).sum(_other_axes(tensor))
    sum_dy_xmu = (_wide(grad) * (tensor - centre)).sum(_other_axes(tensor))
    for_input, for_weight, for_bias = wanted
    return (
        sum_dy if for_input else None,
        sum_dy_xmu if for_input else None,
        (sum_dy_xmu * invstd).to(weight.dtype) if for_weight else None,
        sum_dy.to(weight.dtype) if for_bias else None,
    )


def _backward(
    grad: Tensor,
    tensor: Tensor,
    mean: Tensor,
    invstd: Tensor,
    weight: Tensor | None,
    sum_dy: Tensor,
    sum_dy_xmu: Tensor,
    counts: Tensor,
) -> Tensor:
    total = counts.sum()
    scale = invstd if weight is None else invstd * weight
    mean, scale, offset, slope = _by_channel(tensor, mean, scale, sum_dy / total, sum_dy_xmu / total * invstd**2)
    return ((grad - offset - (tensor - mean) * slope) * scale).to(tensor.dtype)


SUBSTITUTES: dict[str, Callable[..., Any]] = {
    "batch_norm_stats": _statistics,
    "batch_norm_gather_stats_with_counts": _gather_statistics,
    "batch_norm_elemt": _normalize,
    "batch_norm_backward_reduce": _backward_sums,
    "batch_norm_backward_elemt": _backward,
}
