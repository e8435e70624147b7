"""A tensor in the GPU's memory, and the CPU tensor that shares its bytes."""

from __future__ import annotations

import ctypes
import functools
from typing import Any, NamedTuple, Tuple

import torch

from cushim import driver
from cushim.launches import describe_tensor

Tensor = Any  # a torch.Tensor
Shape = Tuple[int, ...]

CPU = torch.device("cpu")


@functools.lru_cache(maxsize=4096)
def _layout(shape: Shape, strides: Shape, dtype: Any) -> Any:
    """Its bytes as few, long rows."""
    width = 0 if 0 in shape else dtype.itemsize
    axes: list[driver.Axis] = []
    for stride, count in sorted(zip(strides, shape)):
        if count == 1 or stride == 0:
            continue
        if not axes and stride * dtype.itemsize == width:
            width *= count
        else:
            axes.append(driver.Axis(count, stride * dtype.itemsize))
    array = (driver.Axis * len(axes))(*axes)
    return ctypes.pointer(driver.Layout(width, array, len(axes), describe_tensor(shape, dtype)))


def _storage_at(address: int, size: int) -> Any:
    return torch._C._construct_storage_from_data_pointer(address, CPU, size)


class View(NamedTuple):
    """Unlike the tensor, it keeps no memory alive."""

    storage_address: int
    storage_size: int
    offset: int
    shape: Shape
    strides: Shape
    dtype: Any
    is_conj: bool
    is_neg: bool

    @staticmethod
    def of(tensor: Tensor) -> View:
        storage = tensor.untyped_storage()
        return View(
            storage.data_ptr(),
            storage.nbytes(),
            tensor.storage_offset(),
            tuple(tensor.shape),
            tensor.stride(),
            tensor.dtype,
            tensor.is_conj(),
            tensor.is_neg(),
        )

    def element_span(self) -> int:
        """From its first element to its last."""
        if 0 in self.shape:
            return 0
        return 1 + sum((count - 1) * stride for count, stride in zip(self.shape, self.strides))

    def for_driver(self, name: bytes, use: int) -> driver.Tensor:
        address = self.storage_address + self.offset * self.dtype.itemsize
        return driver.Tensor(address, _layout(self.shape, self.strides, self.dtype), name, use)

    def on_cpu(self, first_byte: int | None, storages: dict[int, Any] | None = None) -> Tensor:
        """A tensor of the bytes that the driver has mapped. Those that share `storages` alias as they do on the GPU."""
        if not first_byte:
            return torch.empty_strided(self.shape, self.strides, dtype=self.dtype)
        start = first_byte - self.offset * self.dtype.itemsize
        if storages is None:  # the driver has mapped no more than this, so a resize must fail
            storage = _storage_at(start, (self.offset + self.element_span()) * self.dtype.itemsize)
        elif start in storages:
            storage = storages[start]
        else:
            storage = storages.setdefault(start, _storage_at(start, self.storage_size))
        tensor = torch.empty(0, dtype=self.dtype).set_(storage, self.offset, self.shape, self.strides)
        if self.is_conj:
            tensor = tensor.conj()
        return tensor._neg_view() if self.is_neg else tensor

    def filled_with(self, value: int) -> Tensor:
        """A CPU tensor that is laid out like it."""
        return torch.full((self.element_span(),), value, dtype=self.dtype).as_strided(self.shape, self.strides)

    def written_flags(self) -> Tensor | None:
        """The detector's own flag for each byte, in a last axis. None if nothing follows them."""
        first = driver.written_flags(self.for_driver(b"", 0))
        if not first:
            return None
        size = self.dtype.itemsize
        strides = (*(stride * size for stride in self.strides), 1)
        storage = _storage_at(first, self.element_span() * size)
        return torch.empty(0, dtype=torch.bool).set_(storage, 0, (*self.shape, size), strides)
