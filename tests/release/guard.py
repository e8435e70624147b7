#!/usr/bin/env python3
"""Checks that what was written from the docs of commit 4fde100 still works, and that stored data still opens.

usage: guard.py PREFIX [--record]

The files in programs/ and expected/ are frozen. --record wrote the latter, with that commit installed in PREFIX.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
PREFIX = Path(sys.argv[1]).resolve()
RECORD = "--record" in sys.argv
WORK = tempfile.TemporaryDirectory(prefix="cushim-release-")
FOLDER = Path(WORK.name).resolve()
CUSHIM = str(PREFIX / "bin/cushim")
SIMULATE = [CUSHIM, "simulate", "--gpu", "t4", "--count", "2", "--driver", "12.4"]
PACKAGES = {
    "library.cpp": "cushim",
    "from_c.c": "cushim",
    "dropin.c": "cushim-dropin",
    "golden.cpp": "cushim-testing",
    "manual.cpp": "cushim-testing",
    "cached.cpp": "cushim",
}


def run(*command, **variables):
    """On a host that has no CUDA but what the command brings."""
    environment = {"PATH": os.environ["PATH"], "CUSHIM_SYSTEM_ROOT": str(FOLDER / "root"), **variables}
    return subprocess.check_output(command, cwd=FOLDER, env=environment, text=True, stderr=subprocess.DEVNULL)


def build(name):
    source = HERE / "programs" / name
    path = str(next(PREFIX.glob("lib*/**/pkgconfig")))
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", PACKAGES[name], PKG_CONFIG_PATH=path))
    compiler = ["cc", "-std=c99"] if source.suffix == ".c" else ["c++", "-std=c++20"]
    subprocess.check_call([*compiler, "-Wall", "-Werror", source, *flags, "-o", FOLDER / source.stem])


def fields_of(value, path=""):
    """Each field of a JSON document, with its type."""
    if isinstance(value, dict):
        return {line for key, member in value.items() for line in fields_of(member, f"{path}.{key}")}
    if isinstance(value, list):
        return {f"{path}: list"} | {line for member in value for line in fields_of(member, path + "[]")}
    return {f"{path}: {type(value).__name__}"}


def pack(*fields):
    return "".join(f"{len(str(field).encode())}:{field}" for field in fields)


def fnv_1a(text):
    value = 0xCBF29CE484222325
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


class Release(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(build, PACKAGES))

    def expected(self, name, text):
        path = HERE / "expected" / name
        if RECORD:
            path.write_text(text)
        return path.read_text()

    def check(self, name, text):
        self.assertEqual(self.expected(name, text), text)

    def test_programs_give_the_same_output_on_a_bare_host_and_a_simulated_one(self):
        for name in ("library", "from_c", "dropin"):
            with self.subTest(name):
                self.check(f"{name}.txt", f"{run(f'./{name}')}\n{run(*SIMULATE, '--', f'./{name}')}")

    def test_golden_logs_stay_the_same(self):
        self.check("golden.txt", run("./golden"))

    def test_the_manuals_examples_give_the_same_output(self):
        self.check("manual.txt", run("./manual"))

    def test_a_trace_stays_in_format_1(self):
        run(*SIMULATE, "--trace", "trace", "--", "./dropin")
        self.check("trace.txt", (FOLDER / "trace").read_text())

    def test_the_doctors_json_keeps_each_field_and_its_type(self):
        bare = json.loads(run(CUSHIM, "doctor", "--json"))
        simulated = json.loads(run(*SIMULATE, "--", CUSHIM, "doctor", "--json", "--check", "--require=driver,cudnn"))
        for name, report in (("bare", bare), ("simulated", simulated)):
            report["libraries"].update(report.pop("further_libraries", {}))  # the upgrade step to schema 2
            fields = fields_of(report)
            released = self.expected(f"doctor_{name}.txt", "\n".join(sorted(fields)) + "\n")
            self.assertEqual(set(), set(released.splitlines()) - fields)
        self.assertEqual(["kernel", "gemm", "convolution"], [check["name"] for check in simulated["checks"]])

    def test_kernel_cache_entries_in_formats_1_and_2_are_hits(self):
        # The key holds paths and a time, so the entries are spelled out here. This NVRTC could compile nothing.
        header, nvrtc = FOLDER / "toolkit/include/cuda_fp16.h", FOLDER / "toolkit/lib/libnvrtc.so.13"
        for folder in (header.parent, nvrtc.parent, FOLDER / "cache"):
            folder.mkdir(mode=0o700, parents=True)
        header.write_text("#define OWN 40\n")
        run("cc", "-shared", "-xc", os.devnull, "-o", nvrtc)
        code = (
            '#include <cuda_fp16.h>\n#include "given.h"\ntemplate <class T> __global__ void put(T* x) { *x = GIVEN; }'
        )
        key = pack(nvrtc, nvrtc.stat().st_size, nvrtc.stat().st_mtime_ns)
        key += pack(
            0, 0, "compute_80", "kernel.cu", code, "", 1, 1, "-DOPTION", "put<int>", "given.h", "#define GIVEN 2"
        )
        stamps = pack(header, f"{header.stat().st_size}@{header.stat().st_mtime_ns}")
        for version, start in ((1, ""), (2, pack(stamps))):
            payload = start + pack(f"image {version}", "", "put<int>", "_Z3putIiEvPT_")
            entry = FOLDER / f"cache/{fnv_1a(key):016x}.cushim-kernel"
            entry.write_text(pack("cushim kernel", version, key, payload, f"{fnv_1a(payload):016x}"))
            output = run("./cached", CUSHIM_CACHE_DIR="cache", CUSHIM_NVRTC_PATH=str(nvrtc))
            self.assertEqual(f"1 _Z3putIiEvPT_ image {version}\n", output)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
