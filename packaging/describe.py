"""Writes the files by which pkg-config and CMake find an installed cushim. Both builds run it."""

from __future__ import annotations

import argparse
import posixpath
import re
from pathlib import Path
from typing import Sequence

HERE = Path(__file__).resolve().parent


class Installation:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.is_windows = options.system.lower() == "windows"
        self.is_macos = options.system.lower() == "darwin"
        self.is_msvc = options.cxx_runtime == "msvc"
        self.postfix = options.postfix

    def path(self, folder: str, start: str) -> str:
        """One folder of the installation as seen from another, so that the prefix can be moved."""
        return posixpath.relpath(*(posixpath.join("/", self.options.prefix, name) for name in (folder, start)))

    def nvidia_folders(self, includedir: str) -> list[str]:
        """Headers that the build has fetched are installed with the generated ones."""
        generated = self.options.generated_include.resolve().as_posix()
        return [folder.replace(f"{generated}/", f"{includedir}/", 1) for folder in self.options.nvidia_include_dir]

    def runtime_libraries(self) -> list[str]:
        """A C program needs to be told the C++ runtime, with a shared cushim too, since the drop-in is always static.

        Each is an -l, since nvcc refuses -pthread.
        """
        if self.is_msvc:
            return []
        names = [self.options.cxx_runtime, "m", "pthread"]
        return [f"-l{name}" for name in names + ([] if self.is_windows or self.is_macos else ["dl"])]

    def package(self, name: str, description: str, fields: Sequence[str], own_variables: Sequence[str] = ()) -> str:
        options = self.options
        variables = [
            f"prefix=${{pcfiledir}}/{self.path('.', posixpath.join(options.libdir, 'pkgconfig'))}",
            f"includedir=${{prefix}}/{self.path(options.includedir, '.')}",
            f"libdir=${{prefix}}/{self.path(options.libdir, '.')}",
        ]
        about = [f"Name: {name}", f"Description: {description}", f"Version: {options.version}"]
        return "\n".join([*variables, *own_variables, "", *about, *fields, ""])

    def cudart_package(self, cflags: list[str]) -> str:
        """--define-variable=major=12 chooses the other major."""
        if self.is_windows:
            libs = "-lcudart64_${major}"
        elif self.is_macos:
            libs = "-lcudart.${major} -Wl,-rpath,${stubdir}"
        else:
            libs = "-l:libcudart.so.${major} -Xlinker -rpath=${stubdir}"
        lines = [f"Libs: -L${{stubdir}} {libs}", f"Cflags: {' '.join(cflags)}"]
        variables = ["stubdir=${libdir}/cushim/stubs" + self.postfix, f"major={self.options.cudart}"]
        return self.package(
            "cushim-cudart", "cudart on cushim's simulated GPU, for nvcc -cudart none", lines, variables
        )

    def packages(self) -> dict[str, str]:
        options = self.options
        # The builder's folders are only a first guess. nvcc wants a space after -isystem.
        folders = [folder.replace(" ", "\\ ") for folder in self.nvidia_folders("${includedir}")]
        usual = ["/usr/local/cuda/include"] if options.dropin and not self.is_windows and not self.is_macos else []
        system_include = "-I" if self.is_msvc else "-isystem "
        cflags = ["-I${includedir}", *(["-DCUSHIM_SHARED"] if options.shared else [])]
        cflags += [system_include + folder for folder in dict.fromkeys(folders + usual)]
        libs = " ".join(["-L${libdir}", "-lcushim" + self.postfix, *self.runtime_libraries()])
        about = "Uses CUDA where it exists, and says why not elsewhere"
        packages = {"cushim": self.package("cushim", about, [f"Libs: {libs}", f"Cflags: {' '.join(cflags)}"])}
        if options.dropin:
            flags = [] if self.is_msvc else ["-I${includedir}/cushim/dropin"]
            flags += ["-DNVML_STATIC_IMPORT"] if self.is_windows else []
            lines = [
                "Requires: cushim",
                "Libs: -L${libdir} -lcushim-dropin" + self.postfix,
                f"Cflags: {' '.join(flags)}",
            ]
            about = "NVIDIA's C functions, each library loaded at its first call"
            packages["cushim-dropin"] = self.package("cushim-dropin", about, lines)
        if "cudart" in options.dropin:
            # A .cu file gets the second even where its own -I for NVIDIA's headers hides the first.
            folder = "${includedir}/cushim/dropin_cudart"
            flags = [] if self.is_msvc else [f"-I{folder}", f"-include {folder}/cushim_cudart_version.h"]
            libs = "-L${libdir} -lcushim-dropin-cudart" + self.postfix
            lines = ["Requires: cushim-dropin", f"Libs: {libs}", f"Cflags: {' '.join(flags)}"]
            about = "The drop-in, and cudart's functions too, for nvcc -cudart none"
            packages["cushim-dropin-cudart"] = self.package("cushim-dropin-cudart", about, lines)
        if options.simulator:
            # The stand-ins are looked for under the run path, which moves with the prefix.
            run_path = "-Wl,-rpath,${libdir}" if self.is_macos else "-Xlinker -rpath=${libdir}"
            libs = f"-L${{libdir}} -lcushim-testing{self.postfix} {'' if self.is_windows else run_path}"
            lines, variables = ["Requires: cushim", f"Libs: {libs}"], ["stubdir=${libdir}/cushim/stubs" + self.postfix]
            about = "Controls cushim's simulated GPU"
            packages["cushim-testing"] = self.package("cushim-testing", about, lines, variables)
        if options.simulator and options.cudart:
            packages["cushim-cudart"] = self.cudart_package([system_include + folder for folder in folders])
        return {f"{name}.pc": text for name, text in packages.items()}

    def cmake_files(self) -> dict[str, str]:
        options = self.options
        here = posixpath.join(options.libdir, "cmake/cushim")
        include_from_here = self.path(options.includedir, here)
        values = {
            "VERSION": options.version,
            "INCLUDE_FROM_HERE": include_from_here,
            "BIN_FROM_HERE": self.path(options.bindir, here),
            "DEFINITIONS": "CUSHIM_SHARED" if options.shared else "",
            "CUDART_MAJOR": options.cudart,
            "LIBRARIES": ";".join(options.dropin),
            "RUNTIME_LIBS": ";".join(self.runtime_libraries()),
            "NVIDIA_INCLUDE_DIRS": ";".join(self.nvidia_folders("${CMAKE_CURRENT_LIST_DIR}/" + include_from_here)),
        }
        return {
            template.stem: re.sub(r"@(\w+)@", lambda name: values[name[1]], template.read_text(encoding="utf-8"))
            for template in HERE.glob("*.cmake.in")
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("version", "system"):
        parser.add_argument(f"--{name}", required=True)
    for name in ("prefix", "bindir", "includedir", "libdir"):
        parser.add_argument(f"--{name}", required=True, type=lambda path: path.replace("\\", "/"))
    parser.add_argument("--cxx-runtime", choices=("stdc++", "c++", "msvc"), required=True)
    parser.add_argument("--nvidia-include-dir", action="append", default=[])
    parser.add_argument("--generated-include", type=Path, required=True, help="is installed into includedir")
    parser.add_argument("--dropin", action="append", default=[], help="a library of the drop-in, by its name for -l")
    parser.add_argument("--postfix", default="", help="ends the names of a debug build's files on Windows")
    for name in ("shared", "simulator"):
        parser.add_argument(f"--{name}", action="store_true")
    parser.add_argument("--cudart", default="", help="the major of the build's headers, if it has cudart's")
    parser.add_argument("--output", type=Path, required=True, help="gets pkgconfig/ and cmake/, as libdir has them")
    options = parser.parse_args()

    installation = Installation(options)
    for folder, files in (("pkgconfig", installation.packages()), ("cmake/cushim", installation.cmake_files())):
        (options.output / folder).mkdir(parents=True, exist_ok=True)
        for stale in (options.output / folder).iterdir():
            stale.unlink()
        for name, text in files.items():
            (options.output / folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
