"""Lints every tracked C++ file: through a build's unity files, and on its own where it is in none."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def tidy(source: Path, flags: list[str], folder: Path) -> bool:
    command = ["clang-tidy-19", "--quiet", f"--config-file={Path('.clang-tidy').resolve()}", str(source), "--", *flags]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if run.returncode:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def has_no_comma_operator(source: Path, flags: list[str], folder: Path) -> bool:
    """clang's own -Wcomma lets it pass in a `for`, and after a void call."""
    ours = 'isExpansionInFileMatching("/(include/cushim|src|simulator|stubs|tests|examples|bench)/")'
    query = f'match binaryOperator(hasOperatorName(","), {ours}, unless(isExpansionInSystemHeader()))'
    commands = ["-c", "set traversal IgnoreUnlessSpelledInSource", "-c", query]
    command = ["clang-query-19", *commands, str(source), "--", "-w", *flags]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    places = re.findall(r'^(.*): note: "root" binds here', output, re.MULTILINE)
    for place in dict.fromkeys(places):
        print(f"{place}: error: comma operator; write one effect to a statement", flush=True)
    return not places


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    tracked = subprocess.check_output(["git", "ls-files", "*.cpp", "*.c"], text=True).split()
    left = {Path(name).resolve() for name in tracked}
    jobs: list[tuple[Path, list[str]]] = []
    paths: list[str] = []
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        unit = (build / entry["file"]).resolve()
        included = re.findall(r"#include<(.*)>", unit.read_text(encoding="utf-8")) if "unity" in unit.name else []
        covered = left & {unit, *(Path(name).resolve() for name in included)}
        flags = [word for word in shlex.split(entry["command"]) if word.startswith(("-I", "-D", "-isystem", "-std"))]
        paths += [word for word in flags if word.startswith(("-I", "-isystem")) and word not in paths]
        if covered:
            jobs.append((unit, flags))
            left -= covered

    windows = sorted(source for source in left if "windows" in source.parts)
    (build / "windows.cpp").write_text("".join(f'#include "{source}"\n' for source in windows), encoding="utf-8")
    mingw = max(Path("/usr/lib/gcc/x86_64-w64-mingw32").glob("*-posix")) / "include/c++"
    target = ["--target=x86_64-w64-mingw32", "-DNOMINMAX", f"-isystem{mingw}", f"-isystem{mingw}/x86_64-w64-mingw32"]
    jobs.append((build / "windows.cpp", ["-std=c++20", *target, *paths]))
    jobs += [(source, paths + ["-std=c++20"] * (source.suffix != ".c")) for source in sorted(left - set(windows))]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = [pool.submit(check, *job, build) for check in (tidy, has_no_comma_operator) for job in jobs]
        return int(not all([run.result() for run in runs]))


if __name__ == "__main__":
    sys.exit(main())
