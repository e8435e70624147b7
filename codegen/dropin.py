"""Writes one library's drop-in: NVIDIA's own names, each of which loads the library at its first call."""

from __future__ import annotations

from typing import Sequence

from codegen import scan
from codegen.declarations import Function
from codegen.tables import Table

# nvJitLink's header names its own release in each call, so a program may ask for any of these.
RELEASES = [f"{major}_{minor}" for major in (12, 13) for minor in range(10)]


def _head(function: Function, name: str) -> str:
    return f"{function.returns} {name}({', '.join(function.parameters)})"


def _entry_point(table: Table, function: Function) -> str:
    """Like a linker's lazy stub: one jump through a pointer, which the first call that finds a table sets."""
    name, slot, library = function.name, scan.slot_name(function.name), table.library.name
    arguments = ", ".join(function.arguments)
    names = [name] if slot == name else sorted({name, *(f"__{slot}_{release}" for release in RELEASES)})
    call = f"return target_{slot}.load(std::memory_order_acquire)({arguments});"
    entries = "\n".join(f'extern "C" {_head(function, export)} {{ {call} }}' for export in names)
    return f"""static {_head(function, "first_" + slot)};
static constinit std::atomic<decltype(&first_{slot})> target_{slot} = first_{slot};
static {_head(function, "first_" + slot)} {{
  const auto& cushim_table = cushim::api::{library}();
  if (&cushim_table == cushim::api::private_{library}_table) target_{slot} = cushim_table.{slot};
  return cushim_table.{slot}({arguments});
}}
{entries}"""


def _prelude(table: Table) -> str:
    macros = "".join(f"#undef {macro}\n#define {macro}\n" for macro in table.library.api.export_macros)
    return f"{table.banner}\n{table.prelude}{macros}"


def source(table: Table) -> str:
    entries = "\n".join(_entry_point(table, function) for function in table.header.functions)
    return f'{_prelude(table)}#include "cushim/api/{table.library.name}.hpp"\n\n{entries}\n// NOLINTEND\n'


def older_source(table: Table, older: Sequence[Function]) -> str:
    """The names that only programs built with older headers link. They have no slots."""
    library, api = table.library, table.library.api
    if not older:
        return f"{table.banner}\n// NOLINTEND\n"
    statuses = f"{api.statuses.absent}, {api.statuses.missing}"
    entries = "\n".join(
        f"""extern "C" {_head(function, function.name)} {{
  static constinit cushim::api::OlderExport cushim_export(cushim::Library::{library.name}, "{function.name}");
  return cushim_export.call({", ".join([statuses, *function.arguments])});
}}"""
        for function in older
    )
    includes = "\n".join(f"#include <{header}>" for header in api.headers)
    return f"""{_prelude(table)}#define {api.older_macro} 1
{includes}

#include "tables/older_export.hpp"

{entries}
// NOLINTEND
"""
