"""Reads the functions and status codes that one of NVIDIA's headers declares.

The header goes through the build's own preprocessor, so each name is the export that the linker would choose.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

PER_THREAD_STREAM = "CUDA_API_PER_THREAD_DEFAULT_STREAM"


@dataclass(frozen=True)
class Library:
    header: str
    prefix: str  # a regular expression that starts the name of each of its functions
    status: str  # the type that most of them return
    version: str  # a constant expression that tells one release's header from another's


LIBRARIES = {
    "driver": Library("cuda.h", "cu[A-Z]", "CUresult", "CUDA_VERSION"),
    "blas": Library("cublas_v2.h", "cublas(?!Lt)", "cublasStatus_t", "CUBLAS_VERSION"),
    "blas_lt": Library("cublasLt.h", "cublasLt", "cublasStatus_t", "CUBLAS_VERSION"),
    "dnn": Library("cudnn.h", "cudnn", "cudnnStatus_t", "CUDNN_VERSION"),
    # nvrtc.h has no version of its own.
    "nvrtc": Library("nvrtc.h", "nvrtc", "nvrtcResult", "CUDA_VERSION"),
}


@dataclass(frozen=True)
class Function:
    name: str
    returns: str
    parameters: tuple[str, ...]  # declarations, such as "size_t bytesize"
    arguments: tuple[str, ...]  # their names


@dataclass(frozen=True)
class Header:
    functions: tuple[Function, ...]
    statuses: dict[str, int]  # the enumerators of the library's status type
    version: int
    files: tuple[str, ...]  # every file that was read, for the build's dependencies


def scan(library: str, preprocessor: Sequence[str], defines: Sequence[str] = ()) -> Header:
    """Reads a library's header. The driver's functions include their per-thread-stream variants."""
    spec = LIBRARIES[library]
    variants = [list(defines), [*defines, PER_THREAD_STREAM]] if library == "driver" else [list(defines)]
    texts = [_preprocess(spec, preprocessor, variant) for variant in variants]
    files = {name.replace("\\\\", "/") for name in re.findall(r'^#(?:line)? \d+ "([^<"]+)"', texts[0], re.MULTILINE)}
    codes = [_bare_code(text) for text in texts]
    functions: dict[str, Function] = {}
    for code in codes:
        for function in _functions(code, spec):
            functions.setdefault(function.name, function)
    if not functions:
        sys.exit(f"{spec.header} declares no function that cushim can read")
    return Header(
        tuple(functions.values()),
        _statuses(codes[0], spec),
        _version(codes[0]),
        tuple(sorted(name for name in files if Path(name).is_file())),
    )


def write_depfile(path: Path, target: Path, header: Header) -> None:
    escaped = [name.replace(" ", "\\ ") for name in (target.as_posix(), *header.files)]
    path.write_text(f"{escaped[0]}: {' '.join(escaped[1:])}\n", encoding="utf-8")


def _preprocess(spec: Library, preprocessor: Sequence[str], defines: Sequence[str]) -> str:
    lines = [f"#define {name} 1" for name in defines]
    lines += ["#include <cuda.h>", f"#include <{spec.header}>", f"int cushim_version = {spec.version};"]
    with tempfile.TemporaryDirectory() as folder:
        # As C++, because C does not see the half-precision GEMMs.
        source = Path(folder, "scan.cpp")
        source.write_text("\n".join(lines) + "\n", encoding="utf-8")
        run = subprocess.run([*preprocessor, str(source)], capture_output=True, encoding="utf-8", errors="replace")
    if run.returncode:
        sys.exit(f"cannot preprocess {spec.header}:\n{run.stderr}")
    return run.stdout


def _bare_code(text: str) -> str:
    """Drops line markers, strings and attributes, which would only confuse the patterns below."""
    text = re.sub(r"^\s*#.*$", "", text, flags=re.MULTILINE)
    text = re.sub(r'"(?:[^"\\\n]|\\.)*"', "", text)
    nested = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
    text = re.sub(rf"(?:__attribute__|__declspec)\s*{nested}|\[\[.*?\]\]|\b__(?:stdcall|cdecl)\b", " ", text)
    return re.sub(r"\s+", " ", text)


def _functions(code: str, spec: Library) -> Iterator[Function]:
    # A definition ends in "{", so inline helpers never match, nor do the calls in their bodies.
    declaration = re.compile(rf"(?:extern )?([\w ]+[ *]+)({spec.prefix}\w*) ?\((.*)\)")
    for statement in re.findall(r"([^;{}]*)([;{}])", code):
        match = declaration.fullmatch(statement[0].strip()) if statement[1] == ";" else None
        if match and not {"static", "inline", "return", "typedef", "else"} & set(match[1].split()):
            named = [_parameter(text, index) for index, text in enumerate(_split(match[3]))]
            yield Function(match[2], match[1].strip(), tuple(p for p, _ in named), tuple(a for _, a in named))


def _split(parameters: str) -> list[str]:
    """Splits at the commas that are not inside a function pointer's own list."""
    parts = [part.strip() for part in re.split(r",(?![^()]*\))", parameters)]
    return [] if parts in ([""], ["void"]) else parts


def _parameter(text: str, index: int) -> tuple[str, str]:
    """Returns a parameter's declaration and its name, making one up where the header gives none."""
    if pointer := re.search(r"\( ?\* ?(\w+) ?\)", text):
        return text, pointer[1]
    words = [word for word in re.findall(r"\w+", text.split("[")[0]) if word not in ("const", "struct", "enum")]
    if len(words) > 1 and words[-1] not in ("int", "long", "char"):
        return text, words[-1]
    return f"{text} argument{index}", f"argument{index}"


def _statuses(code: str, spec: Library) -> dict[str, int]:
    body = re.search(rf"typedef enum \w* ?\{{([^{{}}]*)\}} ?{spec.status} ?;", code)
    if not body:
        sys.exit(f"{spec.header} does not define {spec.status} as cushim expects")
    statuses: dict[str, int] = {}
    for name, value in re.findall(r"(\w+) ?= ?(\w+)", body[1]):
        statuses[name] = statuses[value] if value in statuses else int(value, 0)
    return statuses


def _version(code: str) -> int:
    """Evaluates the version macro, which is a sum of products."""
    expression = re.sub(r"[() ]", "", code.rsplit("cushim_version =", 1)[1].split(";")[0])
    total = 0
    for term in expression.split("+"):
        product = 1
        for factor in term.split("*"):
            product *= int(factor)
        total += product
    return total
