"""Prints the folders that hold NVIDIA's headers, one a line. Meson cannot read the environment itself."""

from __future__ import annotations

import importlib.util
import os
import shutil
from pathlib import Path


def prefixes() -> list[Path]:
    named = [os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")]
    found = [Path(value) for value in named if value]
    if nvcc := shutil.which("nvcc"):
        found.append(Path(nvcc).resolve().parent.parent)
    return [*found, Path("/usr/local/cuda"), Path("/opt/cuda")]


def main() -> None:
    folders = [
        folder
        for prefix in prefixes()
        for folder in (prefix / "include", *sorted(prefix.glob("targets/*/include")), prefix / "Library/include")
        if folder != Path("/usr/include")  # -isystem on the compiler's own folder breaks #include_next
    ]
    if (nvidia := importlib.util.find_spec("nvidia")) and nvidia.submodule_search_locations:
        folders += [Path(packages, "cudnn/include") for packages in nvidia.submodule_search_locations]
    chosen: list[Path] = []
    for header in ("cuda.h", "cudnn.h"):
        holders = [folder for folder in chosen + folders if (folder / header).is_file()]
        if holders and holders[0] not in chosen:
            chosen.append(holders[0])
    for folder in chosen:
        print(folder.as_posix())


if __name__ == "__main__":
    main()
