"""Writes a stand-in's entry points, and the list of exports for its linker.

Every function of NVIDIA's header is exported. One is simulated if the stand-in's sources define it, at the start of a
line, under its exported name (cublasCreate_v2, not cublasCreate) in namespace cushim::sim::<library>. The others
fail with "not supported". A per-thread-stream variant shares the definition of the function that it varies, and a
function of cuBLAS that is not defined shares that of its variant for 64-bit sizes.
"""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from codegen import catalogue, scan, stand_ins
from codegen.declarations import Function
from codegen.plan import Plan, write_if_changed
from codegen.stand_ins import Name

# The simulated driver reports CUDA 13.2, so programs call these, even if it was built with the headers of 13.0.
# Each has the version that brought it, and its parameters.
NEWER_THAN_13_0 = {
    "cuGraphGetId": (13010, "CUgraph graph, unsigned* id"),
    "cuGraphExecGetId": (13010, "CUgraphExec executable, unsigned* id"),
    "cuGraphNodeGetContainingGraph": (13010, "CUgraphNode node, CUgraph* graph"),
    "cuGraphNodeGetLocalId": (13010, "CUgraphNode node, unsigned* id"),
    "cuGraphNodeGetToolsId": (13010, "CUgraphNode node, unsigned long long* id"),
    "cuGraphNodeGetParams": (13020, "CUgraphNode node, CUgraphNodeParams* parameters"),
    "cuFuncGetParamCount": (13020, "CUfunction function, size_t* count"),
    "cuKernelGetParamCount": (13020, "CUkernel kernel, size_t* count"),
    **{
        f"cuMemcpy{name}{variant}": (13020, f"{parameters}, CUstream stream")
        for name, parameters in (
            ("WithAttributesAsync", "CUdeviceptr to, CUdeviceptr from, size_t size, CUmemcpyAttributes* attributes"),
            ("3DWithAttributesAsync", "CUDA_MEMCPY3D_BATCH_OP* copy, unsigned long long flags"),
        )
        for variant in ("", "_ptsz")
    },
}


def newer_functions(declared: set[str]) -> list[Function]:
    """Those of NEWER_THAN_13_0 that the header lacks. An older header lacks their types too."""
    if "cuMemcpyBatchAsync_v2" not in declared:
        return []
    return [
        Function(name, "CUresult", tuple(parameters.split(", ")), tuple(re.findall(r"(\w+)(?:,|$)", parameters)), "")
        for name, (_, parameters) in NEWER_THAN_13_0.items()
        if name not in declared
    ]


def first_versions(header: scan.Header, exports: list[str]) -> dict[str, int]:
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
        found[export] = max(remaining, default=NEWER_THAN_13_0.get(export, (0,))[0])
        remaining.discard(found[export])
    return found


def definition_of(function: Function, exports: dict[str, Function], defined: set[str]) -> Function | None:
    name = function.name[: len(function.name) - len(Name.of(function.name).variant)]
    if name in defined:
        return replace(function, name=name)
    return exports.get(f"{name}_64") if f"{name}_64" in defined else None


def entry_point(library: str, function: Function, entry: str, target: Function | None) -> str:
    status = catalogue.BY_NAME[library].api.statuses.type
    head = f"CUSHIM_SIM_EXPORT {stand_ins.declaration(function)}"
    if not target:
        refusal = f"cushim::sim::refuse({entry})"
        if function.returns == status:
            return f"{head} {{ return {refusal}; }}"
        nothing = {"void": "", "const char*": '"not supported"'}.get(function.returns.replace(" *", "*"), "{}")
        return f"{head} {{ {refusal}; return {nothing}; }}"
    declaration = f"namespace cushim::sim::{library} {{ {stand_ins.declaration(target)}; }}"
    call = f"cushim::sim::{library}::{target.name}({', '.join(function.arguments)})"
    if function.returns == status:
        body = f"return cushim::sim::enter({entry}, [&] {{ return {call}; }});"
    elif function.returns == "void":
        body = f"cushim::sim::enter({entry}, [&] {{ {call}; return 0; }});"
    else:
        run = f"cushim::sim::enter({entry}, [&] {{ cushim_result = {call}; return 0; }});"
        body = f"{function.returns} cushim_result{{}}; {run} return cushim_result;"
    return f"{declaration}\n{head} {{ {body} }}"


