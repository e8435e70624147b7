"""Keeps PyTorch from choosing cuDNN's operators, which the CPU lacks. The program still sees its own setting."""

from __future__ import annotations

import os
from typing import Any

import torch

_memory_format = torch._C._conv_determine_backend_memory_format
_is_enabled = torch._C._get_cudnn_enabled()


def _set_enabled(enabled: bool) -> None:
    global _is_enabled
    _is_enabled = enabled


def convolution_format(image: Any, weight: Any) -> Any:
    """The memory format that a convolution's results have on a GPU."""
    return _memory_format(image, weight, torch._C._ConvBackend.Cudnn) if _is_enabled else torch.contiguous_format


def _predict_format(image: Any, weight: Any, backend: Any) -> Any:
    """Compiled code asserts the strides that this predicts."""
    return convolution_format(image, weight) if image.is_cuda else _memory_format(image, weight, backend)


def keep_out() -> None:
    os.environ.setdefault("PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK", "1")  # the stand-in may be older than it wants
    torch._C._set_cudnn_enabled(False)
    flag = vars(type(torch.backends.cudnn))["enabled"]
    flag.getter = torch._C._get_cudnn_enabled = lambda: _is_enabled
    flag.setter = torch._C._set_cudnn_enabled = _set_enabled
    torch.backends.cudnn.is_acceptable = lambda tensor: False  # recurrent layers ask, before they call cuDNN
    torch._C._conv_determine_backend_memory_format = _predict_format
