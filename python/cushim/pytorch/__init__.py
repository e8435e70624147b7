"""Runs PyTorch on the simulated GPU. Its own CUDA kernels are machine code, so its CPU kernels stand in for them.

dispatch.py replaces the kernels, and execution.py is what each then does. differences.py lists how CUDA's kernels
differ from the CPU's, and the substitutes/ folder holds those that have to be written out.
"""

from __future__ import annotations

from typing import Any


def _replace_kernels() -> None:
    from cushim.pytorch import dispatch

    dispatch.replace_kernels()


def adapt(torch: Any) -> None:
    """Does what cannot wait until CUDA starts, which many processes never do."""
    if not getattr(getattr(torch, "version", None), "cuda", None):
        return
    from cushim.pytorch import allocator

    allocator.install()
    torch.cuda._queued_calls.insert(0, (_replace_kernels, []))
