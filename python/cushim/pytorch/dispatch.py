"""Chooses what runs in the place of each of PyTorch's CUDA kernels."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch._C import DispatchKey

from cushim import driver, launches
from cushim.pytorch import cpu, differences, execution, kernels
from cushim.pytorch.calls import allocate
from cushim.pytorch.operators import Operator, map_leaves, operator_named, overload_named
from cushim.pytorch.substitutes import SUBSTITUTES
from cushim.pytorch.views import Tensor

_GENERIC_KEYS = (
    DispatchKey.CompositeExplicitAutogradNonFunctional,
    DispatchKey.CompositeExplicitAutograd,
    DispatchKey.CompositeImplicitAutograd,
)

kernels.hide_from_dynamo(launches.describe_launch)
launches.watch()


def _run_on_cpu(operator: Operator, /, *args: Any, **kwargs: Any) -> Any:
    return execution.run(operator, operator.bind(args, kwargs))


def _generic_kernel(name: str) -> kernels.Kernel | None:
    """The one for devices that have none of their own, which is made of other operators."""
    for key in _GENERIC_KEYS:
        if torch._C._dispatch_has_kernel_for_dispatch_key(name, key):
            return functools.partial(overload_named(name)._op_dk, key)
    return None


def _run_through_host(operator: Operator, /, *args: Any, **kwargs: Any) -> Any:
    """A sparse or nested tensor is several dense ones, which PyTorch knows how to copy."""
    arguments = operator.bind(args, kwargs)
    device = next(tensor.device for _, tensor in operator.tensors_in(arguments) if tensor.is_cuda)
    on_host = operator.replace_tensors(arguments, lambda _, tensor: tensor.cpu())
    results = operator.unpack(cpu.compute(operator, on_host))
    for (name, tensor), (_, value) in zip(operator.tensors_in(arguments), operator.tensors_in(on_host)):
        if operator.use_of(name, arguments) & driver.WRITE:
            resize = tensor.resize_as_ if tensor.layout == torch.strided else tensor.resize_as_sparse_
            resize(value)
            tensor.copy_(value.to(device))
    moved = map_leaves(lambda value: value.to(device) if torch.is_tensor(value) else value, results)
    return operator.pack([arguments[name] if name else value for value, name in zip(moved, operator.returned)])


def _allocate(name: str, /, *args: Any, **kwargs: Any) -> Tensor:
    tensor = allocate(name, *args, **kwargs)
    launches.recent_tensors.append((tensor.data_ptr(), tuple(tensor.shape), tensor.dtype))
    return tensor.zero_() if launches.calling_module() in differences.COMPUTE_WITH_UNWRITTEN else tensor


def _refuse(name: str, /, *_args: Any, **_kwargs: Any) -> Any:
    raise NotImplementedError(f"{name} is not simulated: its CUDA kernel is machine code, and it has no CPU kernel")


def _copy(to: Tensor, source: Tensor, non_blocking: bool = False) -> Tensor:
    operator = operator_named("aten::copy_")
    own_copy = functools.partial(operator.overload._op_dk, DispatchKey.CompositeExplicitAutograd)
    if not (to.is_cuda and isinstance(source, torch.Tensor) and source.is_cuda):
        # To and from the host PyTorch uses cudaMemcpy, and comes back here for any conversion.
        return own_copy(to, source, non_blocking)
    if to.device != source.device:
        # It does between two GPUs too, and orders their streams, if both sides are dense and alike.
        sent = torch.empty(to.shape, dtype=to.dtype, device=source.device).copy_(source)
        source = own_copy(torch.empty_like(sent, device=to.device), sent, non_blocking)
    return _run_on_cpu(operator, to, source)


def _fill(tensor: Tensor, value: Tensor) -> Tensor:
    if torch.is_tensor(value) and value.is_cuda and value.device != tensor.device:
        return tensor.fill_(value.item())
    return _run_on_cpu(operator_named("aten::fill_.Tensor"), tensor, value)


_ACROSS_DEVICES: dict[str, kernels.Kernel] = {"aten::copy_": _copy, "aten::fill_.Tensor": _fill}


def implementation(name: str, key: str) -> kernels.Kernel:
    if name in _ACROSS_DEVICES:
        return _ACROSS_DEVICES[name]
    if name in kernels.ALLOCATING:
        return functools.partial(_allocate, name)
    if differences.family_of(name) in differences.THROUGH_HOST[key]:
        return functools.partial(_run_through_host, operator_named(name))
    has_own_kernel = torch._C._dispatch_has_kernel_for_dispatch_key(name, "CPU")
    if has_own_kernel or name in SUBSTITUTES or name in differences.ALSO_REPLACED:
        return functools.partial(_run_on_cpu, operator_named(name))
    return _generic_kernel(name) or functools.partial(_refuse, name)
