"""Reads the functions and status codes of one of NVIDIA's libraries from its headers.

They go through the build's own preprocessor and flags, so each name is the export that the linker would choose.
"""

from __future__ import annotations

import re
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterable, Sequence

from codegen import catalogue, declarations
from codegen.declarations import Function, Unreadable
from codegen.library import Api, Library

# nvJitLink exports __nvJitLinkCreate_13_0, and its header wraps that in an inline nvJitLinkCreate.
RELEASE_NAME = re.compile(r"__(\w+)_\d+_\d+")
# Finds the longest of the libraries' prefixes that fits a function. NCCL has each with a "p" in front too.
PREFIXES = sorted((library.api.prefix for library in catalogue.LIBRARIES), key=len, reverse=True)
PREFIXED = re.compile(rf"(?:__|p)?({'|'.join(PREFIXES)})[A-Z]")
# NVIDIA's headers for graphics include these. The tables spell their types plainly, so the build needs none of them.
GRAPHICS_HEADERS = ("GL/gl.h", "OpenGL/gl.h", "d3d11.h")
# Nothing that is read depends on these, and in C++ they take most of the preprocessor's time.
SLOW_HEADERS = ("math.h", "cmath")


@dataclass(frozen=True)
class Header:
    functions: tuple[Function, ...]
    renames: dict[str, str]  # the export that each macro stands for
    statuses: dict[str, int]  # the enumerators of the library's status type
    version: int
    files: tuple[str, ...]  # every file that was read, for the build's dependencies


def slot_name(export: str) -> str:
    match = RELEASE_NAME.fullmatch(export)
    return match[1] if match else export


def preprocess(preprocessor: Sequence[str], lines: Iterable[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        for header in GRAPHICS_HEADERS + SLOW_HEADERS:  # empty ones stand in for them
            Path(folder, header).parent.mkdir(exist_ok=True)
            Path(folder, header).touch()
        # As C++, because C does not see the half-precision GEMMs.
        source = Path(folder, "scan.cpp")
        source.write_text("\n".join(lines) + "\n", encoding="utf-8")
        command = [*preprocessor, f"-I{folder}", str(source)]
        run = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if run.returncode:
        raise Unreadable(run.stderr.strip())
    return run.stdout


def includes(api: Api) -> list[str]:
    return [f"#include <{header}>" for header in dict.fromkeys(("cuda.h", *api.headers))]


def expansions(preprocessed: str) -> list[str]:
    """What each line "cushim_value = …;" was given."""
    return re.findall(r"cushim_value =([^;]*);", preprocessed)


def evaluate(expansion: str) -> int:
    return declarations.evaluate(declarations.bare_code(expansion))


def scan(library: Library, preprocessor: Sequence[str]) -> Header:
    api = library.api
    files = _read(api, preprocessor)
    functions = _functions(library, files)
    renames = _renames(api, files, functions)
    functions = {**_variants(library, preprocessor), **functions}
    statuses: dict[str, int] = {}
    for text in files.values():
        if api.statuses.type in text:
            statuses.update(declarations.enumeration(declarations.bare_code(text), api.statuses.type))
    if not functions or not statuses:
        raise Unreadable(f"{api.headers[0]} does not declare {api.prefix}… functions and {api.statuses.type}")
    return Header(
        tuple(sorted(functions.values(), key=lambda function: function.name)),
        renames,
        statuses,
        evaluate(expansions("".join(files.values()))[-1]),
        tuple(sorted(path for path in files if Path(path).is_file())),
    )


def older_functions(library: Library, preprocessor: Sequence[str]) -> list[Function]:
    """What the header declares under its older_macro, which adds the older revisions. Empty if it has none."""
    macro = library.api.older_macro
    if not macro:
        return []
    functions = _functions(library, _read(library.api, preprocessor, macro))
    functions = {**_variants(library, preprocessor, macro), **functions}
    return [functions[name] for name in sorted(functions)]


def write_depfile(path: Path, target: Path, files: Iterable[str]) -> None:
    escaped = [name.replace(" ", "\\ ") for name in (target.as_posix(), *sorted(set(files)))]
    path.write_text(f"{escaped[0]}: {' '.join(escaped[1:])}\n", encoding="utf-8")


def _read(api: Api, preprocessor: Sequence[str], *defines: str) -> dict[str, str]:
    lines = [f"#undef {macro}" for macro in (api.variant_macro, api.older_macro) if macro]
    lines += [f"#define {macro} 1" for macro in defines]
    lines += includes(api)
    lines.append("#define GL_VERSION 1")  # on Arm, cuda_gl_interop.h wants OpenGL's header to have come first
    for header in api.optional_headers:
        lines += [f"#if __has_include(<{header}>)", f"#include <{header}>", "#endif"]
    lines.append(f"cushim_value = {api.version};")
    return declarations.split_by_file(preprocess(preprocessor, lines))


def _variants(library: Library, preprocessor: Sequence[str], *defines: str) -> dict[str, Function]:
    macro = library.api.variant_macro
    return _functions(library, _read(library.api, preprocessor, *defines, macro)) if macro else {}


def _functions(library: Library, files: dict[str, str]) -> dict[str, Function]:
    """A file that declares one of the library's functions must declare nothing else, or something has been misread."""
    api = library.api
    mention = re.compile(rf"{api.statuses.type}\s[^;{{}}()]*\b\w*{api.prefix}[A-Z]\w*\s*\(")
    found: dict[str, Function] = {}
    for path, text in files.items():
        if Path(path).name not in api.headers + api.optional_headers and api.statuses.type not in text:
            continue
        code = declarations.bare_code(text)
        if not mention.search(code):
            continue
        for function in declarations.functions(code, path):
            named = PREFIXED.match(function.name)
            if not named or named[1] != api.prefix:
                raise Unreadable(f"{path} declares {function.name}, which is not named as {library.title}'s functions")
            found.setdefault(function.name, _with_plain_types(function, api))
    return found


def _with_plain_types(function: Function, api: Api) -> Function:
    if not function.header.endswith(api.optional_headers):
        return function
    spelled = re.compile(r"(?:enum )?(\w+)")
    plain = (spelled.sub(lambda word: api.plain_types.get(word[1], word[0]), text) for text in function.parameters)
    return replace(function, parameters=tuple(plain))


def _renames(api: Api, files: Iterable[str], functions: dict[str, Function]) -> dict[str, str]:
    """Preprocessors have no common way to list macros, so this reads the headers' own text."""
    declaring = {function.header for function in functions.values()}
    renames = {}
    for path in files:
        if path not in declaring and Path(path).name not in api.headers:
            continue
        text = Path(path).read_text(encoding="utf-8", errors="replace").replace("\\\n", " ")
        for macro, body in re.findall(r"^[ \t]*#\s*define\s+(\w+)[ \t]+(.*)", text, re.MULTILINE):
            exports = [word for word in re.findall(r"\w+", body) if word in functions and word != macro]
            if exports:
                renames[macro] = exports[0]
    return renames
