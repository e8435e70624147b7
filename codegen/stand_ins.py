"""What the generators of the stand-ins' exports share."""

from __future__ import annotations

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

from codegen import catalogue, declarations, scan
from codegen.declarations import Function
from codegen.plan import Plan, write_if_changed

MARK = "cushimSimulated"


@dataclass(frozen=True)
class Name:
    """An export's name in parts: cuMemcpyHtoD_v2_ptds is cuMemcpyHtoD, revision 2, _ptds."""

    base: str
    revision: int
    variant: str

    @staticmethod
    def of(export: str) -> Name:
        revision = re.search(r"_v([1-5])(?=_|$)", export)  # cuDNN's _v7 and _v8 are part of what users write
        variant = export[-5:] if export.endswith(("_ptsz", "_ptds")) else ""
        base = export[: len(export) - len(variant)]
        return Name(base.replace(revision[0], "") if revision else base, int(revision[1]) if revision else 1, variant)


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("plan", type=Path)
    parser.add_argument("stand_in", help="as configure.py names it")
    parser.add_argument("--outputs", type=Path, nargs=2, required=True, metavar=("SOURCE", "EXPORT_LIST"))
    parser.add_argument("--depfile", type=Path, required=True)
    parser.add_argument("--sources", type=Path, nargs="*", default=[])
    return parser.parse_args()


def read(library: catalogue.Library, plan: Plan) -> tuple[scan.Header, list[Function]]:
    """The header, and all that the library exports: older revisions too, and what the build has no header for."""
    api = library.api
    header = scan.scan(library, plan.preprocessor)
    older = scan.scan(library, plan.preprocessor, [api.older_macro]).functions if api.older_macro else ()
    # A stand-in reads no argument of these.
    unread = [Function(name, api.statuses.type, (), (), "") for name in api.further_exports]
    return header, list({function.name: function for function in (*unread, *header.functions, *older)}.values())


def definitions(plan: Plan, sources: list[Path], prefix: str) -> dict[str, Function]:
    """The functions that the sources define at the start of a line, less those that a version guard leaves out."""
    lines = [line for path in sources for line in path.read_text(encoding="utf-8").splitlines()]
    kept = ["#include <cuda.h>", "cushim_sources", *(line for line in lines if not line.startswith("#include"))]
    code = scan.preprocess(plan.preprocessor, kept).split("cushim_sources", 1)[1]
    heads = re.findall(rf"^(\w[\w *]*[ *](?:__)?{prefix}[A-Z]\w*\([^{{;]*\)) \{{", code, re.MULTILINE)
    found = declarations.functions(declarations.bare_code(";".join([*heads, ""])), "a stand-in")
    return {function.name: function for function in found}


def declaration(function: Function, name: str = "") -> str:
    return f"{function.returns} {name or function.name}({', '.join(function.parameters)})"


def mark(what: str) -> str:
    return f'CUSHIM_SIM_EXPORT CUSHIM_SIM_MARK_SECTION const char {MARK}[] = "cushim\'s {what}";'


def status_rows(statuses: dict[str, int]) -> str:
    return "\n".join(f'    {{{value}, "{name}"}},' for name, value in statuses.items())


def status_names(statuses: dict[str, int]) -> str:
    return f"""std::span<const cushim::sim::StatusName> cushim::sim::status_names() {{
  static constexpr StatusName names[] = {{
{status_rows(statuses)}
  }};
  return names;
}}"""


def write_export_list(path: Path, version_node: str, functions: list[str]) -> None:
    if path.suffix == ".def":
        lines = ["EXPORTS", f"{MARK} DATA", *functions]
    else:
        lines = [f"{version_node} {{", "global:", *(f"  {name};" for name in (MARK, *functions)), "local: *;", "};"]
    write_if_changed(path, "\n".join([*lines, ""]))
