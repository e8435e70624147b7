"""Makes torch.utils.cpp_extension keep the PTX of what it compiles, whatever TORCH_CUDA_ARCH_LIST says."""

from __future__ import annotations

from typing import Any


def adapt(cpp_extension: Any) -> None:
    flags_for_hardware = cpp_extension._get_cuda_arch_flags

    def flags_with_ptx(*args: Any, **kwargs: Any) -> list[str]:
        flags = flags_for_hardware(*args, **kwargs)
        return sorted({*flags, *(flag.replace("code=sm_", "code=compute_") for flag in flags)})

    cpp_extension._get_cuda_arch_flags = flags_with_ptx
