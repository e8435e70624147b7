"""Writes a stand-in's entry points, and the list of exports for its linker.

A stand-in exports each function of NVIDIA's header, and those of stand_in_names.py. One is simulated if the stand-in's
sources define it, at the start of a line, under its exported name (cublasCreate_v2, not cublasCreate) in namespace
cushim::sim::<folder>, or if a table names another function as its target. The others fail by name. A per-thread-stream
variant shares the target of the function that it varies. A function of cuBLAS that is not defined shares one definition
with its 64-bit, batched and Async forms, and with those for the other real types: cublasXgemm.

A definition that returns void succeeds unless it throws. Its last parameters may be of std::optional, for the entry
points that lack them, and stand_ins.py lists the types of parameter that take several of an entry point's arguments.
"""

from __future__ import annotations

import argparse
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from codegen import catalogue, cudart_functions, declarations, forwards, scan, stand_in_names, stand_ins, status_numbers
from codegen.conversions import Conversions, convert
from codegen.declarations import Function, Unreadable
from codegen.library import Library
from codegen.plan import Plan, write_if_changed
from codegen.stand_ins import StandIn

MARK = "cushimSimulated"
STREAM = re.compile(r"(?:cudaStream_t|CUstream) \w+")
VARIANTS = ("_ptsz", "_ptds")


@dataclass(frozen=True)
class Name:
    """An export's name in parts: cuMemcpyHtoD_v2_ptds is cuMemcpyHtoD, revision 2, _ptds."""

    base: str
    revision: int
    variant: str

    @staticmethod
    def of(export: str) -> Name:
        revision = re.search(r"_v([1-5])(?=_|$)", export)  # cuDNN's _v7 and _v8 are part of what users write
        variant = export[-5:] if export.endswith(VARIANTS) else ""
        base = without_variant(export)
        return Name(base.replace(revision[0], "") if revision else base, int(revision[1]) if revision else 1, variant)


def without_variant(export: str) -> str:
    return export[:-5] if export.endswith(VARIANTS) else export


def read_header(library: Library, plan: Plan) -> scan.Header:
    """With the older revisions of each function. It is empty where the build has no such header."""
    if library.name not in plan.versions:
        return scan.Header((), {}, {}, 0, ())
    header = scan.scan(library, plan.preprocessor)
    older = scan.older_functions(library, plan.preprocessor)
    unread = [Function(name, library.api.statuses.type, (), (), "") for name in library.api.further_exports]
    by_name = {function.name: function for function in (*unread, *header.functions, *older)}
    return replace(header, functions=tuple(by_name.values()))


def read_definitions(plan: Plan, code: str, pattern: str) -> dict[str, Function]:
    """The functions that the code defines at the start of a line, less those that a version guard leaves out."""
    lines = (line for line in code.splitlines() if not line.startswith("#include"))
    # Not cuda.h itself, whose macros would rename the driver's functions.
    text = scan.preprocess(plan.preprocessor, [f"#define CUDA_VERSION {plan.versions['driver']}", *lines])
    heads = re.findall(rf"^(\w[\w *]*[ *]{pattern}\([^{{;]*\)) \{{", text, re.MULTILINE)
    found = declarations.functions(declarations.bare_code(";".join([*heads, ""])), "a stand-in")
    return {function.name: function for function in found}


def newer_driver_functions(declared: dict[str, Function]) -> dict[str, Function]:
    """Those of NEWER_THAN_13_0 that the header lacks. An older header lacks their types too."""
    if "cuMemcpyBatchAsync_v2" not in declared:
        return {}
    lists = (f"CUresult {name}({parameters});" for name, (_, parameters) in stand_in_names.NEWER_THAN_13_0.items())
    return {found.name: found for found in declarations.functions("".join(lists), "") if found.name not in declared}