def source(library: str, header: scan.Header, functions: list[Function], defined: set[str]) -> str:
    api = catalogue.BY_NAME[library].api
    statuses = api.statuses
    includes = "\n".join(f"#include <{name}>" for name in api.headers)
    since = first_versions(header, [function.name for function in functions]) if library == "driver" else {}
    entries = {}
    for function in functions:
        name = Name.of(function.name)
        fields = f"{statuses.missing}, {since.get(function.name, 0)}, {'true' if name.variant else 'false'}"
        entries[function.name] = f'{{"{name.base}", {fields}}}'
    exports = {function.name: function for function in functions}
    points = "\n".join(
        entry_point(library, function, entries[name], definition_of(function, exports, defined))
        for name, function in exports.items()
    )
    text = f"""// Generated by generate.py from {api.headers[0]}. Do not edit.
// NOLINTBEGIN
{includes}

#include "entry/exports.hpp"

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif

{stand_ins.mark(f"simulated {library}")}

{stand_ins.status_names(header.statuses)}

namespace cushim::sim {{

inline {statuses.type} enter(const Entry& entry, detail::FunctionRef<int()> body) noexcept {{
  const std::function<Outcome()> guarded = [&body] {{
    return catch_failures(body, {statuses.out_of_memory[0]}, {statuses.internal});
  }};
  return static_cast<{statuses.type}>(services().call(entry, &guarded));
}}

inline {statuses.type} refuse(const Entry& entry) noexcept {{
  return static_cast<{statuses.type}>(services().call(entry, nullptr));
}}

}}  // namespace cushim::sim

{points}
"""
    if library == "driver":
        ordered = sorted(entries, key=since.__getitem__)
        rows = "\n".join(f"    {{{entries[name]}, reinterpret_cast<void (*)()>(&::{name})}}," for name in ordered)
        text += f"""
std::span<const cushim::sim::Export> cushim::sim::driver_exports() {{
  static const Export exports[] = {{
{rows}
  }};
  return exports;
}}
"""
    return text + "\n#ifdef __GNUC__\n#pragma GCC diagnostic pop\n#endif\n// NOLINTEND\n"


def refusing_source(library: catalogue.Library, header: scan.Header) -> str:
    """A stand-in that refuses every call by name. It reads no argument, so it needs none of NVIDIA's types."""
    statuses = library.api.statuses

    def refusal(function: Function) -> str:
        if library.api.error_texts.get(function.name) == "returned":
            return f"const char* {function.name}(int status) {{ return cushim::api::error_text<names>(status); }}"
        if function.returns == statuses.type:
            return f'int {function.name}() {{ return refuse("{function.name}"); }}'
        nothing = '"not simulated"' if "char" in function.returns else "nullptr"
        return f'const char* {function.name}() {{ refuse("{function.name}"); return {nothing}; }}'

    points = "\n".join(f"CUSHIM_SIM_EXPORT {refusal(function)}" for function in header.functions)
    return f"""// Generated by generate.py from {library.api.headers[0]}. Do not edit.
// NOLINTBEGIN
#include "tables/status_names.hpp"
#include "entry/exports.hpp"

{stand_ins.mark(f"refusing {library.name}")}

[[maybe_unused]] static constexpr cushim::api::StatusName names[] = {{
{stand_ins.status_rows(header.statuses)}
}};

static int refuse(const char* name) {{
  return cushim::sim::services().call({{name, {header.statuses[statuses.missing]}}}, nullptr);
}}

{points}
// NOLINTEND
"""


def main() -> None:
    options = stand_ins.parse_arguments(__doc__)
    plan, library = Plan.read(options.plan), catalogue.BY_NAME[options.stand_in]
    header, functions = stand_ins.read(library, plan)
    functions += newer_functions({function.name for function in functions})
    code = "\n".join(path.read_text(encoding="utf-8") for path in options.sources)
    defined = set(re.findall(r"^\w[\w *]*[ *](cu\w+)\(", code, re.MULTILINE))
    hooks = sorted(name for name in defined if name.startswith("cushimSim"))

    # The toolkit's libraries version their symbols by their soname. The driver's do not.
    node = "" if library.comes_with_driver else f"lib{library.stem}.so.{plan.sonames[library.name]}"
    exports = [function.name for function in functions] + hooks
    text = source(library.name, header, functions, defined) if options.sources else refusing_source(library, header)
    write_if_changed(options.outputs[0], text)
    stand_ins.write_export_list(options.outputs[1], node, exports)
    scan.write_depfile(options.depfile, options.outputs[0], header.files)


if __name__ == "__main__":
    main()
