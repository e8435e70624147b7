"""One file that nvcc has linked with the drop-in for cudart, on each kind of host.

usage: programs_test.py host|simulated|gpu PROGRAM PLUG_IN
"""

import os
import re
import subprocess
import sys

import tap

SUITE = sys.argv[1]
PROGRAM, PLUGIN = (os.path.abspath(path) for path in sys.argv[2:])
SIMULATE = [os.environ["CUSHIM_COMMAND"], "simulate"]
COMPUTED = "18 after 1 launch, total 11: cudaSuccess\n"
NO_DEVICE = "0 devices: cudaErrorNoDevice (no CUDA-capable device is detected): "


def run(*command, **variables):
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, env={**os.environ, **variables})
    assert result.returncode == 0, result
    return result


def on_bare_host(*arguments):
    return run(PROGRAM, *arguments, CUSHIM_SYSTEM_ROOT=os.getcwd(), LD_LIBRARY_PATH="")


def on_gpu(*arguments, **variables):
    if SUITE != "gpu":
        return run(*SIMULATE, "--error-exitcode", "0", "--", PROGRAM, *arguments, **variables)
    if subprocess.run([SIMULATE[0], "doctor", "--require", "cudart"], capture_output=True).returncode:
        raise tap.Skip("there is no GPU")
    return run(PROGRAM, *arguments, **variables)


class WithoutGpu:
    def test_it_links_nothing_of_nvidias():
        for file in (PROGRAM, PLUGIN):
            assert not re.search(r"NEEDED.*lib(cu|nv)", run("readelf", "-d", file).stdout)

    def test_a_plugin_exports_none_of_cudarts_names():
        assert not re.search(r" _*cuda[A-Z]", run("nm", "-D", PLUGIN).stdout)

    def test_a_bare_host_has_no_device():
        result = on_bare_host("compute")
        assert result.stdout.startswith(NO_DEVICE), result
        assert "libcuda.so.1" in result.stdout
        assert result.stderr == ""

    def test_unchecked_calls_leave_the_last_error_on_a_bare_host():
        assert on_bare_host("unchecked").stdout == "100 100 0, total 3\n"

    def test_a_plugin_fails_politely_on_a_bare_host():
        assert on_bare_host("reload", PLUGIN).stdout.startswith("-1 -1 -1 " + NO_DEVICE)

    def test_a_simulated_host_without_cublas_has_no_device():
        output = run(*SIMULATE, "--without", "blas", "--", PROGRAM, "compute").stdout
        assert output.startswith(NO_DEVICE + "this program links cuBLAS: "), output


class WithGpu:
    def test_kernels_and_variables_are_registered():
        result = on_gpu("compute")
        assert (result.stdout, result.stderr) == (COMPUTED, ""), result

    def test_nothing_is_loaded_before_the_first_call():
        assert not re.search(r"/lib(cuda|cudart|cublas)\.so", on_gpu("idle").stdout)

    def test_a_launch_goes_to_the_threads_own_stream():
        assert on_gpu("capture").stdout == "captured 1\n"

    def test_a_plugin_can_be_unloaded_and_loaded_again():
        result = on_gpu("reload", PLUGIN)
        assert (result.stdout, result.stderr) == ("4 9 16 " + COMPUTED, ""), result

    def test_a_disabled_library_that_it_links_means_no_device():
        result = on_gpu("compute", CUSHIM_DISABLE="blas", CUSHIM_LOG="1")
        assert result.stdout.startswith(NO_DEVICE + "this program links cuBLAS: "), result
        assert result.stderr.count("the drop-in reports no device, since this program links cuBLAS") == 1, result

    def test_a_library_that_it_does_not_link_or_can_do_without_does_not_count():
        assert on_gpu("compute", CUSHIM_DISABLE="dnn").stdout == COMPUTED
        assert on_gpu("without cuBLAS", CUSHIM_DISABLE="blas").stdout == COMPUTED


tap.main(vars(WithoutGpu if SUITE == "host" else WithGpu))
