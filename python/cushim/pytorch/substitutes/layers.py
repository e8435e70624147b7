"""Softmax, normalisation and the cells of recurrent layers."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Sequence

import torch

from cushim.pytorch.views import Tensor

aten = torch.ops.aten


def _softmax(softmax: Any, tensor: Tensor, axis: int, half_to_float: bool) -> Any:
    return softmax(tensor.float(), axis, False) if half_to_float else NotImplemented


def _softmax_backward(backward: Any, grad: Tensor, output: Tensor, axis: int, input_dtype: Any) -> Any:
    return backward(grad, output, axis, grad.dtype).to(input_dtype)


def _batch_norm(
    tensor: Tensor, weight: Any, bias: Any, mean: Any, var: Any, training: bool, momentum: float, eps: float
) -> Any:
    if training or mean is None or var is None:
        return NotImplemented
    output = torch.native_batch_norm(tensor, weight, bias, mean, var, False, momentum, eps)[0]
    return output, mean.clone(), (var + eps).rsqrt()  # the CPU leaves these two empty


def _last_axes(shape: Sequence[int]) -> list[int]:
    return list(range(-len(shape), 0))


def _rms_norm(tensor: Tensor, shape: Sequence[int], weight: Tensor | None, eps: float | None) -> tuple[Tensor, Tensor]:
    eps = torch.finfo(tensor.dtype).eps if eps is None else eps
    rstd = (tensor.square().mean(_last_axes(shape), keepdim=True) + eps).rsqrt()
    return (tensor * rstd * (1 if weight is None else weight)).contiguous(), rstd


def _rms_norm_backward(
    grad: Tensor, tensor: Tensor, shape: Sequence[int], rstd: Tensor, weight: Tensor | None, wanted: Sequence[bool]
) -> tuple[Tensor | None, Tensor | None]:
    normal = tensor * rstd
    weighted = grad if weight is None else grad * weight
    grad_input = rstd * (weighted - normal * (weighted * normal).mean(_last_axes(shape), keepdim=True))
    grad_weight = (grad * normal).reshape(-1, *shape).sum(0)
    return grad_input.contiguous() if wanted[0] else None, grad_weight if wanted[1] else None


def _plus(tensor: Tensor, term: Tensor | None) -> Tensor:
    return tensor if term is None else tensor + term


def _lstm_cell(
    input_gates: Tensor, hidden_gates: Tensor, cell: Tensor, input_bias: Any = None, hidden_bias: Any = None
) -> tuple[Tensor, ...]:
    admit, forget, new, emit = (_plus(input_gates, input_bias) + _plus(hidden_gates, hidden_bias)).chunk(4, 1)
    admit, forget, new, emit = admit.sigmoid(), forget.sigmoid(), new.tanh(), emit.sigmoid()
    next_cell = forget * cell + admit * new
    return emit * next_cell.tanh(), next_cell, torch.cat([admit, forget, new, emit], 1)


def _lstm_cell_backward(
    grad_hidden: Any, grad_cell: Any, cell: Tensor, next_cell: Tensor, gates: Tensor, has_bias: bool
) -> tuple[Tensor | None, ...]:
    admit, forget, new, emit = gates.chunk(4, 1)
    grad_hidden = torch.zeros_like(cell) if grad_hidden is None else grad_hidden
    grad = _plus(aten.tanh_backward(grad_hidden * emit, next_cell.tanh()), grad_cell)
    parts = [
        aten.sigmoid_backward(grad * new, admit),
        aten.sigmoid_backward(grad * cell, forget),
        aten.tanh_backward(grad * admit, new),
        aten.sigmoid_backward(grad_hidden * next_cell.tanh(), emit),
    ]
    grad_gates = torch.cat(parts, 1)
    return grad_gates, grad * forget, grad_gates.sum(0) if has_bias else None


def _gru_cell(
    input_gates: Tensor, hidden_gates: Tensor, hidden: Tensor, input_bias: Any = None, hidden_bias: Any = None
) -> tuple[Tensor, Tensor]:
    input_reset, input_update, input_new = _plus(input_gates, input_bias).chunk(3, 1)
    hidden_reset, hidden_update, hidden_new = _plus(hidden_gates, hidden_bias).chunk(3, 1)
    reset = (input_reset + hidden_reset).sigmoid()
    update = (input_update + hidden_update).sigmoid()
    new = (input_new + reset * hidden_new).tanh()
    return new + update * (hidden - new), torch.cat([reset, update, new, hidden, hidden_new], 1)


def _gru_cell_backward(grad: Tensor, workspace: Tensor, has_bias: bool) -> tuple[Tensor | None, ...]:
    reset, update, new, hidden, hidden_new = workspace.chunk(5, 1)
    grad_update = aten.sigmoid_backward(grad * (hidden - new), update)
    grad_new = aten.tanh_backward(grad * (1 - update), new)
    grad_reset = aten.sigmoid_backward(grad_new * hidden_new, reset)
    gates = [torch.cat([grad_reset, grad_update, last], 1) for last in (grad_new, grad_new * reset)]
    return (*gates, grad * update, *(part.sum(0) if has_bias else None for part in gates))


SUBSTITUTES: dict[str, Callable[..., Any]] = {
    "_softmax": partial(_softmax, aten._softmax),
    "_log_softmax": partial(_softmax, aten._log_softmax),
    "_softmax_backward_data": partial(_softmax_backward, aten._softmax_backward_data),
    "_log_softmax_backward_data": partial(_softmax_backward, aten._log_softmax_backward_data),
    "native_batch_norm": _batch_norm,
    "_native_batch_norm_legit": _batch_norm,
    "_fused_rms_norm": _rms_norm,
    "_fused_rms_norm_backward": _rms_norm_backward,
    "_thnn_fused_lstm_cell": _lstm_cell,
    "_thnn_fused_lstm_cell_backward_impl": _lstm_cell_backward,
    "_thnn_fused_gru_cell": _gru_cell,
    "_thnn_fused_gru_cell_backward": _gru_cell_backward,
}
