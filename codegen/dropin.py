"""Writes one library's drop-in: NVIDIA's own names, each of which loads the library at its first call."""

from __future__ import annotations

from typing import Sequence

from codegen import cudart_majors, scan
from codegen.declarations import Function
from codegen.tables import Table

# nvJitLink's header names its own release in each call, so a program may ask for any of these.
RELEASES = [f"{major}_{minor}" for major in (12, 13) for minor in range(10)]


def _entry_point(table: Table, function: Function) -> str:
    """Like a linker's lazy stub: one jump through a pointer, which the first call that finds a table sets."""
    name, slot = function.name, scan.slot_name(function.name)
    arguments = ", ".join(function.arguments)
    names = [name] if slot == name else sorted({name, *(f"__{slot}_{release}" for release in RELEASES)})
    call = f"target_{slot}.load(std::memory_order_acquire)({arguments})"
    if name == "cuInit":
        call = f"cushim::dropin::start_driver(target_{slot}.load(), {arguments}, CUDA_ERROR_NO_DEVICE)"
    entries = "\n".join(f'extern "C" {function.head(export)} {{ return {call}; }}' for export in names)
    return f"""static {function.head("first_" + slot)};
static constinit std::atomic<decltype(&first_{slot})> target_{slot} = first_{slot};
static {function.head("first_" + slot)} {{
  const auto& cushim_table = usable_table();
  if (&cushim_table == cushim::api::private_tables[{table.index}]) target_{slot} = cushim_table.{slot};
  return cushim_table.{slot}({arguments});
}}
{entries}"""


def _prelude(table: Table) -> str:
    macros = "".join(f"#undef {macro}\n#define {macro}\n" for macro in table.library.api.export_macros)
    return f"{table.banner}\n{table.prelude}{macros}"


def _link(table: Table) -> str:
    return f"""#include "tables/dropin/linked.hpp"

CUSHIM_EARLY_STATIC cushim::dropin::Link linked(cushim::Library::{table.library.name});"""


def source(table: Table) -> str:
    library, functions = table.library.name, table.header.functions
    usable = f"cushim::api::{library}()"
    support = _link(table)
    if library == "cudart":
        functions = tuple(function for function in functions if function.name not in cudart_majors.EXPORTS)
        usable = f"cushim::dropin::may_use_cudart() ? {usable} : cushim::api::private_absent_cudart"
        support = '#include "tables/dropin/cudart.hpp"'
    entries = "\n".join(_entry_point(table, function) for function in functions)
    return f"""{_prelude(table)}{table.includes}
#include "cushim_{library}_table.h"
{support}

static const auto& usable_table() {{ return {usable}; }}

{entries}
// NOLINTEND
"""


def _either_major(name: str, count: int) -> str:
    words = [f"word{index}" for index in range(count)]
    return f"""extern "C" int {name}({", ".join(f"std::uintptr_t {word}" for word in words)}) {{
  static constinit cushim::dropin::CudartExport cushim_export("{name}");
  return cushim_export.call<int>({", ".join(words)});
}}"""


def either_major_source(table: Table) -> str:
    """cudart's names that depend on the program's major. No header of NVIDIA's may declare them here."""
    entries = "\n".join(_either_major(name, count) for name, count in cudart_majors.EXPORTS.items())
    return f'{table.banner}\n#include <cstdint>\n\n#include "tables/dropin/cudart.hpp"\n\n{entries}\n// NOLINTEND\n'


def older_source(table: Table, preprocessor: Sequence[str]) -> str:
    """The names that only programs built with older headers link. They have no slots."""
    library, api = table.library, table.library.api
    if library.name == "cudart":
        return either_major_source(table)
    current = {function.name for function in table.slots}
    older = [function for function in scan.older_functions(library, preprocessor) if function.name not in current]
    if not older:
        return f"{table.banner}\n// NOLINTEND\n"
    statuses = f"{api.statuses.absent}, {api.statuses.missing}"
    entries = "\n".join(
        f"""extern "C" {function.head()} {{
  static constinit cushim::api::OlderExport cushim_export(cushim::Library::{library.name}, "{function.name}");
  return cushim_export.call({", ".join([statuses, *function.arguments])});
}}"""
        for function in older
    )
    includes = "\n".join(f"#include <{header}>" for header in api.headers)
    return f"""{_prelude(table)}#define {api.older_macro} 1
{includes}

#include "tables/older_export.hpp"
{_link(table)}

{entries}
// NOLINTEND
"""
