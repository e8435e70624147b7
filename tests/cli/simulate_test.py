"""cushim simulate: what the program gets, and how the run is judged. Reports in TAP."""

import json
import os
import select
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import tap
from command import COMMAND, cushim, native_only, needs_to_start_itself
from tap import Skip


def client(*steps):
    """The command line of a program that takes these steps of driver_client.py."""
    native_only()
    if os.environ.get("SANITIZED"):
        raise Skip("Python cannot load a sanitized library")
    return [sys.executable, str(Path(__file__).with_name("driver_client.py")), *steps]


def in_shell(script, *steps):
    """The script has the client as "$@"."""
    return ["sh", "-c", script, "sh", *client(*steps)]


def status_of(*arguments, **options):
    return cushim("simulate", *arguments, **options).returncode


def test_arguments_signals_and_status_pass_through():
    native_only()
    run = cushim("simulate", "--", "sh", "-c", 'printf "%s|" "$@"; exit 7', "sh", "a b", "$HOME;", "", "--gpu")
    assert (run.returncode, run.stdout) == (7, b"a b|$HOME;||--gpu|")
    assert status_of("sh", "-c", "kill -TERM $$") == -signal.SIGTERM
    assert status_of("--", "no-such-program") == 127
    assert status_of("--", os.getcwd()) == 126