def first_driver_versions(header: scan.Header, exports: list[str]) -> dict[str, int]:
    """Finds the driver version that brought each export.

    cudaTypedefs.h has a type for each revision of a function, named for that version, so the two pair off in order.
    """
    cuda_h = next(Path(name) for name in header.files if Path(name).name == "cuda.h")
    typedefs = cuda_h.with_name("cudaTypedefs.h").read_text(encoding="utf-8", errors="replace")
    versions: dict[tuple[str, str], set[int]] = defaultdict(set)
    for base, version, variant in re.findall(r"\* ?PFN_(\w+?)_v(\d{4,})(_pt..)?\)", typedefs):
        versions[base, variant].add(int(version))
    found: dict[str, int] = {}
    for export in sorted(exports, key=lambda export: -Name.of(export).revision):
        name = Name.of(export)
        remaining = versions[name.base, name.variant]
        found[export] = max(remaining, default=stand_in_names.NEWER_THAN_13_0.get(export, (0,))[0])
        remaining.discard(found[export])
    return found


class Exports:
    """A stand-in's entry points."""

    def __init__(self, stand_in: StandIn, plan: Plan, code: str) -> None:
        self.stand_in = stand_in
        self.library = stand_in.library
        self.folder = stand_ins.FOLDERS[stand_in.folder]
        self.is_cudart = self.library.name == "cudart"
        self.has_own_signatures = bool(self.folder.status)
        self.status = self.folder.status or self.library.api.statuses.type
        self.header = read_header(self.library, plan)
        self.declared = {function.name: function for function in self.header.functions}
        self.declared.update(newer_driver_functions(self.declared))
        self.own = read_definitions(plan, code, self.folder.definitions)
        driver = read_header(catalogue.BY_NAME["driver"], plan).functions if self.is_cudart else ()
        self.of_driver = {function.name: function for function in driver}  # which cudart may call
        self.forwarding_definitions = self.define_forwards()

        names = {*self.declared, *stand_in_names.of(self.library)}
        self.targets = self.cudart_targets(names) if self.is_cudart else self.own_targets(names)
        self.since = first_driver_versions(self.header, list(self.targets)) if self.library.name == "driver" else {}

    def find(self, name: str) -> Function | None:
        return self.own.get(name) or self.of_driver.get(name)

    def define_forwards(self) -> list[str]:
        """Adds them to the stand-in's own functions, but for those whose target this release of CUDA lacks."""
        definitions = []
        for name, forward in forwards.OF_FOLDER.get(self.stand_in.folder, {}).items():
            if target := self.find(forward.target):
                function = self.own[name] = forward.signature(name, target, self.own)
                body = self.call(function, target, forward.conversions(self.own))
                definitions.append(f"{function.head('own::' + name)} {{ {body} }}")
        return definitions

    def gives_status(self, target: Function) -> bool:
        is_silent = target.returns == "void" and target.name not in cudart_functions.UNGUARDED
        return is_silent or target.returns in (self.status, "CUresult")

    def own_targets(self, names: set[str]) -> dict[str, Function | None]:
        if self.has_own_signatures:
            defined = {*self.own, *self.folder.targets}
            names = names | {name for name in defined if name.startswith(self.library.api.prefix)}
        return {name: self.target(without_variant(name)) for name in sorted(names)}

    def target(self, name: str) -> Function | None:
        targets = self.folder.targets
        if self.library.name == "blas" and name not in self.own:
            name = re.sub(r"(Async)?(_v2)?(_64)?$", "", name)
            if name not in self.own and name not in targets:
                name = re.sub(r"^cublas(I?)[SDHsd](\w+?)((Strided)?Batched)?$", r"cublas\1X\2", name)
        return self.own.get(targets.get(name, name))

    def cudart_targets(self, names: set[str]) -> dict[str, Function | None]:
        """Most are the driver's functions. Either major's header will do: the tables say where they differ."""
        of_major = cudart_functions.TARGETS_OF_MAJOR[self.stand_in.major]
        table = {**cudart_functions.TARGETS, **of_major}
        common = {without_variant(name) for name in names}
        common.update(name for name in self.own if not cudart_functions.FOR_ONE_MAJOR.search(name))
        common.update(name for name, target in cudart_functions.TARGETS.items() if self.find(target))
        common.difference_update(forwards.CONVERTERS, *cudart_functions.TARGETS_OF_MAJOR.values())
        targets = {}
        for name in sorted({*common, *of_major, *cudart_functions.FURTHER_EXPORTS}):
            target = self.find(table.get(name, name))
            declared = self.declared.get(name) if self.stand_in.is_linked else None
            if target and declared and len(declared.parameters) != len(target.parameters):
                raise Unreadable(f"{name} and {target.name} differ in their number of parameters")
            targets[name] = targets[name + self.cudart_variant(name, target, names)] = target
        return targets

    def cudart_variant(self, name: str, target: Function | None, names: set[str]) -> str:
        """The suffix of its variant for per-thread default streams, or nothing."""
        base = Name.of(name).base
        for suffix in VARIANTS:
            if any(known + suffix in names for known in (name, base, f"{base}_v2")):
                return suffix
        if name in self.declared or not target or not self.gives_status(target):
            return ""
        return "_ptsz" if any(STREAM.fullmatch(parameter) for parameter in target.parameters) else ""

    def signature(self, export: str) -> Function:
        """A function that fails by name reads no argument, so it needs none where no header declares it."""
        target = self.targets[export]
        if not self.has_own_signatures and export in self.declared:
            return self.declared[export]
        if not target:
            return Function(export, self.status, (), (), "")
        parameters = tuple(parameter.replace("OptionalStream", "CUstream") for parameter in target.parameters)
        returns = self.status if self.gives_status(target) else target.returns
        return replace(target, name=export, returns=returns, parameters=parameters)

    def entry(self, export: str) -> str:
        """The first argument of enter()."""
        name = Name.of(export)
        per_thread = "true" if name.variant else "false"
        if self.is_cudart:
            return f'{{"{name.base.lstrip("_")}", Needs::{cudart_functions.needs(name.base)}, {per_thread}}}'
        return f'{{"{name.base}", not_simulated_status, {self.since.get(export, 0)}, {per_thread}}}'

    def call(self, function: Function, target: Function, conversions: Conversions) -> str:
        """The statements that call the target and return its result."""
        statements, arguments = convert(function, target, conversions)
        if self.is_cudart and Name.of(function.name).variant:
            arguments = [
                f"resolved({argument})" if STREAM.fullmatch(parameter) else argument
                for parameter, argument in zip(function.parameters, arguments)
            ]
        call = f"{'own' if target.name in self.own else ''}::{target.name}({', '.join(arguments)})"
        if target.returns == "void" and function.returns == self.status:
            return f"{statements}{call}; return {self.status}{{}};"
        return f"{statements}return {call};"

    def body(self, function: Function) -> str:
        name, target = Name.of(function.name), self.targets[function.name]
        has_status = function.returns == self.status
        if not target:
            entry = self.entry(function.name)
            refusal = f'own::refuse("{name.base.lstrip("_")}")' if self.is_cudart else f"cushim::sim::refuse({entry})"
            if has_status:
                return f"return static_cast<{self.status}>({refusal});"
            nothing = {"void": "", "const char*": '"not simulated"'}.get(function.returns.replace(" *", "*"), "{}")
            return f"{refusal}; return {nothing};"
        call = self.call(function, target, self.folder.conversions)
        if not has_status or self.stand_in.folder == "refusing" or name.base in cudart_functions.UNGUARDED:
            return call
        enter = "own::enter" if self.is_cudart else "cushim::sim::enter"
        return f"return static_cast<{self.status}>({enter}({self.entry(function.name)}, [&] {{ {call} }}));"

    def entry_points(self) -> list[str]:
        functions = (self.signature(export) for export in self.targets)
        return [f"CUSHIM_SIM_EXPORT {function.head()} {{ {self.body(function)} }}" for function in functions]

    def driver_table(self) -> str:
        ordered = sorted(self.since, key=lambda export: (self.since[export], export))
        rows = "\n".join(f"    {{{self.entry(name)}, reinterpret_cast<void (*)()>(&::{name})}}," for name in ordered)
        return f"""std::span<const cushim::sim::Export> cushim::sim::driver_exports() {{
  static const Export exports[] = {{
{rows}
  }};
  return exports;
}}"""

    def own_statuses(self) -> stand_ins.OwnStatuses:
        if self.library.name in stand_ins.WITHOUT_HEADER:
            return stand_ins.WITHOUT_HEADER[self.library.name]
        names = self.library.api.statuses
        return stand_ins.OwnStatuses(names.missing, out_of_memory=names.out_of_memory[0], internal_error=names.internal)

    def source(self) -> str:
        api, folder = self.library.api, self.stand_in.folder
        includes = [] if self.has_own_signatures else [f"<{header}>" for header in api.headers]
        includes.append(f'"{self.folder.include}"')
        names = self.own_statuses()
        numbers = {"": 0, **status_numbers.NUMBERS, **self.header.statuses}
        statuses = self.header.statuses or {"not simulated": numbers[names.not_simulated]}
        mark = f"{'refusing' if folder == 'refusing' else 'simulated'} {self.library.name}"
        newline = "\n"
        return f"""// Generated by stand_in_exports.py. Do not edit.
// NOLINTBEGIN
{newline.join(f"#include {name}" for name in includes)}
#include "entry/exports.hpp"

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif

CUSHIM_SIM_EXPORT CUSHIM_SIM_MARK_SECTION const char {MARK}[] = "cushim's {mark}";

const int cushim::sim::release = {self.stand_in.release};
const cushim::sim::Statuses cushim::sim::statuses = {{
    {numbers[names.invalid_value]}, {numbers[names.out_of_memory]}, {numbers[names.internal_error]}}};
[[maybe_unused]] constexpr int not_simulated_status = {numbers[names.not_simulated]};

std::span<const cushim::sim::StatusName> cushim::sim::status_names() {{
  static constexpr StatusName names[] = {{
{newline.join(f'    {{{value}, "{name}"}},' for name, value in statuses.items())}
  }};
  return names;
}}

namespace cushim::sim::{folder} {{
{newline.join(f"{function.head()};" for function in self.own.values())}
}}

namespace own = cushim::sim::{folder};
{"using namespace own;" if self.has_own_signatures else ""}

{newline.join(self.forwarding_definitions)}

{newline.join(self.entry_points())}

{self.driver_table() if self.since else ""}

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif
// NOLINTEND
"""


