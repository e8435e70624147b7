"""A tensor in the GPU's memory, and the CPU tensor that shares its bytes."""

from __future__ import annotations

import ctypes
import functools
from typing import Any, NamedTuple

import torch

from cushim import driver
from cushim.launches import describe_tensor

Tensor = Any  # a torch.Tensor

# Every tensor that this package makes names it, since a program can make a GPU's type the default.
CPU = torch.device("cpu")


def at_least_float32(dtype: Any) -> Any:
    """The type in which a GPU computes with numbers of this one."""
    return torch.promote_types(dtype, torch.float32)


class Layout:
    """All about a tensor but its address and its values. Most recur, so layout_of() keeps them."""

    def __init__(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> None:
        self.shape = tuple(shape)
        self.strides = strides
        self.dtype = dtype
        self.itemsize: int = dtype.itemsize
        # In elements, from its first to its last.
        self.span = 0 if 0 in shape else 1 + sum((count - 1) * stride for count, stride in zip(shape, strides))

        # Its bytes as few, long rows.
        width = self.itemsize if self.span else 0
        axes: list[driver.Axis] = []
        for stride, count in sorted(zip(strides, shape)):
            if count == 1 or stride == 0:
                continue
            if not axes and stride * self.itemsize == width:
                width *= count
            else:
                axes.append(driver.Axis(count, stride * self.itemsize))
        self.has_gaps = bool(axes)
        array = (driver.Axis * len(axes))(*axes)
        self.for_driver = ctypes.pointer(driver.Layout(width, array, len(axes), describe_tensor(self.shape, dtype)))

    def filled_with(self, value: int) -> Tensor:
        """On the CPU."""
        return torch.full((self.span,), value, dtype=self.dtype, device=CPU).as_strided(self.shape, self.strides)


layout_of = functools.lru_cache(maxsize=4096)(Layout)


def storage_at(address: int, size: int) -> Any:
    """Of the host's memory, which it neither owns nor can resize."""
    return torch._C._construct_storage_from_data_pointer(address, CPU, size)


class View(NamedTuple):
    """Unlike the tensor, it keeps no memory alive."""

    address: int
    offset: int  # in its storage, in elements
    layout: Layout
    is_conj: bool
    is_neg: bool

    @staticmethod
    def of(tensor: Tensor) -> View:
        layout = layout_of(tensor.shape, tensor.stride(), tensor.dtype)
        return View(tensor.data_ptr(), tensor.storage_offset(), layout, tensor.is_conj(), tensor.is_neg())

    def in_storage(self, storage: Any) -> Tensor:
        layout = self.layout
        tensor = torch.empty(0, dtype=layout.dtype, device=CPU).set_(storage, self.offset, layout.shape, layout.strides)
        if self.is_conj:
            tensor = tensor.conj()
        return tensor._neg_view() if self.is_neg else tensor

    def written_flags(self) -> Tensor | None:
        """The detector's own flag for each byte, in a last axis. None if nothing follows them."""
        layout = self.layout
        first = driver.written_flags(driver.Tensor(self.address, layout.for_driver, b""))
        if not first:
            return None
        strides = (*(stride * layout.itemsize for stride in layout.strides), 1)
        storage = storage_at(first, layout.span * layout.itemsize)
        return torch.empty(0, dtype=torch.bool, device=CPU).set_(storage, 0, (*layout.shape, layout.itemsize), strides)


def on_cpu(views: list[View], first_bytes: list[int | None]) -> list[Tensor]:
    """Tensors of the bytes that the driver has mapped. They share storages as they do on the GPU."""
    starts = [first and first - view.offset * view.layout.itemsize for view, first in zip(views, first_bytes)]
    sizes: dict[int, int] = {}  # no more than is mapped, so that a resize fails
    for view, start in zip(views, starts):
        if start:
            sizes[start] = max(sizes.get(start, 0), (view.offset + view.layout.span) * view.layout.itemsize)
    storages = {start: storage_at(start, size) for start, size in sizes.items()}
    return [
        view.in_storage(storages[start]) if start else view.layout.filled_with(0) for view, start in zip(views, starts)
    ]
