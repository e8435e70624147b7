"""Puts a Python kernel in the place of each of PyTorch's CUDA kernels, as PyTorch is imported.

They are replaced in the dispatcher, beneath autograd, autocast, Dynamo and C++ extensions, which so work as they are.
A kernel that the program registers later takes the place of ours in turn.
"""

from __future__ import annotations

import functools
import warnings
from typing import Any, Callable

import torch
from torch._C import DispatchKey, DispatchKeySet
from torch._C._dynamo import eval_frame

from cushim.pytorch import differences

Kernel = Callable[..., Any]

_ABOVE_KERNELS = (
    DispatchKeySet(DispatchKey.AutogradFunctionality)
    | DispatchKeySet(DispatchKey.ADInplaceOrView)
    | DispatchKeySet(DispatchKey.AutocastCPU)
    | DispatchKeySet(DispatchKey.Python)
)

# PyTorch's own kernels, which ours call.
ALLOCATING = {
    name: torch._C._dispatch_get_computed_kernel_for_dispatch_key(name, DispatchKey.CUDA)
    for name in ("aten::empty.memory_format", "aten::empty_strided")
}

_library = torch._C._dispatch_library("IMPL", "aten", "")


def hide_from_dynamo(function: Callable[..., Any]) -> None:
    """It would try to compile the function, and all that it calls, when compiled code runs an operator."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))


@functools.lru_cache(maxsize=None)
def _implementation(name: str, key: str) -> Kernel:
    from cushim.pytorch import dispatch

    return dispatch.implementation(name, key)


def _run_operator(name: str, key: str, /, *args: Any, **kwargs: Any) -> Any:
    return _implementation(name, key)(*args, **kwargs)


def _run_graph(launch: Callable[[Any], None], graph: Any) -> None:
    from cushim.pytorch import graphs

    graphs.replay(launch, graph)


def _without_modes(function: Kernel, /, *args: Any, **kwargs: Any) -> Any:
    """The program's modes, such as its default device, must not reach the operators that a kernel uses."""
    __tracebackhide__ = True  # for pytest
    try:
        with torch._C.DisableTorchFunction(), torch._C._ExcludeDispatchKeyGuard(_ABOVE_KERNELS):
            return function(*args, **kwargs)
    except (RuntimeError, IndexError, ValueError) as error:
        # These are the operator's own. The frames below hold views of the GPU's memory, which must not outlive it.
        raise error.with_traceback(None) from None


def _replaced_for(key: str) -> set[str]:
    # Other namespaces hold the program's own kernels.
    names = {name for name in torch._C._dispatch_get_registrations_for_dispatch_key(key) if name.startswith("aten::")}
    if key != "CUDA":
        return {name for name in names if differences.family_of(name) in differences.THROUGH_HOST[key]}
    launching = {name for name in names if differences.family_of(name) not in differences.WITHOUT_LAUNCH}
    return launching | differences.ALSO_REPLACED


def _adapt_replay() -> None:
    launch = torch._C._CUDAGraph.replay

    def replay(graph: Any) -> None:
        _without_modes(_run_graph, launch, graph)

    torch._C._CUDAGraph.replay = replay


def replace() -> None:
    hide_from_dynamo(_without_modes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is overridden
        for key in differences.THROUGH_HOST:
            for name in _replaced_for(key):
                kernel = functools.partial(_without_modes, _run_operator, name, key)
                _library.impl(name[len("aten::") :], key, kernel, False)
    _adapt_replay()
    torch._C._cuda_sleep = lambda cycles: None  # a kernel that only takes time, and is no operator
