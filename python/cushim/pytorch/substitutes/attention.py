"""The three fused kernels behind scaled_dot_product_attention, which differ only in how they return one result."""

from __future__ import annotations

import math
from typing import Any, Callable, NamedTuple

import torch

from cushim.pytorch.operators import Arguments, map_leaves, operator_named
from cushim.pytorch.philox import Philox
from cushim.pytorch.views import Tensor

# What each kernel calls the result that takes its seed to the backward pass.
_SEEDS = {"flash": "rng_state", "efficient": "philox_seed", "cudnn": "philox_seed"}


class _Attention(NamedTuple):
    """In float32, with a key and a value for each head of the query."""

    query: Tensor
    key: Tensor
    value: Tensor
    scale: float
    weights: Tensor
    logsumexp: Tensor
    dropout: Any  # the factor of each weight

    def output(self) -> Tensor:
        return (self.weights * self.dropout) @ self.value

    def gradients(self, grad: Tensor) -> list[Tensor]:
        """Of the query, the key, the value and the bias."""
        grad_weights = (grad @ self.value.mT) * self.dropout
        grad_scores = self.weights * (grad_weights - (grad_weights * self.weights).sum(-1, keepdim=True))
        grad_query = grad_scores @ self.key * self.scale
        grad_key = grad_scores.mT @ self.query * self.scale
        return [grad_query, grad_key, (self.weights * self.dropout).mT @ grad, grad_scores]


def _attend(kernel: str, given: Arguments, seed: int) -> _Attention:
    query = given["query"].float()
    key, value = (
        given[name].float().repeat_interleave(query.size(1) // given[name].size(1), 1) for name in ("key", "value")
    )
    scale = 1 / math.sqrt(query.size(-1)) if given.get("scale") is None else given["scale"]
    scores = query @ key.mT * scale
    if given.get("attn_bias") is not None:
        scores += given["attn_bias"]
    if given.get("is_causal"):
        rows, columns = scores.shape[-2:]
        diagonal = columns - rows if kernel == "flash" else 0
        scores.masked_fill_(torch.ones(rows, columns, dtype=torch.bool).triu(diagonal + 1), -math.inf)
    logsumexp = scores.logsumexp(-1, keepdim=True).nan_to_num(math.nan, math.inf, 0)  # 0 for a row that is all masked
    kept = 1 - given.get("dropout_p", 0)
    dropout = (
        1 if kept == 1 else (torch.rand(scores.shape, generator=torch.Generator().manual_seed(seed)) < kept) / kept
    )
    return _Attention(query, key, value, scale, (scores - logsumexp).exp(), logsumexp.squeeze(-1), dropout)


def _bind(name: str, args: tuple[Any, ...], kwargs: Arguments) -> tuple[Arguments, list[Any]]:
    """The arguments by name, and results of zeros that have the types and strides that a GPU's have."""
    operator = operator_named(f"aten::{name}")
    given = operator.bind(args, kwargs)

    def to_meta(_name: str, tensor: Tensor) -> Tensor:
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")

    def to_zeros(result: Any) -> Any:
        if not torch.is_tensor(result):
            return result
        return torch.empty_strided(result.shape, result.stride(), dtype=result.dtype).zero_()

    return given, list(map_leaves(to_zeros, operator.overload(**operator.replace_tensors(given, to_meta))))


def _forward(kernel: str, name: str) -> Callable[..., Any]:
    def compute(random: Philox, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        given, results = _bind(name, args, kwargs)
        seed = random.cpu_generator().initial_seed() if given.get("dropout_p") else 0
        attention = _attend(kernel, given, seed)
        output, logsumexp = results[:2]
        output.copy_(attention.output())
        if logsumexp is not None and logsumexp.numel():
            logsumexp.flatten(2)[..., : output.size(2)] = attention.logsumexp
        names = [result.name for result in operator_named(f"aten::{name}").overload._schema.returns]
        results[names.index(_SEEDS[kernel])].view(torch.int64).fill_(seed)
        return tuple(results)

    return compute


def _backward(kernel: str, name: str) -> Callable[..., Any]:
    def compute(*args: Any, **kwargs: Any) -> tuple[Any, ...]:
        args = args[1:] if isinstance(args[0], Philox) else args  # PyTorch calls only some of the three random
        given, results = _bind(name, args, kwargs)
        attention = _attend(kernel, given, given["philox_seed"].view(torch.int64).flatten()[0].item())
        for result, gradient in zip(results, attention.gradients(args[0].float())):
            if result is not None:
                result.copy_(gradient.unflatten(1, (result.size(1), -1)).sum(2).sum_to_size(result.shape))
        return tuple(results)

    return compute


SUBSTITUTES: dict[str, Callable[..., Any]] = {}
for _kernel in _SEEDS:
    _name = f"_scaled_dot_product_{_kernel}_attention"
    SUBSTITUTES[_name] = _forward(_kernel, _name)
    SUBSTITUTES[f"{_name}_backward"] = _backward(_kernel, f"{_name}_backward")
