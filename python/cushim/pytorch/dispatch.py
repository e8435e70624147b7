"""Puts a Python kernel in the place of each of PyTorch's CUDA kernels.

They are replaced in the dispatcher, beneath autograd, autocast, Dynamo and C++ extensions, which so work as they are.
"""

from __future__ import annotations

import functools
import warnings
from typing import Any, Callable

import torch
from torch._C import DispatchKey, DispatchKeySet
from torch._C._dynamo import eval_frame

from cushim import launches
from cushim.pytorch import cpu, differences, execution, graphs
from cushim.pytorch.operators import family_of, operator_named, overload_named
from cushim.pytorch.substitutes import SUBSTITUTES
from cushim.pytorch.views import Tensor

Kernel = Callable[..., Any]

_CUDA = DispatchKeySet(DispatchKey.CUDA)
_ABOVE_KERNELS = (
    DispatchKeySet(DispatchKey.AutogradFunctionality)
    | DispatchKeySet(DispatchKey.ADInplaceOrView)
    | DispatchKeySet(DispatchKey.AutocastCPU)
    | DispatchKeySet(DispatchKey.Python)
)

_library = torch.library.Library("aten", "IMPL")


def _hide_from_dynamo(function: Callable[..., Any]) -> None:
    """It would try to compile the function, and all that it calls, when compiled code runs an operator."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))


def _as_kernel(function: Callable[..., Any]) -> Kernel:
    """The program's modes, such as its default device, must not reach the operators that the function uses."""

    def kernel(*args: Any, **kwargs: Any) -> Any:
        with torch._C.DisableTorchFunction(), torch._C._ExcludeDispatchKeyGuard(_ABOVE_KERNELS):
            return function(*args, **kwargs)

    _hide_from_dynamo(kernel)
    return kernel


def _run_on_cpu(name: str, /, *args: Any, **kwargs: Any) -> Any:
    operator = operator_named(name)
    return execution.run(operator, dict(zip(operator.parameters, args), **kwargs))


def _run_generic_kernel(name: str, /, *args: Any, **kwargs: Any) -> Any:
    """That is the CPU's, and is made of other operators."""
    return overload_named(name)._op_dk(DispatchKey.CPU, *args, **kwargs)


def _refuse(name: str, /, *_args: Any, **_kwargs: Any) -> Any:
    raise NotImplementedError(f"{name} is not simulated: its CUDA kernel is machine code, and it has no CPU kernel")


def _copy(to: Tensor, source: Tensor, non_blocking: bool = False) -> Tensor:
    # To and from the host PyTorch uses cudaMemcpy, and comes back here for any conversion.
    is_on_gpu = to.is_cuda and isinstance(source, torch.Tensor) and source.is_cuda
    return (_run_on_cpu if is_on_gpu else _run_generic_kernel)("aten::copy_", to, source, non_blocking)


def _allocate(allocate: Any, /, *args: Any, **kwargs: Any) -> Tensor:
    tensor = allocate.call_boxed(_CUDA, *args, **kwargs)
    storage = tensor.untyped_storage()
    if storage.nbytes() and not storage.data_ptr():  # an allocator that is plugged in cannot throw
        free, total = (size / 2**30 for size in torch.cuda.mem_get_info(tensor.device))
        raise torch.OutOfMemoryError(
            f"CUDA out of memory. Tried to allocate {storage.nbytes() / 2**30:.2f} GiB. GPU {tensor.device.index} has "
            f"a total capacity of {total:.2f} GiB of which {free:.2f} GiB is free."
        )
    launches.recent_tensors.append((storage.data_ptr(), tuple(tensor.shape), tensor.dtype))
    return tensor


def _kernel_for(name: str) -> Callable[..., Any] | None:
    """None if PyTorch's own can stay."""
    if name in ("aten::empty.memory_format", "aten::empty_strided"):
        return functools.partial(
            _allocate, torch._C._dispatch_get_computed_kernel_for_dispatch_key(name, DispatchKey.CUDA)
        )
    if name == "aten::copy_":
        return _copy
    if family_of(name) in differences.WITHOUT_LAUNCH:
        return None
    if not cpu.has_kernel(name):
        return functools.partial(_refuse, name)
    is_generic = not (
        name in SUBSTITUTES
        or name[len("aten::") :] in differences.ALSO_REPLACED
        or torch._C._dispatch_has_kernel_for_dispatch_key(name, "CPU")
    )
    return functools.partial(_run_generic_kernel if is_generic else _run_on_cpu, name)


def _keep_cudnn_out() -> None:
    """Without it PyTorch chooses operators that the CPU has too. The program still sees its own setting."""
    setting = [torch._C._get_cudnn_enabled()]
    torch._C._set_cudnn_enabled(False)
    flag = vars(type(torch.backends.cudnn))["enabled"]
    flag.getter = torch._C._get_cudnn_enabled = lambda: setting[-1]
    flag.setter = torch._C._set_cudnn_enabled = lambda enabled: setting.__setitem__(0, enabled)
    torch.backends.cudnn.is_acceptable = lambda tensor: False


def replace_kernels() -> None:
    names = set(torch._C._dispatch_get_registrations_for_dispatch_key("CUDA"))
    names.update(f"aten::{name}" for name in differences.ALSO_REPLACED)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is overridden
        for name in names:
            # Other namespaces hold the user's kernels. One that the user has registered from Python is theirs too.
            if not name.startswith("aten::") or f"{name.replace('::', '/')}/CUDA" in torch.library._impls:
                continue
            kernel = _kernel_for(name)
            if kernel:
                _library.m.impl(name[len("aten::") :], "CUDA", _as_kernel(kernel), False)
    _keep_cudnn_out()
    graphs.adapt_replay(_as_kernel)
    _hide_from_dynamo(launches.describe_launch)
    launches.watch()
