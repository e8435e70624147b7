"""Runs each section of the conformance suite, and compares what it prints with what a real GPU printed.

usage: conformance_test.py COMMAND...

With CUSHIM_RECORD_CUDART set, it writes the record anew.
"""

import difflib
import os
import re
import subprocess
import sys
from pathlib import Path

import tap

RECORD = Path(__file__).resolve().parent / "conformance" / "gpu_record.txt"
COMMAND = [os.path.abspath(word) if os.path.exists(word) and "/" in word else word for word in sys.argv[1:]]


def run(*arguments):
    if "simulate" not in COMMAND and not os.path.exists("/dev/nvidiactl"):
        raise tap.Skip("there is no GPU")
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=120)


def recorded():
    parts = re.split(r"^== (\w+)\n", RECORD.read_text(), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2]))


def comparison(section):
    def test():
        result = run(section)
        assert result.returncode == 0, f"it ended with {result.returncode}\n{result.stdout}{result.stderr}"
        lines = difflib.unified_diff(recorded()[section].splitlines(), result.stdout.splitlines(), lineterm="", n=0)
        differences = "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))
        assert not differences, f"\n{differences}\n{result.stderr}"

    return test


def test_every_section_is_recorded():
    assert sorted(run().stdout.split()) == sorted(recorded())


if os.environ.get("CUSHIM_RECORD_CUDART") and "simulate" not in COMMAND:
    RECORD.write_text("".join(f"== {section}\n{run(section).stdout}" for section in sorted(run().stdout.split())))
tap.main({**globals(), **{f"test_{section}": comparison(section) for section in recorded()}})
