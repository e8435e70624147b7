#!/usr/bin/env python3
"""Runs each case of a doctest program in a process and a folder of its own, and reports in TAP.

usage: run_cases.py PROGRAM [PART OF A NAME]

A case fails if it prints anything that it has not announced, since cushim must be silent.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

SKIPPED = 77
WRAPPER = shlex.split(os.environ.get("CUSHIM_RUN_WITH", ""))


def run(program, *arguments):
    with tempfile.TemporaryDirectory(prefix="cushim-") as folder:
        environment = {**os.environ, "CUSHIM_CACHE_DIR": os.path.join(folder, "cache")}
        environment["CUSHIM_SIM_ERROR_EXITCODE"] = "0"  # a case is judged by what it prints
        if WRAPPER and not program.endswith(".exe"):
            environment["CUSHIM_TEST_WRAPPER"] = " ".join([shutil.which(WRAPPER[0]), *WRAPPER[1:]])
        # A file, not a pipe, which Wine's server would hold open.
        with tempfile.TemporaryFile() as output:
            command = [*WRAPPER, program, *arguments]
            try:
                status = subprocess.call(
                    command, cwd=folder, env=environment, stdout=output, stderr=output, timeout=600
                )
            except subprocess.TimeoutExpired:
                status = "a timeout"
            output.seek(0)
            return status, output.read().decode(errors="replace").splitlines()


def judge(program, number, name):
    status, lines = run(program, "--minimal", "--order-by=file", f"--first={number}", f"--last={number}")
    if status == SKIPPED:
        return True, f"{name} # SKIP {lines[-1]}", []
    expected = [line[len("#expect ") :] for line in lines if line.startswith("#expect ")]
    printed = [line for line in lines if not line.startswith("#")]
    faults = [f"it ended with {status}"] if status else []
    faults += [f"it did not print {text!r}" for text in expected if not any(text in line for line in printed)]
    if "#may print" not in lines and any(all(text not in line for text in expected) for line in printed):
        faults.append("it printed what it had not announced")
    return not faults, name, faults + printed if faults else []


def main():
    program = os.path.abspath(sys.argv[1])
    status, listing = run(program, "--list-test-cases", "--order-by=file")
    rules = [i for i, line in enumerate(listing) if line.startswith("=====")]
    if status or len(rules) != 2:
        sys.exit("\n".join(["cannot list the cases:", *listing]))
    wanted = "".join(sys.argv[2:])
    cases = [(i, name) for i, name in enumerate(listing[rules[0] + 1 : rules[1]], 1) if wanted in name]
    if not cases:
        sys.exit("there is no such case")
    print(f"1..{len(cases)}")
    all_passed = True
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        for number, (passed, title, notes) in enumerate(pool.map(lambda case: judge(program, *case), cases), 1):
            print(
                f"{'ok' if passed else 'not ok'} {number} {title}",
                *(f"# {note}" for note in notes),
                sep="\n",
                flush=True,
            )
            all_passed &= passed
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