def export_list(stand_in: StandIn, names: list[str], for_windows: bool) -> str:
    if for_windows:
        return "\n".join(["EXPORTS", f"{MARK} DATA", *names, ""])
    # The toolkit's libraries version their symbols by their soname. The driver's do not.
    library = stand_in.library
    node = "" if library.comes_with_driver else f"lib{library.stem}.so.{stand_in.major}"
    return "\n".join([f"{node} {{", "global:", *(f"  {name};" for name in (MARK, *names)), "local: *;", "};", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan", type=Path)
    parser.add_argument("stand_in", help="as configure.py names it")
    parser.add_argument("--outputs", type=Path, nargs=2, required=True, metavar=("SOURCE", "EXPORT_LIST"))
    parser.add_argument("--depfile", type=Path, required=True)
    parser.add_argument("--sources", type=Path, nargs="+", required=True)
    options = parser.parse_args()

    plan = Plan.read(options.plan)
    stand_in = stand_ins.of_build(plan)[options.stand_in]
    code = "\n".join(path.read_text(encoding="utf-8") for path in options.sources)
    exports = Exports(stand_in, plan, code)
    hooks = sorted(set(re.findall(r"^\w[\w *]*[ *](cushimSim\w+|InitializeInjectionNvtx\w+)\(", code, re.MULTILINE)))
    source, listing = options.outputs
    write_if_changed(source, exports.source())
    write_if_changed(listing, export_list(stand_in, [*exports.targets, *hooks], listing.suffix == ".def"))
    scan.write_depfile(options.depfile, source, (options.plan.as_posix(), *exports.header.files))


if __name__ == "__main__":
    main()
