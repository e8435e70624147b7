"""PyTorch's fused attention kernels, which differ only in how they take their arguments and return their results."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Callable, Iterator, NamedTuple

import torch

from cushim.pytorch.operators import Arguments, Operator, map_leaves, operator_named
from cushim.pytorch.philox import Philox
from cushim.pytorch.views import CPU, Tensor

_UNSIMULATED_ARGUMENTS = ("seqused_k", "seqlen_k", "alibi_slopes", "block_table", "window_size")
_BOTTOM_RIGHT = 2  # a custom_mask_type


class _Kernel(NamedTuple):
    forward: str
    is_flash: bool = False  # its causal mask ends at the last key
    has_heads_first: bool = True  # before the positions
    offsets: tuple[str, str] = ("", "")  # the arguments that say where packed sequences of queries and of keys start

    @property
    def backward(self) -> str:
        return self.forward.replace("_forward", "") + "_backward"


_KERNELS = (
    _Kernel("_scaled_dot_product_flash_attention", is_flash=True),
    _Kernel("_scaled_dot_product_efficient_attention"),
    _Kernel("_scaled_dot_product_cudnn_attention"),
    _Kernel("_flash_attention_forward", is_flash=True, has_heads_first=False, offsets=("cum_seq_q", "cum_seq_k")),
    _Kernel("_efficient_attention_forward", has_heads_first=False, offsets=("cu_seqlens_q", "cu_seqlens_k")),
)


class _Attention(NamedTuple):
    """In float32, by batch, head and position, with a key and a value for each head of the query."""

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


def _hidden_keys(kernel: _Kernel, given: Arguments, scores: Tensor) -> Tensor:
    rows, columns = scores.shape[-2:]
    mask_type = given.get("custom_mask_type")
    diagonal = columns - rows if kernel.is_flash or mask_type == _BOTTOM_RIGHT else 0
    left = given.get("window_size_left")
    right = 0 if given.get("is_causal") or mask_type else given.get("window_size_right")
    every = scores.new_ones(rows, columns, dtype=torch.bool)
    hidden = ~every
    if left is not None and left >= 0:
        hidden |= every.tril(diagonal - left - 1)
    if right is not None and right >= 0:
        hidden |= every.triu(diagonal + right + 1)
    return hidden


def _part(kernel: _Kernel, tensor: Tensor, positions: slice) -> Tensor:
    """A view by batch, head and position."""
    batch = tensor if tensor.dim() == 4 else tensor[None]
    return (batch if kernel.has_heads_first else batch.transpose(1, 2))[:, :, positions]


def _attend(kernel: _Kernel, given: Arguments, rows: slice, columns: slice, generator: Any) -> _Attention:
    query = _part(kernel, given["query"], rows).float()
    key, value = (_part(kernel, given[name], columns).float() for name in ("key", "value"))
    key, value = (tensor.repeat_interleave(query.size(1) // tensor.size(1), 1) for tensor in (key, value))
    scale = 1 / math.sqrt(query.size(-1)) if given.get("scale") is None else given["scale"]
    scores = query @ key.mT * scale
    bias = given.get("attn_bias", given.get("bias"))
    if bias is not None:
        scores += bias
    scores.masked_fill_(_hidden_keys(kernel, given, scores), -math.inf)
    logsumexp = scores.logsumexp(-1, keepdim=True).nan_to_num(math.nan, math.inf, 0)  # 0 for a row that is all masked
    kept = 1 - given.get("dropout_p", 0)
    dropout = 1 if kept == 1 else torch.empty_like(scores).bernoulli_(kept, generator=generator) / (kept or 1)
    return _Attention(query, key, value, scale, (scores - logsumexp).exp(), logsumexp.squeeze(-1), dropout)


def _sequences(kernel: _Kernel, given: Arguments, seed: int) -> Iterator[tuple[slice, slice, _Attention]]:
    """Each packed sequence with its queries' and its keys' positions, or else the whole batch as one."""
    generator = torch.Generator().manual_seed(seed)
    offsets = [given.get(name) for name in kernel.offsets]
    starts = [[None, None] if tensor is None else tensor.tolist() for tensor in offsets]
    for rows, columns in zip(*(map(slice, start, start[1:]) for start in starts)):
        yield rows, columns, _attend(kernel, given, rows, columns, generator)


def _zero_results(operator: Operator, given: Arguments) -> list[Any]:
    """With the types and strides that a GPU's have."""
    for name in _UNSIMULATED_ARGUMENTS:
        if given.get(name) is not None:
            raise NotImplementedError(f"{operator.name} is not simulated with {name}")

    def to_meta(_name: str, tensor: Tensor) -> Tensor:
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")

    def to_zeros(result: Any) -> Any:
        if not torch.is_tensor(result):
            return result
        return torch.empty_strided(result.shape, result.stride(), dtype=result.dtype, device=CPU).zero_()

    return list(map_leaves(to_zeros, operator.overload(**operator.replace_tensors(given, to_meta))))


def _seed_in(values: Arguments) -> Tensor:
    """The element that takes dropout's seed to the backward pass."""
    return values["rng_state" if "rng_state" in values else "philox_seed"].view(torch.int64).view(-1)[:1]


def _forward(kernel: _Kernel, random: Philox, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
    operator = operator_named(f"aten::{kernel.forward}")
    given = operator.bind(args, kwargs)
    results = _zero_results(operator, given)
    output, logsumexp = results[:2]
    seed = random.cpu_generator().initial_seed() if given.get("dropout_p") else 0
    _seed_in(dict(zip((result.name for result in operator.overload._schema.returns), results))).fill_(seed)
    for index, (rows, _, attention) in enumerate(_sequences(kernel, given, seed)):
        _part(kernel, output, rows).copy_(attention.output())
        if logsumexp is None or not logsumexp.numel():
            continue
        if logsumexp.dim() == 2:  # by head, and packed as the queries are
            logsumexp[:, rows] = attention.logsumexp[0]
        else:
            batch, _, length = attention.logsumexp.shape
            logsumexp.flatten(2)[index : index + batch, :, :length] = attention.logsumexp
    return tuple(results)


def _backward(kernel: _Kernel, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
    args = args[1:] if isinstance(args[0], Philox) else args  # PyTorch calls only some of them random
    operator = operator_named(f"aten::{kernel.backward}")
    given = operator.bind(args, kwargs)
    results = _zero_results(operator, given)
    seed = _seed_in(given).item() if given["dropout_p"] else 0
    for rows, columns, attention in _sequences(kernel, given, seed):
        *gradients, grad_scores = attention.gradients(_part(kernel, args[0], rows).float())
        for result, gradient, positions in zip(results, gradients, (rows, columns, columns)):
            if result is not None:
                part = _part(kernel, result, positions)
                part.copy_(gradient.unflatten(1, (part.size(1), -1)).sum(2))
        grad_bias = results[3] if len(results) > 3 else None
        if grad_bias is not None and grad_bias.dim():
            grad_bias.copy_(grad_scores.sum_to_size(grad_bias.shape))
    return tuple(results)


SUBSTITUTES: dict[str, Callable[..., Any]] = {
    **{kernel.forward: partial(_forward, kernel) for kernel in _KERNELS},
    **{kernel.backward: partial(_backward, kernel) for kernel in _KERNELS},
}
