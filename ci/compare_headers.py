"""Fails if two sets of NVIDIA's headers disagree on a function, or cushim binds one that driver 12.0 lacks.

usage: compare_headers.py LINK_STUB_OF_12.0 FOLDER,FOLDER,... FOLDER,FOLDER,... ...
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

from codegen import catalogue, scan
from codegen.declarations import Function


def signature(function: Function) -> str:
    """The types alone. Names, const, and [] for * make no difference to a caller."""
    types = [
        re.sub(rf"\b{name}\b(?=\W*$|\[|\))", "", text) for text, name in zip(function.parameters, function.arguments)
    ]
    text = re.sub(
        r"\bconst\b|\bcudaDataType\b(?!_)",
        lambda word: "" if word[0] == "const" else "cudaDataType_t",
        ",".join([function.returns, *types]),
    )
    return re.sub(r"\[\w*\]", "*", text).replace(" ", "")


def main() -> int:
    faults = []
    seen: dict[str, tuple[str, int]] = {}
    for folders in sys.argv[2:]:
        preprocessor = ["c++", "-E", *(f"-isystem{folder}" for folder in folders.split(","))]
        for library in catalogue.LIBRARIES[:5]:  # the others are not there for every version
            header = scan.scan(library, preprocessor)
            for function in header.functions:
                first, version = seen.setdefault(function.name, (signature(function), header.version))
                if first != signature(function):
                    faults.append(
                        f"{function.name} is {first} in {version}, and {signature(function)} in {header.version}"
                    )

    exports = subprocess.check_output(["nm", "-D", "--defined-only", sys.argv[1]], text=True).split()
    required = re.findall(r"X\((cu[A-Z]\w*)", Path("src/loader/bindings.hpp").read_text(encoding="utf-8"))
    faults += [f"driver 12.0 does not export {name}" for name in required if name not in exports]
    print(*faults, f"{len(seen)} functions and {len(required)} bindings compared, {len(faults)} faults", sep="\n")
    return int(bool(faults) or not required)


if __name__ == "__main__":
    sys.exit(main())
