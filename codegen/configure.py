"""The part of configuring that Meson and CMake share.

It decides which libraries are supported, writes plan.json and the headers that depend on that, and prints NAME=VALUE
lines for the build. A list's items are separated by "|".
"""

from __future__ import annotations

import argparse
import functools
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from codegen import catalogue, fetch_headers, find_headers, scan, stand_ins
from codegen.declarations import Unreadable
from codegen.library import Library
from codegen.plan import Plan, write_if_changed

BANNER = "Generated from codegen/catalogue.py. Do not edit."
FETCH_COMMAND = f"python3 {Path(fetch_headers.__file__).resolve().as_posix()}"


def header_folders(options: argparse.Namespace) -> list[str]:
    named = [find_headers.typed_folder(text) for text in options.include_dir if text.strip()]
    for folder in named:
        if not Path(folder).is_dir():
            sys.exit(f"{folder} was named as a folder of NVIDIA's headers, and there is no such folder.")
    found = named or find_headers.find(options.toolkit)
    if named or not options.fetch or find_headers.first_holding("cuda.h", [Path(folder) for folder in found]):
        return found
    # Among the generated headers, so that it is installed with them.
    fetched = options.output.resolve() / "include/cushim/nvidia"
    if not fetched.exists():
        fetch_headers.fetch_or_exit(fetched, max(fetch_headers.WHEELS), options.windows)
    return [fetched.as_posix()]


@functools.lru_cache(maxsize=None)
def read_macros(name: str, preprocessor: tuple[str, ...]) -> dict[str, str]:
    """What the version macros expand to after a library's headers: its own, and those of the libraries it needs."""
    library = catalogue.BY_NAME[name]
    macros = [catalogue.BY_NAME[other].api.version for other in (name, *library.needs)]
    macros += filter(None, [library.major_macro])
    lines = [*scan.includes(library.api), *(f"cushim_value = {macro};" for macro in macros)]
    return dict(zip(macros, scan.expansions(scan.preprocess(preprocessor, lines))))


def read_macro(library: Library, macro: str, preprocessor: list[str]) -> int:
    return scan.evaluate(read_macros(library.name, tuple(preprocessor))[macro])


def check_same_toolkit(library: Library, preprocessor: list[str]) -> None:
    """A header from a second toolkit, in a system folder, includes the cuBLAS beside it, and that clashes with ours."""
    for needed in (catalogue.BY_NAME[name] for name in library.needs):
        try:
            included = read_macro(library, needed.api.version, preprocessor)
            own = read_macro(needed, needed.api.version, preprocessor)
        except Unreadable:
            continue  # it does not include that header
        if included != own:
            raise Unreadable(f"it comes with {needed.title} {included}, and this build's headers have {own}")


def is_disabled(library: Library, features: dict[str, str]) -> bool:
    return "disabled" in (features.get(library.option), features["cuda"])


def find_versions(features: dict[str, str], preprocessor: list[str], cure: str) -> dict[str, int]:
    def version_of(library: Library) -> int | None:
        feature = features.get(library.option, "auto")
        if is_disabled(library, features):
            return None
        try:
            version = read_macro(library, library.api.version, preprocessor)
            check_same_toolkit(library, preprocessor)
            return version
        except Unreadable as error:
            if feature == "auto":
                return None
            header = library.api.headers[0]
            cures = f"{cure}, fetch it with `{FETCH_COMMAND}`, or disable {library.option}"
            sys.exit(f"NVIDIA's {header} is missing or does not compile. {cures}.\n{error}")

    with ThreadPoolExecutor() as pool:
        versions = zip(catalogue.BY_NAME, pool.map(version_of, catalogue.LIBRARIES))
    return {name: version for name, version in versions if version is not None}


def soname_of(library: Library, versions: dict[str, int], preprocessor: list[str]) -> int:
    if library.major_macro and library.name in versions:
        return read_macro(library, library.major_macro, preprocessor)
    cuda = versions.get("driver", 0) // 1000
    return next((build for build in library.builds if build.cuda == cuda), library.builds[0]).soname


def config_header(version: str, plan: Plan) -> str:
    lines = [f"/* {BANNER} */", "/** @file", " * What this build of cushim has, for C and C++. */", "#pragma once", ""]
    for part, number in zip(("major", "minor", "patch"), version.split(".")):
        lines.append(f"/** The {part} part of cushim's version. */")
        lines.append(f"#define CUSHIM_VERSION_{part.upper()} {number}")
    for name in catalogue.BY_NAME:
        lines.append(f"/** 1 if the build had NVIDIA's header for cushim/api/{name}.hpp, and 0 if not. */")
        lines.append(f"#define CUSHIM_HAVE_{name.upper()} {int(name in plan.versions)}")
    return "\n".join(lines) + "\n"


