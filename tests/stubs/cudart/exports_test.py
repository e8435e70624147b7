"""The binary interfaces of the stand-ins for cudart and NVML. Arguments: where the real cudart may be."""

import ctypes
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import tap

STUBS = Path(os.environ["STUBS"])


def symbols(library, which):
    lines = subprocess.run(["nm", "-D", which, library], capture_output=True, text=True, check=True).stdout
    return {line.split()[-1] for line in lines.splitlines()}


def cudart(major):
    return ctypes.CDLL(str(STUBS / f"libcudart.so.{major}"))


def test_every_function_of_the_real_cudart_is_exported_with_its_version():
    real = [path for folder in sys.argv[1:] for path in Path(folder).glob("libcudart.so.1[23]")]
    if not real:
        raise tap.Skip("the real cudart is not beside the headers")
    for path in real:
        public = {name for name in symbols(path, "--defined-only") if re.match("cuda[A-Z]", name)}
        assert len(public) > 300
        assert public - symbols(STUBS / path.name, "--defined-only") == set()


def test_each_major_has_its_own_names():
    twelve, thirteen = (symbols(STUBS / f"libcudart.so.{major}", "--defined-only") for major in (12, 13))
    for name in ("cudaGetDeviceProperties_v2", "cudaThreadSynchronize", "cudaStreamGetCaptureInfo_v2_ptsz"):
        assert f"{name}@@libcudart.so.12" in twelve
        assert f"{name}@@libcudart.so.13" not in thirteen
    assert "__cudaLaunchKernel_ptsz@@libcudart.so.13" in thirteen


def test_cudart_links_only_public_functions_of_the_driver():
    needed = symbols(STUBS / "libcudart.so.13", "--undefined-only")
    assert "cuLaunchKernel" in needed
    assert not [name for name in needed if "cushim" in name or name == "cuGetExportTable"]


def test_each_major_lays_out_the_device_properties_in_its_own_way():
    # The offsets of major and of multiProcessorCount, and the size, as each major's header has them.
    for major, name, capability, processors, size in (
        (12, "cudaGetDeviceProperties_v2", 360, 388, 1032),
        (13, "cudaGetDeviceProperties", 360, 384, 1008),
    ):
        buffer = ctypes.create_string_buffer(b"\xff" * 1100)
        assert getattr(cudart(major), name)(buffer, 0) == 0
        assert buffer.value == b"NVIDIA H100 80GB HBM3"
        assert struct.unpack_from("2i", buffer, capability) == (9, 0)
        assert struct.unpack_from("i", buffer, processors) == (132,)
        assert buffer.raw[size - 1 : size + 1] == b"\x00\xff"
        version = ctypes.c_int()
        assert cudart(major).cudaRuntimeGetVersion(ctypes.byref(version)) == 0
        assert version.value // 1000 == major


def test_cudart_13_refuses_a_driver_of_12():
    code = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).cudaFree(None))"
    for major, status in ((12, 0), (13, 35)):
        command = [sys.executable, "-c", code, STUBS / f"libcudart.so.{major}"]
        assert subprocess.run(command, env={**os.environ, "CUSHIM_SIM_DRIVER": "12.0"}).returncode == status


def test_the_driver_exports_the_functions_for_graphics():
    exported = symbols(STUBS / "libcuda.so.1", "--defined-only")
    assert {"cuGLGetDevices_v2", "cuGraphicsEGLRegisterImage", "cuVDPAUCtxCreate_v2", "cuProfilerStart"} <= exported


def test_nvml_lists_hidden_devices_and_leaves_the_driver_alone():
    code = """if True:
        import ctypes, sys
        nvml, cuda = ctypes.CDLL(sys.argv[1] + "/libnvidia-ml.so.1"), ctypes.CDLL("libcuda.so.1")
        count = ctypes.c_uint()
        print(nvml.nvmlInit_v2(), nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)), count.value)
        print(cuda.cuDeviceGetCount(ctypes.byref(count)))"""
    environment = {**os.environ, "CUSHIM_SIM_COUNT": "3", "CUDA_VISIBLE_DEVICES": "1"}
    result = subprocess.run([sys.executable, "-c", code, STUBS], env=environment, capture_output=True, text=True)
    assert result.stdout.split() == ["0", "0", "3", "3"], result  # the last is CUDA_ERROR_NOT_INITIALIZED


tap.main(globals())
