"""The cushim command, as a user runs it. Reports in TAP."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import tap
from tap import Skip

WRAPPER = shlex.split(os.environ.get("CUSHIM_RUN_WITH", ""))
COMMAND = os.environ["CUSHIM_COMMAND"]
NO_CUDA = {"CUSHIM_DRIVER_PATH": "nowhere", "CUSHIM_DISABLE": "nvrtc"}


def native_only():
    if WRAPPER or os.name != "posix":
        raise Skip("it starts a program of the build machine")


def needs_to_start_itself():
    if WRAPPER and not COMMAND.endswith(".exe"):
        raise Skip("an emulated program cannot start itself")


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
        "doctor --require cutensor": "cutensor",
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
    assert [row[7] for row in rows if row[5] != "HIDDEN" and row[6] != "UND"] == []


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


def test_simulate_passes_on_arguments_signals_and_status():
    native_only()
    run = cushim("simulate", "--", "sh", "-c", 'printf "%s|" "$@"; exit 7', "sh", "a b", "$HOME;", "", "--gpu")
    assert (run.returncode, run.stdout) == (7, b"a b|$HOME;||--gpu|")
    assert cushim("simulate", "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM
    assert cushim("simulate", "--", "no-such-program").returncode == 127


def test_error_exitcode_counts_a_problem_in_any_child():
    native_only()
    if os.environ.get("SANITIZED"):
        raise Skip("Python cannot load a sanitized library")
    Path("mistake.py").write_text(
        "import ctypes\n"
        "cuda, context, memory = ctypes.CDLL('libcuda.so.1'), ctypes.c_void_p(), ctypes.c_void_p()\n"
        "cuda.cuInit(0)\n"
        "cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)\n"
        "cuda.cuCtxSetCurrent(context)\n"
        "cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(4))\n"
        "cuda.cuMemFree_v2(memory)\n"
        "cuda.cuMemFree_v2(memory)\n"
    )
    hides_it = ["sh", "-c", '"$0" mistake.py; exit 0', sys.executable]
    assert cushim("simulate", "--", *hides_it).returncode == 0
    assert cushim("simulate", "--error-exitcode", "0", "--", *hides_it).returncode == 0
    assert cushim("simulate", "--error-exitcode", " 9\r", "--", *hides_it).returncode == 9
    nested = [COMMAND, "simulate", "--error-exitcode=3", "--", *hides_it]
    assert cushim("simulate", "--error-exitcode", "9", "--", *nested).returncode == 9


def test_the_example_with_a_missing_barrier_is_right_and_is_reported():
    native_only()
    if "MISSING_BARRIER" not in os.environ:
        raise Skip("the examples are not built")
    watch = ["--error-exitcode", "9", "--", os.environ["MISSING_BARRIER"]]
    quiet = cushim("simulate", *watch)
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (0, b"163 - 100 = 63\n", b"")
    found = cushim("simulate", "--detect", "races", *watch)
    assert (found.returncode, found.stdout) == (9, quiet.stdout)
    assert found.stderr.count(b"race condition in kernel subtract_first, on shared variable first") == 1


def test_error_exitcode_leaves_a_run_without_problems_alone():
    native_only()
    watch = ["simulate", "--error-exitcode", "9", "--"]
    assert cushim(*watch, "sh", "-c", "exit 7").returncode == 7
    assert cushim(*watch, "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM
    assert cushim(*watch, "no-such-program").returncode == 127
    for code in ("256", "-1", "nine"):
        run = cushim("simulate", "--error-exitcode", code, "--", "true")
        assert run.returncode == 2 and code.encode() in run.stderr


def test_error_exitcode_passes_a_signal_on():
    native_only()
    script = 'trap "exit 5" TERM; echo ready; for _ in $(seq 800); do sleep 0.05; done'
    command = [COMMAND, "simulate", "--error-exitcode", "9", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        run.terminate()
        assert run.wait(30) == 5


def compile_c(source, *options):
    native_only()
    if os.environ.get("SANITIZED") or not shutil.which("cc"):
        raise Skip("it needs a C compiler, and stand-ins that are not sanitized")
    subprocess.run(["cc", "-xc", "-", *options], input=source.encode(), check=True)


def test_simulate_comes_before_an_rpath():
    compile_c("int cuInit() { return 77; }", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", "libcuda.so.1")
    rpath = "-Wl,--disable-new-dtags,-rpath,$ORIGIN"
    compile_c("int cuInit(int); int main() { return cuInit(0); }", "-L.", "-l:libcuda.so.1", rpath, "-o", "program")
    assert subprocess.run("./program").returncode == 77
    assert cushim("simulate", "--", "./program").returncode == 0


def test_simulate_leaves_valgrind_its_own_verdict():
    if not shutil.which("valgrind"):
        raise Skip("it needs valgrind")
    program = "#include <stdlib.h>\nint main(int count, char** words) { volatile char* p = malloc(2); p[count] = 0; }"
    compile_c(program, "-o", "program")
    watched = ["simulate", "--", "valgrind", "-q", "--error-exitcode=9", "./program"]
    clean, overrun = cushim(*watched), cushim(*watched, "further")
    assert (clean.returncode, clean.stderr) == (0, b""), clean
    assert overrun.returncode == 9 and b"Invalid write" in overrun.stderr, overrun


def test_simulate_starts_a_program_that_needs_much_static_tls():
    library = '__thread char big[100000] __attribute__((tls_model("initial-exec"))); int last() { return big[99999]; }'
    compile_c(library, "-shared", "-fPIC", "-o", "libbig.so")
    program = "int last(); int main(int count, char** words) { return last() + count + words[1][0]; }"
    compile_c(program, "-L.", "-lbig", "-Wl,-rpath,$ORIGIN", "-o", "program")
    assert cushim("simulate", "--", "./program", "A").returncode == 2 + ord("A")


def test_simulate_sets_the_host_and_traces():
    needs_to_start_itself()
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


if __name__ == "__main__":
    tap.main(globals())
