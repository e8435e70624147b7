"""Writes the catalogue as C++, for the loader."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Iterable, Mapping

from codegen import catalogue, scan, status_numbers
from codegen.plan import Plan

BANNER = "// Generated from codegen/catalogue.py. Do not edit.\n// NOLINTBEGIN"
Headers = Mapping[str, scan.Header]


def _text(words: Iterable[str]) -> str:
    return json.dumps(" ".join(words))


def _mask(names: Iterable[str]) -> str:
    return " | ".join(["0U", *(f"bit_of(Library::{name})" for name in names)])


def _statuses(library: catalogue.Library, header: scan.Header | None) -> str:
    statuses = library.api.statuses
    known = header.statuses if header else status_numbers.NUMBERS

    def numbers(names: Iterable[str]) -> str:
        return "{" + ", ".join(str(known[name]) for name in names if name in known) + "}"

    absent, missing = known[statuses.absent], known[statuses.missing]
    return f"{{{absent}, {missing}, {numbers(statuses.out_of_memory)}, {numbers(statuses.unsupported_device)}}}"


def _entry(library: catalogue.Library, plan: Plan, header: scan.Header | None) -> str:
    builds = [catalogue.Build(0, plan.sonames[library.name])] if library.major_macro else list(library.builds)
    spelled = ", ".join(f"{{{build.cuda}, {build.soname}, {build.since[0]}, {build.since[1]}}}" for build in builds)
    names = (library.name, library.title.split()[-1], library.option, library.stem, f"lib{library.stem}")
    words = dict.fromkeys(re.sub("[-_]", "", word).lower() for word in (*names, *library.words))
    version_function, version_form = library.version_call or ("", "none")
    error_texts = [name for name, form in library.api.error_texts.items() if form == "returned"]
    fields = {
        "name": _text([library.name]),
        "title": _text([library.title]),
        "words": _text(words),
        "variable": _text([library.variable]),
        "build_option": _text([library.option]),
        "prefix": _text([library.api.prefix]),
        "stem": _text([library.stem]),
        "dll": _text([library.dll]),
        "wheel": _text([library.wheel]),
        "home_variables": _text(library.home_variables),
        "required": _text(library.required),
        "late_files": _text(library.late_files),
        "status_name_function": _text(error_texts[:1]),
        "version_function": _text([version_function]),
        "version_form": f"VersionForm::{version_form}",
        "simulation": f"OnSimulatedGpu::{library.simulation}",
        "build_slots": "{{" + spelled + "}}",
        "statuses": _statuses(library, header),
        "needs": _mask(library.needs),
        "opens_late": _mask(library.opens_late),
        "compiled_in": json.dumps(library.name not in plan.disabled),
        "needs_driver": json.dumps(library.needs_driver),
        "comes_with_driver": json.dumps(library.comes_with_driver),
    }
    return "    {" + ",\n     ".join(f".{name} = {value}" for name, value in fields.items()) + "},"


def entries(plan: Plan, headers: Headers) -> str:
    rules = ", ".join(sorted({f"{library.rules}_rules" for library in catalogue.LIBRARIES}))
    pointers = ", ".join(f"&{library.rules}_rules" for library in catalogue.LIBRARIES)
    order = "\n".join(
        f"static_assert(known_libraries[{index}] == Library::{name} && index_of(Library::{name}) == {index} &&"
        f" CUSHIM_{name.upper()} == {index});"
        for index, name in enumerate(catalogue.BY_NAME)
    )
    records = "\n".join(_entry(library, plan, headers.get(library.name)) for library in catalogue.LIBRARIES)
    return f"""{BANNER}
#include "cushim/cushim.h"
#include "loader/catalogue.hpp"
#include "loader/rules/rules.hpp"

namespace cushim::loader {{

static_assert(library_count == {len(catalogue.LIBRARIES)}, "each record needs an enumerator");
{order}

extern const Rules {rules};
constinit const Rules* const rules_by_library[library_count] = {{{pointers}}};

constinit const Entry entries[library_count] = {{
{records}
}};

}}  // namespace cushim::loader
// NOLINTEND
"""


def _pairs(pairs: Iterable[tuple[str, str]]) -> str:
    """One literal to a pair, since MSVC limits a literal's length."""
    return '" "' + "".join(f'\n     "{name}={value} "' for name, value in pairs)


def _function_names(library: catalogue.Library, header: scan.Header | None) -> str:
    functions = header.functions if header else ()
    renames = header.renames.items() if header else ()
    fallbacks = [
        (slot, export)
        for function in functions
        if (slot := scan.slot_name(function.name)) != function.name
        for export in (function.name, slot, f"__{slot}_12_0")  # every release of 12 has the last
    ]
    stems = [(function.name, re.sub(r"_v\d+$", "", Path(function.header).stem)) for function in functions]
    parts = [(name, library.api.parts[stem]) for name, stem in stems if stem in library.api.parts]
    return f"    {{{_pairs(renames)},\n     {_pairs(fallbacks)},\n     {_pairs(parts)}}},"


def function_names(headers: Headers) -> str:
    records = "\n".join(_function_names(library, headers.get(library.name)) for library in catalogue.LIBRARIES)
    return f"""{BANNER}
#include "loader/verdicts/exports.hpp"

namespace cushim::loader {{

constinit const FunctionNames function_names[library_count] = {{
{records}
}};

}}  // namespace cushim::loader
// NOLINTEND
"""
