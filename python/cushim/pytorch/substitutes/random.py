"""Random operators, which give the numbers that a GPU gives for the same seed."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Callable

import torch

from cushim.pytorch.philox import Philox
from cushim.pytorch.views import Tensor, at_least_float32

_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_LEAST_WIDE_RANGE = 2**28


def _in_memory_order(tensor: Tensor) -> Tensor:
    return tensor.permute(sorted(range(tensor.dim()), key=lambda axis: -tensor.stride(axis)))


def _fill(tensor: Tensor, values: Tensor) -> Tensor:
    ordered = _in_memory_order(tensor)
    ordered.copy_(values.view(ordered.shape))
    return tensor


def _fill_with(name: str, draw: Callable[..., Tensor], random: Philox, tensor: Tensor, *parameters: Any) -> Any:
    """The operator of that name, where `draw` gives the values of a floating-point tensor."""
    if tensor.dtype not in _FLOATS:
        return NotImplemented
    getattr(tensor.new_empty(1), name)(*parameters, generator=torch.Generator())  # it checks them
    return _fill(tensor, draw(random, tensor, *parameters))


def _units(random: Philox, tensor: Tensor) -> Tensor:
    return random.uniform(tensor.numel(), tensor.dtype == torch.float64)


def _uniform(random: Philox, tensor: Tensor, low: float = 0, high: float = 1) -> Tensor:
    units = _units(random, tensor)
    start, end = tensor.new_tensor([low, high])
    values = (units.double() * (end.to(units.dtype) - start) + start).to(units.dtype).to(tensor.dtype)
    return torch.where(values == end, start, values)


def _normal(random: Philox, tensor: Tensor, mean: float = 0, std: float = 1) -> Tensor:
    return random.normal(tensor.numel(), tensor.dtype == torch.float64) * std + mean


def _log_normal(random: Philox, tensor: Tensor, mean: float = 1, std: float = 2) -> Tensor:
    return _normal(random, tensor, mean, std).exp()


def _exponential(random: Philox, tensor: Tensor, rate: float = 1) -> Tensor:
    units = _units(random, tensor)
    return units.log().clamp(max=-torch.finfo(units.dtype).eps / 2) / -rate


def _cauchy(random: Philox, tensor: Tensor, median: float = 0, sigma: float = 1) -> Tensor:
    units = _units(random, tensor)
    eps = torch.finfo(units.dtype).eps
    return median + sigma * (math.pi * (units.clamp(eps, 1 - eps) - 0.5)).tan()


def _geometric(random: Philox, tensor: Tensor, p: float) -> Tensor:
    return (_units(random, tensor).log() / math.log1p(-p)).ceil()


def _bernoulli(random: Philox, tensor: Tensor, p: float = 0.5) -> Any:
    return _fill(tensor, _units(random, tensor) < p) if 0 <= p <= 1 else NotImplemented


def _bernoulli_of(random: Philox, tensor: Tensor, p: Tensor) -> Any:
    if not tensor.is_contiguous() or not p.is_floating_point() or not ((p >= 0) & (p <= 1)).all():
        return NotImplemented
    return tensor.copy_(random.uniform_in_fours(tensor.numel()).view(tensor.shape) <= p)


def _fill_uniform(random: Philox, tensor: Tensor, *bounds: float) -> Any:
    """A complex tensor is filled as a real one that holds its parts."""
    if not tensor.is_complex() or tensor.is_conj():
        return _fill_with("uniform_", _uniform, random, tensor, *bounds)
    _fill_uniform(random, torch.view_as_real(tensor), *bounds)
    return tensor


def _fill_normal(random: Philox, tensor: Tensor, mean: float = 0, std: float = 1) -> Any:
    """Each part of a complex number has half of the variance."""
    if not tensor.is_complex() or tensor.is_conj():
        return _fill_with("normal_", _normal, random, tensor, mean, std)
    _fill_normal(random, torch.view_as_real(tensor), mean, std / math.sqrt(2))
    return tensor


def _integers(random: Philox, tensor: Tensor, low: int, high: int | None) -> Any:
    if high is None or high - low >= 2**63:
        return NotImplemented
    tensor.new_empty(1).random_(low, high, generator=torch.Generator())  # it checks them
    return _fill(tensor, low + random.below(tensor.numel(), high - low, high - low >= _LEAST_WIDE_RANGE))


def _normal_like(random: Philox, mean: Any, std: Any = 1.0) -> Any:
    like = mean + std
    if like.dtype not in _FLOATS or (torch.zeros_like(like) + std).lt(0).any():
        return NotImplemented
    return _fill(like.new_empty(like.shape), _normal(random, like)) * std + mean


def _multinomial(random: Philox, weights: Tensor, count: int, replacement: bool = False) -> Any:
    torch.multinomial(weights, count, replacement, generator=torch.Generator())  # it checks them
    if replacement and count > 1:
        bounds = weights.double().cumsum(-1)
        units = random.uniform_in_rows(weights.shape[:-1].numel(), count).reshape(*weights.shape[:-1], count)
        return torch.searchsorted(bounds, units * bounds[..., -1:])
    keys = weights / _fill(torch.empty_like(weights), _exponential(random, weights))
    return keys.topk(count).indices


def _permutation(random: Philox, count: int, *, out: Tensor) -> Any:
    """Sorted by random keys, which have enough bits to differ nine times in ten. A GPU shuffles those that do not."""
    bits = math.ceil(math.log2(count - (6 * count**2 + 1) / (12 * math.log(0.9)))) if count > 0 else 0
    if not 0 < bits < 63 or out.is_floating_point():
        return NotImplemented
    keys = (random.below(count, 2**32 - 1, is_wide=True) if bits <= 32 else random.wide_words(count)) % 2**bits
    random.skip(count)
    return out.resize_(count).copy_(keys.argsort(stable=True))


def _leaking(is_in_place: bool) -> Callable[..., Any]:
    def compute(
        random: Philox, tensor: Tensor, noise: Tensor, low: float = 1 / 8, high: float = 1 / 3, training: bool = False
    ) -> Any:
        if not training or tensor.dtype not in _FLOATS or low > high or noise.shape != tensor.shape:
            return NotImplemented
        slopes = _units(random, tensor).view(tensor.shape) * (high - low) + low
        noise.copy_(torch.where(tensor <= 0, slopes, 1))
        return tensor.mul_(noise) if is_in_place else (tensor * noise).contiguous()

    return compute


def _dropout(random: Philox, tensor: Tensor, p: float, train: bool | None) -> Any:
    if train is False or p == 1 or tensor.numel() == 0:
        return NotImplemented
    count = tensor.numel()
    is_dense = _in_memory_order(tensor).is_contiguous()
    units = random.uniform_in_vectors(count, tensor.element_size()) if is_dense else random.uniform(count)
    mask = _fill(torch.empty_like(tensor, dtype=torch.bool), units < 1 - p)
    wide = tensor.to(at_least_float32(tensor.dtype))
    return (wide * mask * (1 / (1 - p))).to(tensor.dtype), mask


SUBSTITUTES: dict[str, Callable[..., Any]] = {
    "uniform_": _fill_uniform,
    "normal_": _fill_normal,
    "log_normal_": partial(_fill_with, "log_normal_", _log_normal),
    "exponential_": partial(_fill_with, "exponential_", _exponential),
    "cauchy_": partial(_fill_with, "cauchy_", _cauchy),
    "geometric_": partial(_fill_with, "geometric_", _geometric),
    "bernoulli_.float": _bernoulli,
    "bernoulli_.Tensor": _bernoulli_of,
    "bernoulli.out": lambda random, p, *, out: _bernoulli_of(random, out.resize_(p.shape), p),
    "random_.from": _integers,
    "random_.to": lambda random, tensor, high: _integers(random, tensor, 0, high),
    **dict.fromkeys(("normal.Tensor_Tensor", "normal.Tensor_float", "normal.float_Tensor"), _normal_like),
    "multinomial": _multinomial,
    "randperm.generator_out": _permutation,
    "rrelu_with_noise": _leaking(is_in_place=False),
    "rrelu_with_noise_": _leaking(is_in_place=True),
    "native_dropout": _dropout,
}
