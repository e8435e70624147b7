"""Writes the catalogue as C++, for the loader."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Iterable, Mapping

from codegen import catalogue, scan, status_numbers
from codegen.helpers import without_revision
from codegen.library import Build, Library
from codegen.plan import Plan

BANNER = "// Generated from codegen/catalogue.py. Do not edit.\n// NOLINTBEGIN"
Headers = Mapping[str, scan.Header]


class Arrays:
    """The arrays that a generated file's records refer to."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.definitions: list[str] = []

    def span(self, element: str, values: Iterable[str]) -> str:
        spelled = ", ".join(values)
        if not spelled:
            return "{}"
        name = f"{self.prefix}_{len(self.definitions)}"
        self.definitions.append(f"static constexpr {element} {name}[] = {{{spelled}}};")
        return name

    def words(self, words: Iterable[str]) -> str:
        return self.span("const char*", map(json.dumps, words))

    def libraries(self, names: Iterable[str]) -> str:
        return self.span("Library", (f"Library::{name}" for name in names))

    def pairs(self, pairs: Iterable[tuple[str, str]]) -> str:
        return self.span("NamePair", (f'{{"{function}", "{value}"}}' for function, value in pairs))

    def __str__(self) -> str:
        return "\n".join(self.definitions)


def _statuses(library: Library, header: scan.Header | None, arrays: Arrays) -> str:
    statuses = library.api.statuses
    known = header.statuses if header else status_numbers.NUMBERS

    def numbers(names: Iterable[str]) -> str:
        return arrays.span("int", (str(known[name]) for name in names if name in known))

    absent, missing = known[statuses.absent], known[statuses.missing]
    return f"{{{absent}, {missing}, {numbers(statuses.out_of_memory)}, {numbers(statuses.unsupported_device)}}}"


def _entry(library: Library, plan: Plan, header: scan.Header | None, arrays: Arrays) -> str:
    builds = [Build(0, plan.sonames[library.name])] if library.major_macro else list(library.builds)
    spelled = [f"{{{build.cuda}, {build.soname}, {{{build.since[0]}, {build.since[1]}}}}}" for build in builds]
    names = (library.name, library.title.split()[-1], library.option, library.stem, f"lib{library.stem}")
    words = dict.fromkeys(re.sub("[-_]", "", word).lower() for word in (*names, *library.words))
    version_function, version_form = library.version_call or ("", "none")
    error_texts = [name for name, form in library.api.error_texts.items() if form == "returned"]
    fields = {
        "name": json.dumps(library.name),
        "title": json.dumps(library.title),
        "words": arrays.words(words),
        "variable": json.dumps(library.variable),
        "build_option": json.dumps(library.option),
        "prefix": json.dumps(library.api.prefix),
        "stem": json.dumps(library.stem),
        "dll": json.dumps(library.dll),
        "wheel": json.dumps(library.wheel),
        "home_variables": arrays.words(library.home_variables),
        "required": arrays.words(library.required),
        "late_files": arrays.words(library.late_files),
        "status_name_function": json.dumps(error_texts[0] if error_texts else ""),
        "version_function": json.dumps(version_function),
        "version_form": f"VersionForm::{version_form}",
        "simulation": f"OnSimulatedGpu::{library.simulation}",
        "builds": arrays.span("Build", spelled),
        "statuses": _statuses(library, header, arrays),
        "needs": arrays.libraries(library.needs),
        "opens_late": arrays.libraries(library.opens_late),
        "compiled_in": json.dumps(library.name not in plan.disabled),
        "needs_driver": json.dumps(library.needs_driver),
        "comes_with_driver": json.dumps(library.comes_with_driver),
    }
    return "    {" + ",\n     ".join(f".{name} = {value}" for name, value in fields.items()) + "},"


def entries(plan: Plan, headers: Headers) -> str:
    arrays = Arrays("entry_array")
    order = "\n".join(
        f"static_assert(known_libraries[{index}] == Library::{name} && index_of(Library::{name}) == {index} &&"
        f" CUSHIM_{name.upper()} == {index});"
        for index, name in enumerate(catalogue.BY_NAME)
    )
    records = "\n".join(_entry(library, plan, headers.get(library.name), arrays) for library in catalogue.LIBRARIES)
    return f"""{BANNER}
#include "cushim/cushim.h"
#include "loader/common/catalogue.hpp"

namespace cushim::loader {{

static_assert(library_count == {len(catalogue.LIBRARIES)}, "each record needs an enumerator");
{order}

{arrays}

constinit const Entry entries[library_count] = {{
{records}
}};

}}  // namespace cushim::loader
// NOLINTEND
"""


def _function_names(library: Library, header: scan.Header | None, arrays: Arrays) -> str:
    functions = header.functions if header else ()
    renames = header.renames.items() if header else ()
    fallbacks = [
        (slot, export)
        for function in functions
        if (slot := scan.slot_name(function.name)) != function.name
        for export in (function.name, slot, f"__{slot}_12_0")  # every release of 12 has the last
    ]
    stems = {path: without_revision(Path(path).stem) for path in {function.header for function in functions}}
    parts = [(function.name, part) for function in functions if (part := library.api.parts.get(stems[function.header]))]
    return f"    {{{arrays.pairs(renames)}, {arrays.pairs(fallbacks)}, {arrays.pairs(parts)}}},"


def function_names(headers: Headers) -> str:
    arrays = Arrays("name_array")
    records = "\n".join(_function_names(library, headers.get(library.name), arrays) for library in catalogue.LIBRARIES)
    return f"""{BANNER}
#include "loader/exports.hpp"

namespace cushim::loader {{

{arrays}

constinit const FunctionNames function_names[library_count] = {{
{records}
}};

}}  // namespace cushim::loader
// NOLINTEND
"""
