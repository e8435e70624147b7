"""Programs that nvcc has built, under `cushim simulate`."""

import os
import subprocess
import sys

import tap

ALGORITHMS, SEPARATE, STATIC = (os.path.abspath(path) for path in sys.argv[1:])


def simulate(program, *options):
    command = [os.environ["CUSHIM_COMMAND"], "simulate", *options, "--", program]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_thrust_matches_the_standard_library():
    for options in ([], ["--detect", "none"]):
        result = simulate(ALGORITHMS, *options)
        assert (result.returncode, result.stderr) == (0, ""), result
        assert result.stdout.count("ok") == 2


def test_units_are_linked_and_launch_on_the_threads_own_stream():
    result = simulate(SEPARATE)
    assert (result.stdout, result.stderr) == ("captured 1, then 21 24 27 after 3 calls\n", ""), result


def test_static_cudart_is_told_the_flag():
    result = simulate(STATIC)
    assert result.returncode != 0
    assert "-cudart shared" in result.stderr, result
    assert "to suppress: not-simulated:static cudart" in result.stderr, result
    assert "cuGetExportTable" not in result.stderr, result


tap.main(globals())