def api_header(library: Library) -> str:
    api = library.api
    headers = ", ".join(api.headers + api.optional_headers)
    summary = f"cushim::api::{library.name}() has every function of {headers}."
    lines = [f"// {BANNER}", "/// @file", *(f"/// {text}" for text in (summary, api.remark) if text)]
    lines += ["#pragma once", ""]
    lines += scan.includes(api) if api.version == "CUDA_VERSION" else [f"#include <{name}>" for name in api.headers]
    return "\n".join([*lines, "", '#include "cushim/check.hpp"', f'#include "cushim_{library.name}_table.h"', ""])


def version_notice(library: Library, version: int) -> str:
    """The linker would only say "undefined reference", so this stands in front of NVIDIA's header and says why."""
    header = library.api.headers[0]
    return f"""/* {BANNER} */
#pragma GCC system_header
#include_next <{header}>
#if {library.api.version} != {version} && !defined(CUSHIM_PRIVATE_{library.name.upper()}_NOTICE)
#define CUSHIM_PRIVATE_{library.name.upper()}_NOTICE
#pragma message("cushim's drop-in was built with {header} of version {version}, and this is another. If the link \
fails on a function that only this one has, rebuild cushim with these headers.")
#endif
"""


def write_headers(folder: Path, version: str, plan: Plan, include_dirs: list[str]) -> None:
    texts = {folder / "config.h": config_header(version, plan)}
    for library in plan.libraries():
        texts[folder / "api" / f"{library.name}.hpp"] = api_header(library)
        if library.name == "driver" or library.api.version != "CUDA_VERSION":
            texts[folder / "dropin" / library.api.headers[0]] = version_notice(library, plan.versions[library.name])
    if (folder / "nvidia").resolve().as_posix() not in include_dirs:
        shutil.rmtree(folder / "nvidia", ignore_errors=True)
    for stale in {*folder.glob("api/*"), *folder.glob("dropin/*")} - set(texts):
        stale.unlink()
    for path, text in texts.items():
        write_if_changed(path, text)


def notice(plan: Plan) -> str:
    if "driver" in plan.versions or "driver" in plan.disabled:
        return ""
    return (
        "cushim found no NVIDIA headers, so it builds cushim.hpp alone. "
        f"For the tables, the drop-in and the simulated GPU, run `{FETCH_COMMAND}` and configure again."
    )


def print_results(plan: Plan, include_dirs: list[str]) -> None:
    simulated = stand_ins.of_build(plan)
    cuda = plan.versions.get("driver", 0) // 1000
    results = {
        "include_dirs": "|".join(include_dirs),
        "notice": notice(plan),
        "known": "|".join(catalogue.BY_NAME),
        "supported": "|".join(plan.versions),
        "stand_ins": "|".join(simulated),
        "cudart_major": str(cuda) if f"cudart_{cuda}" in simulated else "",
    }
    for library in catalogue.LIBRARIES:
        results.update({f"{library.name}.title": library.title, f"{library.name}.stem": library.stem})
    for stand_in in simulated.values():
        results.update({f"{stand_in.name}.{name}": value for name, value in stand_in.facts().items()})
    print(*(f"{name}={value}" for name, value in results.items()), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--version", required=True)
    parser.add_argument("--feature", action="append", default=[], metavar="OPTION=auto|enabled|disabled")
    parser.add_argument("--include-dir", action="append", default=[])
    parser.add_argument("--toolkit", default="")
    parser.add_argument("--fetch", action="store_true", help="download the headers if none are installed")
    parser.add_argument("--windows", action="store_true", help="the build is for Windows")
    parser.add_argument("--cure", required=True, help="how this build is told where the headers are")
    parser.add_argument("--system-include", default="-isystem")
    parser.add_argument("--preprocessor", nargs=argparse.REMAINDER, required=True)
    options = parser.parse_args()

    features = dict(feature.split("=") for feature in options.feature)
    include_dirs = [] if features["cuda"] == "disabled" else header_folders(options)
    preprocessor = options.preprocessor + [options.system_include + folder for folder in include_dirs]
    versions = find_versions(features, preprocessor, options.cure)
    sonames = {library.name: soname_of(library, versions, preprocessor) for library in catalogue.LIBRARIES}
    disabled = [library.name for library in catalogue.LIBRARIES if is_disabled(library, features)]
    plan = Plan(preprocessor, versions, sonames, disabled)
    plan.write(options.output / "plan.json")
    write_headers(options.output / "include/cushim", options.version, plan, include_dirs)
    print_results(plan, include_dirs)


if __name__ == "__main__":
    main()
