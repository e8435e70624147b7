"""The cushim command, as a user runs it. Reports in TAP."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import tap
from command import cushim, native_only, needs_to_start_itself
from tap import Skip

NO_CUDA = {"CUSHIM_DRIVER_PATH": "nowhere", "CUSHIM_DISABLE": "nvrtc"}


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
        "doctor --require cutensor": "cutensor",
        "simulate": "needs a command",
        "simulate --gpu z80 -- true": "choose from",
        "simulate --count many -- true": "from 0 to",
        "simulate --without nvrtc -- true": "nvrtc",
        "simulate --gpu t4 --gpu h100 -- true": "given twice",
        "simulate --error-exitcode 256 -- true": "256",
        "simulate --error-exitcode nine -- true": "nine",
        "simulate --suppressions missing.supp -- true": "missing.supp",
        "simulate --report no/such/folder -- true": "cannot write",
        "simulate --trace no/such/folder -- true": "cannot write",
    }.items():
        run = cushim(*line.split())
        assert (run.returncode, run.stdout) == (2, b"") and cause.encode() in run.stderr, (line, run)


def test_json_has_the_documented_fields():
    report = json.loads(cushim("doctor", "--json", env=NO_CUDA).stdout)
    assert (report["schema"], report["available"], report["devices"]) == (2, False, [])
    assert list(report["libraries"])[:5] == ["driver", "blas", "blas_lt", "dnn", "nvrtc"]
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


def test_every_library_is_listed_and_only_the_core_and_the_required_are_loaded():
    def loaded(*options):
        libraries = json.loads(cushim("doctor", "--json", *options, env=simulated()).stdout)["libraries"]
        assert len(libraries) == 13
        built = {name: found for name, found in libraries.items() if found["reason"] != "compiled_out"}
        return [name for name, found in built.items() if not found["located_only"]], list(built)

    core = ["driver", "blas", "blas_lt", "dnn", "nvrtc"]
    assert loaded()[0] == loaded("--require=core")[0] == core
    assert loaded("--require=NVML")[0] == [*core, "nvml"]
    asked, built = loaded("--require=all")
    assert asked == built


def test_a_further_library_that_is_required_is_checked():
    needs_to_start_itself()
    run = cushim("doctor", "--json", "--check", "--require=cuFFT", env=simulated())
    report = json.loads(run.stdout)
    if report["libraries"]["fft"]["reason"] == "compiled_out":
        raise Skip("cuFFT is compiled out")
    assert run.returncode == 1 and not report["libraries"]["fft"]["located_only"]
    assert {"name": "fft", "outcome": "failed", "message": "cuFFT is not simulated"} in report["checks"]


def test_an_interpreter_takes_its_own_wheels_before_the_systems():
    native_only()
    if os.environ["SANITIZED"]:
        raise Skip("Python cannot load a sanitized library")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "my énv")
        subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", home])
        wheel = next(home.glob("lib/python3*/site-packages")) / "nvidia/cu13/lib"
        for place in (wheel, Path(folder, "root/usr/lib")):
            place.mkdir(parents=True)
            for name in ("libnvrtc.so.13", "libnvrtc-builtins.so.13.1"):
                soname = Path(os.environ["FAKE_LIBRARY"]).name.encode()
                bytes_ = Path(os.environ["FAKE_LIBRARY"]).read_bytes()
                (place / name).write_bytes(bytes_.replace(soname, name.encode().ljust(len(soname), b"\0")))
        code = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).plugin_prints_nvrtc()"
        command = [home / "bin/python", "-c", code, os.environ["PLUGIN"]]
        found = subprocess.check_output(command, env={"CUSHIM_SYSTEM_ROOT": folder + "/root", "LC_ALL": "C.UTF-8"})
        assert found.decode().strip() == str(wheel / "libnvrtc.so.13")


def test_the_static_libraries_give_a_plug_in_nothing_to_export():
    native_only()
    if not os.environ.get("ARCHIVES"):
        raise Skip("this build is shared, or not optimised")
    symbols = subprocess.check_output(["readelf", "-sW", *os.environ["ARCHIVES"].split(os.pathsep)], text=True)
    rows = [
        line.split() for line in symbols.splitlines() if " GLOBAL " in line or " WEAK " in line or " UNIQUE " in line
    ]
    assert len(rows) > 2000
    # The list of modules that share a cudart is the one exception, and only a plug-in that calls cudart links it.
    assert [row[7] for row in rows if row[5] != "HIDDEN" and row[6] != "UND"] == ["cushim_cudart_modules_1"]


def test_check_runs_real_work():
    needs_to_start_itself()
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


if __name__ == "__main__":
    tap.main(globals())
