"""The simulated driver's hooks, as simulator/hooks.h and stubs/driver/tensors/tensor_hooks.h declare them."""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

NOT_READY = 600

# The bits of Tensor.use.
READ, COPIED, WRITE = 1, 2, 4

STATISTIC_FIELDS = ("current", "peak", "allocated", "freed")


class Axis(ctypes.Structure):
    _fields_ = [("count", c_uint64), ("stride", c_uint64)]


class Layout(ctypes.Structure):
    _fields_ = [("width", c_uint64), ("axes", POINTER(Axis)), ("axis_count", c_size_t), ("description", c_char_p)]


class Tensor(ctypes.Structure):
    _fields_ = [
        ("address", c_uint64),
        ("layout", POINTER(Layout)),
        ("name", c_char_p),
        ("use", c_int),
        ("has_unwritten", c_int),
        ("bytes", c_void_p),
    ]


class Call(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("place", c_char_p),
        ("tensors", POINTER(Tensor)),
        ("tensor_count", c_size_t),
        ("device", c_int),
        ("stream", c_void_p),
    ]

    def mapped(self) -> list[Tensor]:
        return self.tensors[: self.tensor_count]  # type: ignore[no-any-return]


class Statistic(ctypes.Structure):
    _fields_ = [(name, c_uint64) for name in STATISTIC_FIELDS]


class MemoryUse(ctypes.Structure):
    _fields_ = [(name, Statistic) for name in ("tensors", "requested_bytes", "rounded_bytes")]


_FILE = {"win32": "nvcuda.dll", "darwin": "libcuda.1.dylib"}.get(sys.platform, "libcuda.so.1")
_library = ctypes.CDLL(os.path.normpath(os.path.join(__file__, "../../..", _FILE)))


def _hook(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *parameters)((name, _library))


def address_of(name: str) -> int:
    """Of a hook that a client calls itself."""
    return ctypes.cast(getattr(_library, name), c_void_p).value or 0


hold_problems = _hook("cushimSimHoldProblems", None, c_int)
take_problems = _hook("cushimSimTakeProblems", c_char_p)
recover = _hook("cushimSimRecover", None)

watch_launches = _hook("cushimSimWatchLaunches", None, c_void_p, c_void_p)
describe_launch = _hook("cushimSimDescribeLaunch", None, POINTER(Call))
run_operator = _hook("cushimSimRunOperator", c_int, POINTER(Call))
capture_operator = _hook("cushimSimCaptureOperator", c_int, POINTER(Call), c_uint64)
attend_to_graphs = _hook("cushimSimAttendToGraphs", None, c_int)
next_operator = _hook("cushimSimNextOperator", c_int, c_int, c_void_p, POINTER(c_uint64))
map_tensors = _hook("cushimSimMapTensors", c_int, POINTER(Call))
written_flags = _hook("cushimSimWrittenFlags", c_void_p, POINTER(Tensor))
philox = _hook("cushimSimPhilox", None, c_uint64, c_uint64, c_uint64, c_uint64, c_void_p)
memory_use = _hook("cushimSimTensorMemoryUse", c_int, c_int, POINTER(MemoryUse))
reset_memory_use = _hook("cushimSimResetTensorMemoryUse", None, c_int, c_int)

_last_message = _hook("cushimSimLastMessage", c_int, POINTER(c_char_p))
_error_string = _hook("cuGetErrorString", c_int, c_int, POINTER(c_char_p))


def explain(status: int) -> str:
    """CUDA's words for the status of this thread's last call, and then the simulated GPU's."""
    words, cause = c_char_p(), c_char_p()
    _last_message(cause)
    details = (cause.value or b"").decode(errors="replace")
    _error_string(status, words)
    return f"{(words.value or b'unknown error').decode()}\n{details}"


def make_call(name: bytes, place: bytes, tensors: list[Any], device: int = 0, stream: int = 0) -> Call:
    """Each tensor is a tuple of the first fields of a Tensor."""
    return Call(name, place, (Tensor * len(tensors))(*tensors), len(tensors), device, stream)
