"""The cushim command, as a user runs it. Reports in TAP."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

WRAPPER = shlex.split(os.environ.get("CUSHIM_RUN_WITH", ""))
COMMAND = os.environ["CUSHIM_COMMAND"]
NO_CUDA = {"CUSHIM_DRIVER_PATH": "nowhere", "CUSHIM_DISABLE": "nvrtc"}


class Skip(Exception):
    pass


def native_only():
    if WRAPPER or os.name != "posix":
        raise Skip("it starts a program of the build machine")


def cushim(*arguments, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*WRAPPER, COMMAND, *arguments], env={**os.environ, **(env or {})}, timeout=120, **options)


def simulated():
    return {"CUSHIM_DRIVER_PATH": os.environ["STUBS"], "CUSHIM_DISABLE": "nvrtc"}


def test_help_and_version():
    assert b"--require" in cushim("--help").stdout
    assert cushim("doctor", "-h").returncode == 0
    assert cushim("--version").stdout.startswith(b"cushim 0.")


def test_bad_usage_exits_with_2_and_names_the_cause():
    for line, cause in {
        "": "name a command",
        "docter": "docter",
        "doctor --jsno": "--jsno",
        "doctor --timeout": "needs a value",
        "doctor --timeout nan": "nan",
        "doctor --timeout=-1": "-1",
        "doctor --require cufft": "cufft",
        "simulate": "needs a command",
        "simulate --gpu z80 -- true": "choose from",
        "simulate --count many -- true": "from 0 to",
        "simulate --without nvrtc -- true": "nvrtc",
        "simulate --trace no/such/folder -- true": "cannot write",
    }.items():
        run = cushim(*line.split())
        assert (run.returncode, run.stdout) == (2, b"") and cause.encode() in run.stderr, (line, run)


def test_json_has_the_documented_fields():
    report = json.loads(cushim("doctor", "--json", env=NO_CUDA).stdout)
    assert (report["schema"], report["available"], report["devices"]) == (1, False, [])
    assert list(report["libraries"]) == ["driver", "blas", "blas_lt", "dnn", "nvrtc"]
    driver = report["libraries"]["driver"]
    assert (driver["reason"], driver["path"], driver["version"], driver["code"]) == ("not_found", None, None, 0)
    assert set(driver["tried"][0]) == {"path", "outcome"}
    report = json.loads(cushim("doctor", "--json", env=simulated()).stdout)
    assert report["libraries"]["dnn"]["simulated"] and report["devices"][0]["compute_capability"] == "9.0"


def test_any_bytes_in_a_path_stay_text():
    native_only()
    env = {"CUSHIM_DRIVER_PATH": os.fsdecode(b'/a\x1b[2J"\\\n\xffb')}
    assert (
        '/a\x1b[2J"\\\n\ufffdb'
        in json.loads(cushim("doctor", "--json", env=env).stdout)["libraries"]["driver"]["message"]
    )
    text = cushim("doctor", "--verbose", env=env).stdout.decode()
    assert "\x1b" not in text and r"tried /a\x1b[2J" in text


def test_require_and_check_set_the_exit_status():
    assert cushim("doctor", env=NO_CUDA).returncode == 0
    assert cushim("doctor", "--require", "driver", env=NO_CUDA).returncode == 1
    assert cushim("doctor", "--check", env=NO_CUDA).returncode == 1
    assert cushim("doctor", "--require=driver, cuDNN", env=simulated()).returncode == 0


def test_check_runs_real_work():
    if WRAPPER and not COMMAND.endswith(".exe"):
        raise Skip("an emulated program cannot start itself")
    run = cushim("doctor", "--check", "--json", env=simulated())
    assert run.returncode == 0 and [check["outcome"] for check in json.loads(run.stdout)["checks"]] == ["passed"] * 3
    run = cushim("doctor", "--check", env={**simulated(), "CUSHIM_SIM_WITHOUT": "dnn"})
    assert run.returncode == 1 and b"check convolution: failed" in run.stdout


def test_colour_is_for_terminals_and_heeds_no_color():
    native_only()
    for no_color, coloured in (("", True), ("1", False)):
        reader, writer = os.openpty()
        cushim("doctor", env={**NO_CUDA, "NO_COLOR": no_color, "TERM": "xterm"}, stdout=writer)
        assert (b"\x1b[31m" in os.read(reader, 4096)) == coloured


def test_simulate_passes_on_arguments_signals_and_status():
    native_only()
    run = cushim("simulate", "--", "sh", "-c", 'printf "%s|" "$@"; exit 7', "sh", "a b", "$HOME;", "", "--gpu")
    assert (run.returncode, run.stdout) == (7, b"a b|$HOME;||--gpu|")
    assert cushim("simulate", "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM
    assert cushim("simulate", "--", "no-such-program").returncode == 127


def test_simulate_sets_the_host_and_traces():
    if WRAPPER and not COMMAND.endswith(".exe"):
        raise Skip("an emulated program cannot start another")
    Path("trace").write_text("stale")
    options = ["--gpu", "T4", "--count", "2", "--without", "cudnn", "--driver", "12.4", "--trace", "trace"]
    text = cushim("simulate", *options, "--", COMMAND, "doctor", "--check").stdout
    assert b"driver: 12.4" in text and b"device 1: Tesla T4" in text and b"dnn: unavailable (not_found)" in text, text
    assert Path("trace").read_text().splitlines()[:3] == [
        "# cushim trace 1",
        "cuMemcpyHtoDAsync on default: to=buffer1 from=host bytes=16",
        "launch square on default: grid=(1,1,1) block=(4,1,1) shared=0 args=(buffer1)",
    ]


def test_nvidia_python_bindings_run_on_the_simulated_gpu():
    native_only()
    if (
        os.environ.get("SANITIZED")
        or subprocess.run([sys.executable, "-c", "import cuda.bindings"], capture_output=True).returncode
    ):
        raise Skip("cuda-bindings is not installed, or cannot load a sanitized library")
    run = cushim("simulate", "--", sys.executable, Path(__file__).with_name("bindings_client.py"))
    assert (run.stdout, run.stderr) == (b"b'round trip' CUresult.CUDA_SUCCESS\n", b""), run


def main():
    tests = {name[5:].replace("_", " "): test for name, test in globals().items() if name.startswith("test_")}
    print(f"1..{len(tests)}")
    for number, (name, test) in enumerate(tests.items(), 1):
        try:
            test()
            print(f"ok {number} {name}")
        except Skip as why:
            print(f"ok {number} {name} # SKIP {why}")
        except Exception:
            print(f"not ok {number} {name}", *(f"# {line}" for line in traceback.format_exc().splitlines()), sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
        os.chdir("/")
