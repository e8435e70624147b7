"""Writes the entry points of cudart's stand-in for one major of CUDA, and the list of exports for its linker.

The headers of either major will do. They give the names, and functions.py says where the other major differs. Each
entry point takes the parameters of its target, which are those of cudart's function as far as a caller can tell.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from codegen import catalogue, declarations, scan, stand_ins
from codegen import cudart_functions as functions
from codegen.declarations import Function, Unreadable
from codegen.plan import Plan, write_if_changed

STATUS = "cudaError_t"
FOR_ONE_MAJOR = re.compile(r"_1\d$")  # as cudaGetDeviceProperties_12, which only functions.py gives a name
STREAM = re.compile(r"(?:cudaStream_t|CUstream) \w+")


@dataclass(frozen=True)
class RuntimeHeader:
    version: int
    parameter_counts: dict[str, int]  # of each export, the per-thread variants too
    statuses: dict[str, int]
    files: tuple[str, ...]


def read_header(plan: Plan) -> RuntimeHeader:
    counts = {}
    for switch in ("#undef", "#define"):
        lines = [f"{switch} CUDA_API_PER_THREAD_DEFAULT_STREAM", f"#include <{catalogue.CUDART_HEADER}>"]
        text = scan.preprocess(plan.preprocessor, [*lines, "int cushim_value = CUDART_VERSION;"])
        code = declarations.bare_code(text)
        for name, parameters in re.findall(r"extern [\w *]+?[ *](cuda\w+) ?\((.*?)\) ?;", code):
            counts[name] = 0 if parameters.strip() == "void" else parameters.count(",") + 1
    files = tuple(path for path in declarations.split_by_file(text) if Path(path).is_file())
    return RuntimeHeader(scan.value_of(text), counts, declarations.enumeration(code, STATUS), files)


class Exports:
    def __init__(self, major: int, header: RuntimeHeader, driver: list[Function], own: dict[str, Function]) -> None:
        self.major = major
        self.header = header
        self.own = own
        self.known = {**{function.name: function for function in driver}, **own}
        self.targets = {**functions.TARGETS, **functions.TARGETS_OF_MAJOR[major]}

    def names(self) -> list[str]:
        """Without the per-thread variants."""
        of_any_major = {name for targets in functions.TARGETS_OF_MAJOR.values() for name in targets}
        declared = {name for name in self.header.parameter_counts if not stand_ins.Name.of(name).variant}
        defined = {name for name in self.own if not FOR_ONE_MAJOR.search(name)}
        forwarded = {name for name, target in functions.TARGETS.items() if target in self.known}
        common = (declared | defined | forwarded) - of_any_major
        return sorted({*common, *functions.TARGETS_OF_MAJOR[self.major], *functions.FURTHER_EXPORTS})

    def target(self, name: str) -> Function | None:
        target = self.known.get(self.targets.get(name, name))
        declared = self.header.parameter_counts.get(name) if self.header.version // 1000 == self.major else None
        if target and declared is not None and declared != len(target.parameters):
            raise Unreadable(f"{name} has {declared} parameters, and {target.name} has {len(target.parameters)}")
        return target

    def variant(self, name: str, target: Function | None) -> str:
        """The suffix of its variant for per-thread default streams, or nothing."""
        base = stand_ins.Name.of(name).base
        for suffix in ("_ptsz", "_ptds"):
            if any(f"{known}{suffix}" in self.header.parameter_counts for known in (name, base, f"{base}_v2")):
                return suffix
        is_declared = name in self.header.parameter_counts
        if is_declared or not target or target.returns not in (STATUS, "CUresult"):
            return ""
        return "_ptsz" if any(STREAM.fullmatch(parameter) for parameter in target.parameters) else ""

    def entry_points(self) -> dict[str, str]:
        points = {}
        for name in self.names():
            target = self.target(name)
            for suffix in {"", self.variant(name, target)}:
                points[name + suffix] = self.entry_point(name + suffix, target)
        return dict(sorted(points.items()))

    def entry_point(self, export: str, target: Function | None) -> str:
        name = stand_ins.Name.of(export)
        spoken = name.base.lstrip("_")
        if not target:
            return f'CUSHIM_SIM_EXPORT {STATUS} {export}() {{ return cudart::refuse("{spoken}"); }}'
        is_own = target.name in self.own
        arguments = [
            f"cudart::resolved({argument})" if name.variant and STREAM.fullmatch(parameter) else argument
            for parameter, argument in zip(target.parameters, target.arguments)
        ]
        call = f"{'cudart' if is_own else ''}::{target.name}({', '.join(arguments)})"
        returns = target.returns if is_own else STATUS
        if returns == STATUS and name.base not in functions.UNGUARDED:
            entry = f'{{"{spoken}", cudart::Needs::{needs(name.base)}, {"true" if name.variant else "false"}}}'
            call = f"cudart::enter({entry}, [&] {{ return {call}; }})"
        return f"CUSHIM_SIM_EXPORT {returns} {export}({', '.join(target.parameters)}) {{ return {call}; }}"


def needs(name: str) -> str:
    if name in functions.NEED_NOTHING:
        return "nothing"
    return "driver" if name in functions.NEED_NO_CONTEXT else "context"


def source(exports: Exports, points: dict[str, str]) -> str:
    header = exports.header
    release = header.version if header.version // 1000 == exports.major else functions.RELEASES[exports.major]
    own = "\n".join(f"{stand_ins.declaration(own)};" for own in exports.own.values())
    entry_points = "\n".join(points.values())
    return f"""// Generated by generate.py from {catalogue.CUDART_HEADER}. Do not edit.
// NOLINTBEGIN
#include "entry/exports.hpp"
#include "cudart/entry.hpp"

#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif

{stand_ins.mark("simulated cudart")}

{stand_ins.status_names(header.statuses)}

namespace cushim::sim::cudart {{

const int release = {release};

{own}

}}  // namespace cushim::sim::cudart

namespace cudart = cushim::sim::cudart;

{entry_points}
// NOLINTEND
"""


def main() -> None:
    options = stand_ins.parse_arguments(__doc__)
    major = int(options.stand_in.split("_")[1])
    plan = Plan.read(options.plan)
    header = read_header(plan)
    _, driver = stand_ins.read(catalogue.BY_NAME["driver"], plan)
    exports = Exports(major, header, driver, stand_ins.definitions(plan, options.sources, "cuda"))
    points = exports.entry_points()
    write_if_changed(options.outputs[0], source(exports, points))
    stand_ins.write_export_list(options.outputs[1], f"libcudart.so.{major}", list(points))
    scan.write_depfile(options.depfile, options.outputs[0], header.files)


if __name__ == "__main__":
    main()