def test_a_signal_is_passed_on():
    native_only()
    script = 'trap "exit 5" TERM; echo ready; for _ in $(seq 800); do sleep 0.05; done'
    with subprocess.Popen([COMMAND, "simulate", "--", "sh", "-c", script], stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        run.terminate()
        assert run.wait(30) == 5


def test_killing_the_command_kills_its_program():
    native_only()
    if sys.platform != "linux":
        raise Skip("only Linux can do that")
    command = [COMMAND, "simulate", "--", "sh", "-c", "echo ready; exec sleep 100"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        run.kill()
        assert select.select([run.stdout], [], [], 30)[0], "the program still holds its end of the pipe"


def test_a_problem_fails_the_run_unless_a_default_is_turned_off():
    run = cushim("simulate", "--", *client("race", "wait"))
    assert run.returncode == 1 and b"cushim: the simulated GPU reported a problem: race condition" in run.stderr, run
    assert status_of("--error-exitcode", " 9\r", "--", *client("race", "wait")) == 9
    assert status_of("--error-exitcode", "0", "--", *client("race", "wait")) == 0
    assert status_of("--detect", "none", "--", *client("race", "wait")) == 0
    assert status_of("--detect", "none", "--", *client("overrun", "wait")) == 1


def test_a_correct_program_and_one_that_tests_its_error_paths_pass():
    run = cushim("simulate", "--", *client("add", "wait"))
    assert (run.returncode, run.stderr) == (0, b""), run
    run = cushim("simulate", "--", *client("bad_free", "bad_memset", "free", "free"))
    assert run.returncode == 0 and len(run.stderr.splitlines()) == 3, run


def test_a_second_free_that_might_hit_another_allocation_fails():
    assert status_of("--", *client("free", "allocate", "free")) == 1


def test_a_program_that_only_loads_the_stand_in_fails_too():
    environment = {**os.environ, "LD_LIBRARY_PATH": os.environ["STUBS"]}
    run = subprocess.run(client("race", "wait"), env=environment, capture_output=True)
    assert run.returncode == 1 and b"race condition" in run.stderr, run


def test_a_programs_own_failing_status_is_kept():
    assert status_of("--", *in_shell('"$@"; exit 5', "overrun", "wait")) == 5
    assert status_of("--", *client("overrun", "wait", "fail")) == 3


def test_a_problem_is_not_lost():
    for script, *steps in (
        ('"$@"; exit 0', "overrun", "wait"),
        ('"$@"; rm -rf "$TMPDIR"/*', "overrun", "wait"),
        ('ulimit -f 0; "$@"; exit 0', "overrun", "wait"),
        ('"$@"; exit 0', "use_all_descriptors", "overrun", "wait"),
        ('"$@"', "overrun"),
        ('"$@"', "overrun", "wait", "vanish"),
        ('"$@"', "hold", "overrun", "wait", "vanish"),
    ):
        assert status_of("--error-exitcode=9", "--", *in_shell(script, *steps), env={"TMPDIR": os.getcwd()}) == 9, steps
    nested = f'{shlex.quote(COMMAND)} simulate -- "$@"; exit 0'
    assert status_of("--error-exitcode=9", "--", *in_shell(nested, "overrun", "wait")) == 9


def test_a_list_that_is_given_twice_holds_both():
    assert status_of("--detect", "races", "--detect", "precision", "--", *client("race", "wait")) == 1


def test_a_simulated_driver_with_no_gpu_does_not_blame_the_machine():
    needs_to_start_itself()
    run = cushim("simulate", "--count", "0", "--", COMMAND, "doctor")
    assert b"hint: the driver is simulated" in run.stdout and b"nvidia-smi" not in run.stdout, run


def test_a_run_that_got_no_gpu_fails():
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    run = cushim("simulate", "--", *client("add"), env=hidden)
    assert run.returncode == 1 and b'CUDA_VISIBLE_DEVICES is ""' in run.stderr, run
    assert status_of("--count", "0", "--", *client("add"), env=hidden) == 0
    assert status_of("--", *in_shell('CUDA_VISIBLE_DEVICES= "$@"; "$@"', "add")) == 0
    assert status_of("--", "true", env=hidden) == 0


def test_a_run_in_which_cushim_itself_gave_no_gpu_fails():
    needs_to_start_itself()
    for variable, value in (("CUSHIM_DISABLE", "1"), ("CUDA_VISIBLE_DEVICES", "-1")):
        run = cushim("simulate", "--", COMMAND, "doctor", env={variable: value})
        assert run.returncode == 1 and variable.encode() in run.stderr, run


def test_the_stand_ins_may_lie_in_a_folder_with_a_colon():
    command = client("race", "wait")
    os.mkdir("a:b")
    shutil.copy(Path(os.environ["STUBS"], "libcuda.so.1"), "a:b")
    run = cushim("simulate", "--", *command, env={"CUSHIM_STUB_DIR": os.path.abspath("a:b")})
    assert run.returncode == 1 and b"race condition" in run.stderr, run


def test_a_report_has_a_line_of_json_for_each_problem():
    Path("report").write_text("stale")
    assert status_of("--report", "report", "--", *in_shell('cd /; "$@"; "$@"', "race", "wait", "overrun")) == 1
    problems = [json.loads(line) for line in Path("report").read_text().splitlines()]
    assert [problem["kind"] for problem in problems] == ["race", "fault"] * 2
    assert problems[1]["kernel"] == "add_one" and "past the end" in problems[1]["message"]
    (access,) = problems[1]["accesses"]
    assert (access["function"], access["file"], access["line"]) == ("add_one", "kernel.cu", 2)


def test_the_line_that_a_report_shows_suppresses_it_and_nothing_else():
    Path("other.supp").write_text("race:another_kernel\nfault:another_kernel\n")
    both = ["--suppressions", "mine.supp", "--suppressions", "other.supp"]
    for mistake, other in (("race", "overrun"), ("overrun", "race")):
        said = cushim("simulate", "--suppressions", "other.supp", "--", *client(mistake)).stderr.decode()
        line = next(line for line in said.splitlines() if "to suppress:" in line)
        Path("mine.supp").write_bytes(f"\ufeff# known\r\n{line}\r\n".encode())
        run = cushim("simulate", *both, "--", *client(mistake))
        assert (run.returncode, run.stderr) == (0, b""), run
        assert status_of(*both, "--", *client(other)) == 1


def test_coverage_adds_up_over_processes_even_if_they_vanish():
    run = cushim("simulate", "--coverage", "lines", "--", *client("add", "wait"))
    assert run.returncode == 0 and b"-lineinfo" in run.stderr, "its source is not there"
    Path("kernel.cu").touch()
    assert status_of("--coverage", "lines", "--", *in_shell('"$@"; "$@" add; "$@" wait vanish', "add")) == 0
    records = [f"SF:{Path('kernel.cu').resolve()}", "DA:2,4", "DA:3,4", "DA:4,0", "LF:3", "LH:2", "end_of_record"]
    assert Path("lines").read_text().splitlines() == records


def test_a_trace_shares_a_log_with_the_program():
    command = in_shell('"$@"; echo passed', "add", "wait")
    with open("log", "w") as log:
        print("earlier steps", file=log, flush=True)
        assert status_of("--trace", "/dev/stderr", "--", *command, stdout=log, stderr=log) == 0
    words = [line.split()[0] for line in Path("log").read_text().splitlines()]
    assert words == ["earlier", "#", "cuMemsetD8", "launch", "passed"], words


def test_the_example_with_a_missing_barrier_is_right_and_is_reported():
    native_only()
    if "MISSING_BARRIER" not in os.environ:
        raise Skip("the examples are not built")
    quiet = cushim("simulate", "--detect", "none", "--", os.environ["MISSING_BARRIER"])
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (0, b"163 - 100 = 63\n", b"")
    found = cushim("simulate", "--", os.environ["MISSING_BARRIER"])
    assert (found.returncode, found.stdout) == (1, quiet.stdout)
    assert found.stderr.count(b"GPU: race condition in kernel subtract_first, on shared variable first") == 1


def test_python_finds_the_package_and_keeps_its_own_path():
    native_only()
    Path("mine.py").touch()
    command = [sys.executable, "-c", "import cushim.startup, mine"]
    assert status_of("--", *command, env={"PYTHONPATH": os.getcwd()}, cwd="/") == 0


def compile_c(source, *options):
    native_only()
    if os.environ.get("SANITIZED") or not shutil.which("cc"):
        raise Skip("it needs a C compiler, and stand-ins that are not sanitized")
    subprocess.run(["cc", "-xc", "-", *options], input=source.encode(), check=True)


def test_the_stand_ins_come_before_an_rpath():
    compile_c("int cuInit() { return 77; }", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", "libcuda.so.1")
    rpath = "-Wl,--disable-new-dtags,-rpath,$ORIGIN"
    compile_c("int cuInit(int); int main() { return cuInit(0); }", "-L.", "-l:libcuda.so.1", rpath, "-o", "program")
    assert subprocess.run("./program").returncode == 77
    assert status_of("--", "./program") == 0


def test_the_stand_ins_replace_a_library_that_is_opened_by_its_path():
    cudnn = "libcudnn.so.8" if Path(os.environ["STUBS"], "libcudnn.so.8").exists() else "libcudnn.so.9"
    for name, function in (
        ("libcuda.so.580.65.06", "cuInit"),
        (cudnn, "cudnnCreate"),
        ("libcudart.so.12.8.90", "cudaMalloc"),
        ("libcublas.so", "cublasCreate_v2"),
        ("libcustom.so.1", "own_function"),
    ):
        compile_c("int own_function() { return 0; }", "-shared", "-fPIC", "-o", name)
        assert status_of("--", sys.executable, "-c", f"import ctypes; ctypes.CDLL('./{name}').{function}") == 0, name


def test_valgrind_keeps_its_own_verdict():
    if not shutil.which("valgrind"):
        raise Skip("it needs valgrind")
    program = "#include <stdlib.h>\nint main(int count, char** words) { volatile char* p = malloc(2); p[count] = 0; }"
    compile_c(program, "-o", "program")
    watched = ["simulate", "--", "valgrind", "-q", "--error-exitcode=9", "./program"]
    clean, overrun = cushim(*watched), cushim(*watched, "further")
    assert (clean.returncode, clean.stderr) == (0, b""), clean
    assert overrun.returncode == 9 and b"Invalid write" in overrun.stderr, overrun


def test_a_program_that_needs_much_static_tls_starts():
    library = '__thread char big[100000] __attribute__((tls_model("initial-exec"))); int last() { return big[99999]; }'
    compile_c(library, "-shared", "-fPIC", "-o", "libbig.so")
    program = "int last(); int main(int count, char** words) { return last() + count + words[1][0]; }"
    compile_c(program, "-L.", "-lbig", "-Wl,-rpath,$ORIGIN", "-o", "program")
    assert status_of("--", "./program", "A") == 2 + ord("A")


def test_the_options_set_the_host_and_the_trace():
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
