"""Fails on a GNU extension or a POSIX header in code that MSVC would compile.

No MSVC is at hand, so the tree is preprocessed with MSVC's macros and none of GCC's, and what is left is searched.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

FOLDERS = ["include", "src", "simulator", "stubs", "examples", "tests"]
NOT_FOR_WINDOWS = re.compile(r"/(posix|audit|consumers|fuzz|release)/|/(audit_module|static_program)\.cpp")
MSVC_MACROS = ["_MSC_VER=1940", "_WIN32", "_WIN64", "_M_X64=100", "CUSHIM_BUILDING"]
EXTENSION = re.compile(
    r"\b(__attribute__|__builtin_\w+|__u?int128\w*|__asm__|asm|__typeof__|__restrict__|__PRETTY_FUNCTION__|_Float16"
    r"|__sync_\w+|__atomic_\w+|ssize_t)\b|<(unistd|dlfcn|cxxabi|cpuid|pthread|strings|link|sys/(?!stat|types)\w+)\.h>"
)
LITERAL = re.compile(r"""R"(\w*)\(.*?\)\1"|'(?:\\.|[^'\\\n])'|"(?:\\.|[^"\\\n])*\"""", re.DOTALL)


def copy_without_other_headers(paths: list[str], folder: Path) -> None:
    """An #include of a file from elsewhere loses its "#", and so stays in the text."""

    def own_or_text(line: re.Match[str]) -> str:
        is_own = line[1].startswith('"') and any(path.endswith("/" + line[1].strip('"')) for path in paths)
        return line[0] if is_own else line[0][1:]

    for path in paths:
        text = re.sub(r"(?m)^#include(?:_next)? (\S+)", own_or_text, Path(path).read_text(encoding="utf-8"))
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


def findings(preprocessed: str) -> Iterator[str]:
    parts = re.split(r'(?m)^# (\d+) "(.*)".*\n', preprocessed)
    for first_line, path, text in zip(parts[1::3], parts[2::3], parts[3::3]):
        code = LITERAL.sub(lambda literal: "\n" * literal[0].count("\n"), text)
        for number, line in enumerate(code.splitlines(), int(first_line)):
            if found := EXTENSION.search(line):
                yield f"{path}:{number}: error: MSVC has no {found[0]}"


def main() -> None:
    tracked = subprocess.check_output(["git", "ls-files", *FOLDERS], text=True).split()
    paths = [path for path in tracked if path.endswith((".h", ".hpp", ".cpp", ".inc"))]
    sources = [path for path in paths if path.endswith(".cpp") and not NOT_FOR_WINDOWS.search(path)]
    options = [f"-D{macro}" for macro in MSVC_MACROS] + [f"-I{folder}" for folder in FOLDERS]
    command = ["g++", "-E", "-w", "-undef", "-nostdinc", "-std=c++20", "-xc++", *options, "-"]
    with tempfile.TemporaryDirectory() as folder:
        copy_without_other_headers(paths, Path(folder))
        whole_tree = "".join(f'#include "{source}"\n' for source in sources)
        preprocessed = subprocess.check_output(command, input=whole_tree, cwd=folder, encoding="utf-8")
    if complaints := list(dict.fromkeys(findings(preprocessed))):
        sys.exit("\n".join(complaints))


if __name__ == "__main__":
    main()
