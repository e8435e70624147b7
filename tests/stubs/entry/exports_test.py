"""What lets the stand-ins load into any process. Argument: the build's plan.json."""

import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import tap

STUBS = Path(os.environ["STUBS"])
ROOT = Path(os.environ["TESTS"]).parent
LIBRARIES = [path for path in STUBS.glob("lib*.so.*") if path.is_file()]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def exports_of(library):
    return {line.split()[-1] for line in output_of("nm", "-D", "--defined-only", library).splitlines()}


def simulated(code):
    command = [os.environ["CUSHIM_COMMAND"], "simulate", "--error-exitcode", "9", "--", sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True)


def test_no_stand_in_brings_a_cpp_runtime():
    if not os.environ["HAS_PRIVATE_RUNTIME"]:
        raise tap.Skip("the compiler cannot link its C++ runtime statically")
    assert len(LIBRARIES) >= 14
    for library in LIBRARIES:
        assert "c++" not in output_of("readelf", "--dynamic", library), library


def test_no_stand_in_exports_a_cpp_name():
    for library in LIBRARIES:
        assert not [name for name in exports_of(library) if re.match("_Z|__cxa|__gxx", name)], library


def test_each_major_of_cublas_has_its_own_version():
    for major in (12, 13):
        assert f"cublasSgemm_v2@@libcublas.so.{major}" in exports_of(STUBS / f"libcublas.so.{major}")
        blas, blas_lt = (ctypes.CDLL(str(STUBS / f"lib{stem}.so.{major}")) for stem in ("cublas", "cublasLt"))
        part, version = ctypes.c_int(), ctypes.c_int()
        assert blas.cublasGetProperty(0, ctypes.byref(part)) == 0
        assert blas.cublasGetVersion_v2(None, ctypes.byref(version)) == 0
        assert part.value == version.value // 10000 == blas_lt.cublasLtGetVersion() // 10000 == major
        assert blas.cublasGetCudartVersion() == major * 1000


def test_libraries_that_are_not_simulated_answer_queries_without_a_problem():
    result = simulated("""if True:
        from ctypes import CDLL, byref, c_char_p, c_int
        version, parts = c_int(), [c_int(), c_int(), c_int()]
        for stem, major in (("cufft", 11), ("cufft", 12), ("curand", 10), ("cusolver", 11), ("cusolver", 12),
                            ("cusparse", 12)):
            library = CDLL(f"lib{stem}.so.{major}")
            handle = [None] if stem == "cusparse" else []
            assert library[stem + "GetVersion"](*handle, byref(version)) == 0
            assert library[stem + "GetVersion"](*handle, None) != 0
            statuses = [library[stem + "GetProperty"](index, byref(part)) for index, part in enumerate(parts)]
            assert statuses == [0, 0, 0] and library[stem + "GetProperty"](3, byref(parts[0])) != 0
            assert parts[0].value == major and major * 1000 + parts[1].value * 100 + parts[2].value == version.value
        nccl = CDLL("libnccl.so.2")
        assert nccl.ncclGetVersion(byref(version)) == 0 and version.value // 10000 == 2
        nccl.ncclGetErrorString.restype = nccl.ncclGetLastError.restype = c_char_p
        assert nccl.ncclGetErrorString(5) and b"not simulate" in nccl.ncclGetLastError(None)""")
    assert (result.returncode, result.stderr) == (0, ""), result


def test_work_in_a_library_that_is_not_simulated_is_a_problem_by_name():
    result = simulated("import ctypes; print(ctypes.CDLL('libnccl.so.2').ncclDevCommCreate())")
    assert (result.returncode, result.stdout) == (9, "5\n"), result
    assert "ncclDevCommCreate: it is not simulated" in result.stderr


def test_a_stand_in_that_is_built_without_its_header_has_what_pytorch_links():
    plan = json.loads(Path(sys.argv[1]).read_text())
    plan["versions"].pop("solver", None)
    with tempfile.TemporaryDirectory() as folder:
        plan_file, source, listing, depfile = (Path(folder, name) for name in ("plan", "a.cpp", "a.map", "a.d"))
        plan_file.write_text(json.dumps(plan))
        output_of(
            *(sys.executable, ROOT / "codegen/stand_in_exports.py", plan_file, "solver_11"),
            *("--outputs", source, listing, "--depfile", depfile, "--sources", ROOT / "stubs/refusing/queries.cpp"),
        )
        names = set(re.findall(r"(\w+);", listing.read_text()))
        assert listing.read_text().startswith("libcusolver.so.11 {")
        assert "release = 11705" in source.read_text()
    assert {"cusolverDnCreate", "cusolverDnZheevjBatched_bufferSize", "cusolverDnXpotrs", "cusolverGetVersion"} <= names


tap.main(globals())
