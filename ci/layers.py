"""Fails on an #include that goes the wrong way. Each folder may use only those that come before it."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

# A file belongs to the longest of these that its path starts with.
LAYERS = [
    "include/",
    "src/base/",
    "src/platform/",
    "simulator/hooks.h",
    "simulator/tensor_hooks.h",
    "src/loader/common/",
    "src/loader/search/",
    "src/loader/inspect/",
    "src/loader/diagnose/",
    "src/loader/quirks/",
    "src/loader/",
    "src/tables/",
    "src/report/",
    "src/runtime/",
    "src/kernels/",
    "src/cli/",
    "simulator/common/",
    "simulator/ptx/",
    "simulator/images/",
    "simulator/device/",
    "simulator/detect/",
    "simulator/audit/",
    "simulator/testing/",
    "stubs/entry/",
    "stubs/math/",
    "stubs/driver/",
    "stubs/cudart/",
    "stubs/blas/",
    "stubs/blas_lt/",
    "stubs/dnn/",
    "stubs/nvml/",
    "stubs/refusing/",
]
INCLUDE_PATH = ["include", "src", "simulator", "stubs", "."]


def layer_of(path: str) -> str | None:
    return max((layer for layer in LAYERS if path.startswith(layer)), key=len, default=None)


def included_by(path: Path) -> list[str]:
    """Generated headers are in no folder of the tree, and are left out."""
    names = re.findall(r'^#include "(.*)"', path.read_text(encoding="utf-8"), re.MULTILINE)
    candidates = [Path(folder, name) for name in names for folder in (str(path.parent), *INCLUDE_PATH)]
    return [file.resolve().relative_to(Path.cwd()).as_posix() for file in candidates if file.is_file()]


def complaints_about(path: str) -> list[str]:
    own = layer_of(path)
    if own is None:
        return [f"{path}: error: its folder has no place in ci/layers.py"]
    allowed = LAYERS[: LAYERS.index(own) + 1]
    wrong = [header for header in included_by(Path(path)) if layer_of(header) not in allowed]
    return [f"{path}: error: {own} may not include {header}" for header in wrong]


def main() -> None:
    tracked = subprocess.check_output(["git", "ls-files", *INCLUDE_PATH[:-1]], text=True).split()
    complaints = [line for path in tracked if path.endswith((".h", ".hpp", ".cpp")) for line in complaints_about(path)]
    if complaints:
        sys.exit("\n".join(complaints))


if __name__ == "__main__":
    main()
