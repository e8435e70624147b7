"""The random numbers that PyTorch's CUDA kernels draw from a seed and an offset.

Each thread of a grid has a Philox sequence of its own, and fills every element whose index is its own modulo the
number of threads. So the numbers depend on the GPU's size, here as on hardware.
"""

from __future__ import annotations

import math
from typing import Any

import torch

from cushim import driver
from cushim.pytorch.views import CPU, Tensor

_BLOCK = 256
_SAMPLING_BLOCK = 128
_WORDS = 4  # that a thread draws at a time


def _to_unit(bits: Tensor, width: int = 32, dtype: Any = torch.float32) -> Tensor:
    """Into (0, 1]."""
    return bits.to(dtype) * 2.0**-width + 2.0 ** -(width + 1)


class Philox:
    def __init__(self, seed: int, offset: int, device: int) -> None:
        self.seed = seed
        self.offset = offset
        gpu = torch.cuda.get_device_properties(device)
        self._most_blocks = gpu.multi_processor_count * (gpu.max_threads_per_multi_processor // _BLOCK)

    def cpu_generator(self) -> Any:
        """For an operator whose way of drawing is not followed. It is as repeatable, but gives other numbers."""
        self.skip(1)
        return torch.Generator().manual_seed(hash((self.seed, self.offset)) & 0xFFFF_FFFF)

    def skip(self, words: int) -> None:
        self.offset += math.ceil(words / _WORDS) * _WORDS

    def _threads(self, count: int) -> int:
        return int(_BLOCK * max(1, min(self._most_blocks, math.ceil(count / _BLOCK))))

    def _draw(self, threads: int, draws: int) -> Tensor:
        words = torch.empty((draws, _WORDS, threads), dtype=torch.uint32, device=CPU)
        driver.philox(self.seed, self.offset, threads, draws, words.data_ptr())
        return words

    def words(self, count: int, per_draw: int = _WORDS) -> Tensor:
        """Enough for `count` elements, by draw, word and thread."""
        threads = self._threads(count)
        draws = math.ceil(count / (threads * per_draw))
        words = self._draw(threads, draws)
        self.skip(draws * _WORDS)
        return words

    def _units(self, count: int, is_double: bool) -> Tensor:
        if not is_double:
            return _to_unit(self.words(count))
        words = self.words(count, per_draw=2).long()
        return _to_unit(words[:, 0::2] ^ (words[:, 1::2] << 21), 53, torch.float64)

    def uniform(self, count: int, is_double: bool = False) -> Tensor:
        return self._units(count, is_double).flatten()[:count]

    def uniform_in_vectors(self, count: int, element_size: int) -> Tensor:
        """As dropout draws them, where each thread has as many neighbours as fit in 16 bytes and divide the count."""
        width = math.gcd(count, 16 // element_size)
        if width == 1:
            return self.uniform(count)
        draws_per_vector = math.ceil(width / _WORDS)
        threads = self._threads(count)
        vectors = math.ceil(count / (threads * width))
        units = _to_unit(self._draw(threads, vectors * draws_per_vector))
        self.skip(math.ceil(count / threads))
        return units.view(vectors, draws_per_vector * _WORDS, -1)[:, :width].transpose(1, 2).flatten()[:count]

    def normal(self, count: int, is_double: bool = False) -> Tensor:
        units = self._units(count, is_double)
        radius = (-2 * units[:, 0::2].log()).sqrt()
        angle = 2 * math.pi * units[:, 1::2]
        return torch.stack([radius * angle.sin(), radius * angle.cos()], dim=2).flatten()[:count]

    def uniform_in_fours(self, count: int) -> Tensor:
        """As bernoulli draws them for a tensor of probabilities, where each thread has four neighbours."""
        units = _to_unit(self._draw(math.ceil(count / _WORDS), 1))
        self.skip(10)
        return units[0].T.flatten()[:count]

    def uniform_in_rows(self, rows: int, count: int) -> Tensor:
        """As multinomial draws them, where each row has whole blocks of threads and each thread draws one."""
        width = _SAMPLING_BLOCK * math.ceil(count / _SAMPLING_BLOCK)
        units = _to_unit(self._draw(rows * width, 1)[0, 0])
        self.skip(1)
        return units.view(rows, width)[:, :count]

    def wide_words(self, count: int) -> Tensor:
        """Of 64 bits, as signed numbers."""
        words = self.words(count, per_draw=2).long()
        return ((words[:, 0::2] << 32) | words[:, 1::2]).flatten()[:count]

    def below(self, count: int, limit: int, is_wide: bool) -> Tensor:
        """Remainders of 32-bit or 64-bit numbers. The limit is below 2^63."""
        if not is_wide:
            return self.words(count).flatten()[:count].long() % limit
        signed = self.wide_words(count)
        return (signed % limit - (signed < 0) * (-(2**64) % limit)) % limit
