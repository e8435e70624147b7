"""Tells the driver which Python line makes each launch, and which tensors it passes, for its reports."""

from __future__ import annotations

import atexit
import collections
import ctypes
import functools
import inspect
import sys
import threading
from types import FrameType
from typing import Any, Callable, Iterator, Mapping

from cushim import driver

# A line of these is not the user's. Nor is generated code, which has no module.
_FRAMEWORKS = {"cushim", "torch", "triton", "contextlib", ""}

# Where a launcher's function keeps the kernel's arguments, by its module and name.
_LAUNCHERS: dict[tuple[str, str], Callable[[Mapping[str, Any]], Mapping[str, Any]]] = {
    ("triton.runtime.jit", "run"): lambda local: local["bound_args"],
    ("torch._inductor.runtime.triton_heuristics", "run"): lambda local: dict(
        zip(local["self"].triton_meta["signature"], local["args"])
    ),
}

# The address, shape and dtype of the latest tensors. Python has no name for one that a C++ extension makes.
recent_tensors: collections.deque[tuple[int, tuple[int, ...], Any]] = collections.deque(maxlen=32)


def _module_of(frame: FrameType) -> str:
    return frame.f_globals.get("__name__") or ""


def _frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


@functools.lru_cache(maxsize=None)
def _is_users(module: str) -> bool:
    return module.partition(".")[0] not in _FRAMEWORKS


def _first_users_frame(frame: FrameType | None) -> FrameType | None:
    while frame and not _is_users(_module_of(frame)):
        frame = frame.f_back
    return frame


def _users_frame() -> FrameType | None:
    # Autograd's own thread works for the one that called backward().
    main = threading.main_thread().ident or 0
    return _first_users_frame(sys._getframe(1)) or _first_users_frame(sys._current_frames().get(main))


def calling_module() -> str:
    """The name of the module that has called into this package."""
    return next((name for name in map(_module_of, _frames(sys._getframe())) if not name.startswith("cushim.")), "")


def users_line() -> bytes:
    """Such as "test_add.py:12 in test_add", or nothing."""
    frame = _users_frame()
    line = f"{frame.f_code.co_filename}:{frame.f_lineno} in {frame.f_code.co_name}" if frame else ""
    return line.encode(errors="replace")


def describe_tensor(shape: tuple[int, ...], dtype: Any) -> bytes:
    return f"a tensor of shape {shape} and dtype {dtype}".encode()


def _variables(frame: FrameType) -> dict[str, Any]:
    snapshot = frame.f_locals
    variables = dict(snapshot)
    # Before Python 3.13 the frame keeps that snapshot, and so would keep a tensor that the program deletes.
    is_function = frame.f_code.co_flags & inspect.CO_OPTIMIZED
    is_shared = sys.getrefcount(snapshot) > 3  # the program has it from locals()
    if is_function and type(snapshot) is dict and not is_shared and not sys.gettrace():
        for name in frame.f_code.co_varnames + frame.f_code.co_cellvars:
            snapshot.pop(name, None)
    return variables


def _named_values() -> Mapping[str, Any]:
    """The arguments of the kernel that is being launched, or else the variables of the line that launches it."""
    for frame in _frames(sys._getframe()):
        launcher = _LAUNCHERS.get((_module_of(frame), frame.f_code.co_name))
        if launcher:
            return launcher(_variables(frame))
    caller = _users_frame()
    return _variables(caller) if caller else {}


def _tensors_in(name: str, value: Any) -> Iterator[tuple[str, int, tuple[int, ...], Any]]:
    if type(value) is tuple:
        for index, item in enumerate(value):
            yield from _tensors_in(f"{name}[{index}]", item)
    elif type(value).__name__ in ("TensorWrapper", "TensorDescriptor"):  # Triton's
        yield from _tensors_in(name, value.base)
    elif hasattr(type(value), "data_ptr") and hasattr(value, "shape"):
        try:
            yield name, value.data_ptr(), tuple(value.shape), value.dtype
        except RuntimeError:  # it has no storage
            return


def describe_launch() -> None:
    named = [tensor for name, value in _named_values().items() for tensor in _tensors_in(name, value)]
    unnamed = [("", *tensor) for tensor in tuple(recent_tensors)]
    tensors = [
        (address, ctypes.pointer(driver.Layout(description=describe_tensor(shape, dtype))), name.encode())
        for name, address, shape, dtype in named + unnamed
    ]
    driver.describe_launch(driver.make_call(b"", users_line(), tensors))


_callback = ctypes.CFUNCTYPE(None)(describe_launch)


@functools.lru_cache(maxsize=None)
def watch() -> None:
    # A thread that Python does not know is left alone: it might wait for the GIL while its parent waits for it.
    is_python_thread = ctypes.cast(ctypes.pythonapi.PyGILState_GetThisThreadState, ctypes.c_void_p)
    driver.watch_launches(_callback, is_python_thread)
    atexit.register(driver.watch_launches, None, None)


def adapt_triton(_triton: Any) -> None:
    watch()
