"""Measures cushim and each baseline in turn, and prints medians, spreads and ratios.

usage: run.py BUILD [GROUP...]
"""

from __future__ import annotations

import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Dict, List

Samples = Dict[str, List[float]]
SCALES: dict[str, list[tuple[float, str]]] = {
    "s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
    "B": [(2**20, "MiB"), (2**10, "KiB")],
}
BUILD = Path(sys.argv[1]).resolve() / "bench"


def spread(values: list[float]) -> float:
    """Half the interquartile range, as a share of the median."""
    quartiles = statistics.quantiles(values, n=4, method="inclusive")
    return (quartiles[2] - quartiles[0]) / 2 / statistics.median(values)


def amount(values: list[float], unit: str) -> str:
    median = statistics.median(values)
    scales = SCALES[unit]
    scale, name = next((pair for pair in scales if median >= pair[0]), scales[-1])
    return f"{median / scale:.4g} {name} ±{100 * spread(values):.0f}%"


def row(figure: str, ours: list[float], baseline: list[float], target: float | None = None, unit: str = "s") -> None:
    ratio = statistics.median(ours) / statistics.median(baseline)
    verdict = "" if target is None else f"{target:g}×"
    if target is not None and ratio > target:
        is_level = target >= 1 and ratio - 1 <= spread(ours) + spread(baseline)
        verdict += ", level" if is_level else ", **missed**"
    print(f"| {figure} | {amount(ours, unit)} | {amount(baseline, unit)} | {ratio:.3g}× | {verdict} |", flush=True)


def run_once(command: list[str]) -> dict[str, float]:
    """What it prints, and the seconds of its whole process. A command may start with NAME=value words."""
    environment = {**os.environ, **dict(word.split("=", 1) for word in command if "=" in word)}
    program, *arguments = [word for word in command if "=" not in word]
    path = str(BUILD / program)
    reader, writer = os.pipe()
    start = time.monotonic()
    child = os.posix_spawn(path, [path, *arguments], environment, file_actions=[(os.POSIX_SPAWN_DUP2, writer, 1)])
    _, status = os.waitpid(child, 0)
    seconds = time.monotonic() - start
    os.close(writer)
    with open(reader, encoding="utf-8") as pipe:
        lines = pipe.readlines()
    if status:
        sys.exit(f"{' '.join(command)} failed")
    values = {name: float(value) for name, value in map(str.split, lines)}
    return {**values, "process": seconds, "until_clock": values.get("clock", start) - start}


def cold(rounds: int, *commands: list[str]) -> list[Samples]:
    """Runs each in a fresh process, in turn, after one round that warms the caches."""
    for command in commands:
        run_once(command)
    results: list[Samples] = [defaultdict(list) for _ in commands]
    for _ in range(rounds):
        for samples, command in zip(results, commands):
            for name, value in run_once(command).items():
                samples[name].append(value)
    return results


def in_process(program: str) -> Samples:
    options = ["format=json", "repetitions=25", "min_time=0.05", "enable_random_interleaving=true"]
    command = [str(BUILD / program), *(f"--benchmark_{option}" for option in options)]
    samples: Samples = defaultdict(list)
    for run in json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["benchmarks"]:
        if run["run_type"] == "iteration":
            # Google Benchmark divides the wall time by the calls of all threads.
            samples[run["name"]].append(run["real_time"] * run["threads"] * 1e-9)
            for counter in run:
                if counter.startswith(("call_", "launch_", "allocations")):
                    samples[counter].append(run[counter])
    return samples


def has_gpu() -> bool:
    return run_once(["first_answer"])["found"] == 1


def without_gpu() -> None:
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    for figure, path in (
        ("first `is_available()` with no driver", ""),
        ("the same with the toolkit on `LD_LIBRARY_PATH`", f"{toolkit}/lib64"),
    ):
        setting = f"LD_LIBRARY_PATH={path}"
        ours, cudart = cold(200, [setting, "first_answer"], [setting, "first_answer_cudart"])
        row(figure, ours["seconds"], cudart["seconds"], 1.5)
    with tempfile.TemporaryDirectory() as home:
        folders = [tempfile.mkdtemp(dir=home) for _ in range(500)]
        many, few = cold(30, *([f"CUSHIM_SEARCH_PATH={':'.join(folders[:n])}", "first_answer"] for n in (500, 50)))
    row("the same with 500 search folders, against 50", many["seconds"], few["seconds"], 10)
    if not (BUILD / "on_host").exists():
        print("| the in-process figures need Google Benchmark |")
        return
    warm = in_process("on_host")
    for threads in sorted({1, os.cpu_count() or 1}):
        answer, baseline = (warm[f"cached_{name}/threads:{threads}"] for name in ("answer", "cudart"))
        row(f"cached `is_available()` on {threads} thread(s)", answer, baseline, 0.1)
    row("interpreted saxpy of 2^20 elements", warm["saxpy_interpreted"], warm["saxpy_native"])
    row("interpreted 256³ matmul", warm["matmul_interpreted"], warm["matmul_native"])
    among_many, among_few = warm["find_among_kernels/10000"], warm["find_among_kernels/1000"]
    row("finding one of 10,000 kernels, against 1,000", among_many, among_few)
    row("a new stream beside 1,000, against 100", warm["recycle_among_streams/1000"], warm["recycle_among_streams/100"])


def with_gpu() -> None:
    warm = in_process("on_gpu")
    row("a call through a table", warm["call_table"], warm["call_direct"], 1.05)
    row("a call through the drop-in", warm["call_dropin"], warm["call_direct"], 1.05)
    dropin, cudart = warm["launch_chevrons_dropin"], warm["launch_chevrons_direct"]
    row("a launch through `<<<>>>` and the drop-in", dropin, cudart, 1.05)
    for threads in (1, 16):
        lease, baseline = warm[f"lease/threads:{threads}"], warm[f"lease_baseline/threads:{threads}"]
        row(f"a warm lease on {threads} thread(s)", lease, baseline, 1.5)
    launch, allocations = warm["launch_bare"], max(warm["allocations"])
    row(f"warm `with_kernel` and launch ({allocations:.0f} allocations)", warm["launch_whole"], launch, 1.05)
    row("`Kernel::launch` alone", warm["launch_alone"], launch)
    row("a bare launch with a mutex and `cuCtxGetCurrent`", warm["launch_locked"], launch)
    ours, bare = cold(25, ["first_answer"], ["cold", "bare_init"])
    row("first `is_available()` on a GPU", ours["seconds"], bare["seconds"], 1.02)
    peek, ours = cold(25, ["cold", "peek"], ["first_answer"])
    row("`peek_device_count()`, against the first `is_available()`", peek["seconds"], ours["seconds"], 0.1)
    plain, warmed, direct = cold(9, ["first_result"], ["first_result_warm"], ["first_result_direct"])
    row("cold start to the first cuBLASLt result", plain["until_clock"], direct["until_clock"], 1)
    row("the same with `warm_up`", warmed["until_clock"], direct["until_clock"], 1)
    shared, apart = cold(2, *(["CUDA_CACHE_DISABLE=1", "cold", f"kernels_{way}"] for way in ("shared", "apart")))
    row("first kernel on each of 16 threads", shared["seconds"], apart["seconds"], 0.15)
    row("its device memory", shared["device_bytes"], apart["device_bytes"], 0.1, "B")


def start_up() -> None:
    # Without a driver the direct build would not even start, so there it gets the simulated one, which is far smaller.
    with tempfile.TemporaryDirectory() as folder:
        if not has_gpu():
            os.symlink(BUILD / "../stubs/libcuda.so.1", Path(folder, "libcuda.so.1"))
        path = f"LD_LIBRARY_PATH={os.environ.get('LD_LIBRARY_PATH', folder)}:{folder}"
        ours, direct = cold(20, [path, "idle"], [path, "idle_direct"])
    row("start and exit of a drop-in program", ours["process"], direct["process"], 0.03)
    row("its resident memory", ours["resident"], direct["resident"], 0.03, "B")
    ours, direct = cold(20, ["idle_cudart_dropin"], ["idle_cudart_direct"])
    row("start and exit of a program of 100 `.cu` files and cuBLAS", ours["process"], direct["process"], 0.03)
    for figure, source in (
        ("a kernel from source in a second process", "plain"),
        ("the same with `cuda_fp16.h`", "fp16"),
    ):
        with tempfile.TemporaryDirectory() as cache:
            hit, miss = cold(10, *([f"CUSHIM_CACHE_DIR={at}", "cold", f"compile_{source}"] for at in (cache, "off")))
        row(figure, hit["seconds"], miss["seconds"], 0.05)
    if not importlib.util.find_spec("cuda") or not importlib.util.find_spec("cuda.pathfinder"):
        print("| finding libraries needs cuda-pathfinder for its baseline |")
        return
    for library in ("cublasLt", "cudnn"):
        script = str(Path(__file__).resolve().with_name("pathfinder_time.py"))
        ours, theirs = cold(7, ["cold", f"find_{library}"], [sys.executable, script, library])
        row(f"finding {library}", ours["seconds"], theirs["seconds"], 1)


def core_counts() -> list[tuple[int, float]]:
    """Those that this host has, each with the target for its time against one core's."""
    shares_of_linear = {2: 0.8, 16: 0.6}
    available = len(os.sched_getaffinity(0))
    return [(cores, round(1 / cores / share, 3)) for cores, share in shares_of_linear.items() if cores <= available]


def interpreted(*arguments: str, jobs: int = 1, detect: str = "none") -> list[str]:
    settings = [f"LD_LIBRARY_PATH={BUILD.parent / 'stubs'}", f"CUSHIM_SIM_DETECT={detect}", f"CUSHIM_SIM_JOBS={jobs}"]
    return [*settings, "interpreter", str(BUILD / "interpreter.ptx"), *arguments]


def same_bits(*commands: list[str]) -> list[list[float]]:
    """The times of commands that must compute the same."""
    results = cold(5, *commands)
    if len({checksum for samples in results for checksum in samples["checksum"]}) != 1:
        sys.exit(f"{' '.join(commands[0])} and its baseline computed different results")
    return [samples["seconds"] for samples in results]


def has_pocl() -> bool:
    """OpenCL's loader may be installed with no driver for the CPU."""
    program = BUILD / "interpreter_pocl"
    return program.exists() and subprocess.run([program, "saxpy"], capture_output=True, check=False).returncode == 0


def interpreter() -> None:
    if not (BUILD / "interpreter").exists():
        print("| the interpreter's figures need nvcc |")
        return
    kernels = {"saxpy": "saxpy of 2^20", "matmul": "tiled 256³ matmul", "softmax": "f16 softmax of 1024×512"}
    for name, figure in kernels.items():
        portable, widest = same_bits(["CUSHIM_SIM_SIMD=portable", *interpreted(name)], interpreted(name))
        row(f"{figure} on the portable path, against the widest vectors", portable, widest)
    if has_pocl():
        for name, target in (("saxpy", 3), ("matmul", 1)):
            simulated, native = same_bits(interpreted(name), ["POCL_MAX_PTHREAD_COUNT=1", "interpreter_pocl", name])
            row(f"{kernels[name]}, against PoCL on one core", simulated, native, target)
    else:
        print("| the comparison with native code needs PoCL and OpenCL's headers |")
    for jobs, near_linear in core_counts():
        for name, scale in (("saxpy", "8"), ("matmul", "2"), ("softmax", "8")):
            several, one = same_bits(*(interpreted(name, scale, jobs=each, detect="all") for each in (jobs, 1)))
            row(f"a larger {name} with every detector on {jobs} cores, against one", several, one, near_linear)


def python_script(name: str) -> list[str]:
    return [os.environ.get("PYTORCH_PYTHON", sys.executable), str(Path(__file__).resolve().with_name(name))]


def triton() -> None:
    script = python_script("triton_kernels.py")

    def simulated(*options: str) -> list[str]:
        return ["../src/cli/cushim", "simulate", *options, "--", *script, "cuda"]

    counts = core_counts()
    peer, unchecked, one, *several = cold(
        7,
        ["TRITON_INTERPRET=1", *script, "cpu"],
        simulated("--jobs", "2", "--detect", "none"),
        simulated("--jobs", "1"),
        *(simulated("--jobs", str(cores)) for cores, _ in counts),
    )
    on_two = several[0] if several else one
    for name in ("add", "softmax", "matmul", "attention"):
        row(f"Triton's {name} on two cores, against `TRITON_INTERPRET=1`", on_two[name], peer[name], 0.25)
        row("the same against `--detect none`", on_two[name], unchecked[name], 2.5)
        for (cores, target), samples in zip(counts, several):
            row(f"the same on {cores} cores, against one", samples[name], one[name], target)


def detectors() -> None:
    # Ten times the work is linear within this much, given the noise and the processor's caches.
    linear = 13
    workloads = ("matmul 256 1 none", "matmul 256 1 all", "matmul 2560 1 all", "matmul 256 10 all")
    plain, once, wide, repeated = cold(3, *(["detectors", *workload.split()] for workload in workloads))
    row("tiled 256³ matmul with `--detect all`, against without", once["seconds"], plain["seconds"], 2.5)
    few, many = cold(3, *(["detectors", "last_block", blocks, "1", "all"] for blocks in ("2000", "20000")))
    narrow, broad = cold(3, *(["detectors", "cooperative", blocks, "1", "all"] for blocks in ("100", "1000")))
    for figure, larger, smaller in (
        ("the same on ten times the grid, against once", wide, once),
        ("ten launches of it, against one", repeated, once),
        ("a last-block reduction of 20,000 blocks, against 2,000", many, few),
    ):
        row(figure, larger["seconds"], smaller["seconds"], linear)
        row("its memory, against the bytes touched", larger["memory"], larger["touched"], 12, "B")
    # All its blocks are resident at once, so its memory is mostly their registers.
    row("a cooperative reduction of 1,000 blocks, against 100", broad["seconds"], narrow["seconds"], linear)


def pytorch() -> None:
    program = python_script("pytorch.py")
    simulated, plain = cold(5, ["../src/cli/cushim", "simulate", "--", *program, "cuda"], [*program, "cpu"])
    row("`import torch` under `cushim simulate`, against without", simulated["import"], plain["import"], 1.15)
    missed = ", **missed**" if statistics.median(simulated["operator"]) > 200e-6 else ""
    print(f"| PyTorch's `x + x` of 16 elements | {amount(simulated['operator'], 's')} | | | 200 µs{missed} |")


def long_runs() -> None:
    for workload in ("streams", "abandoned_streams", "threads", "host_functions", "allocations"):
        short, long = cold(3, *(["long_runs", workload, rounds] for rounds in ("20000", "200000")))
        row(f"200,000 simulated {workload.replace('_', ' ')}, against 20,000", long["seconds"], short["seconds"], 13)
        row("their peak memory", long["memory"], short["memory"], 1.5, "B")


def shim() -> None:
    (with_gpu if has_gpu() else without_gpu)()
    start_up()
    added = (BUILD / "first_answer").stat().st_size - (BUILD / "first_answer_none").stat().st_size
    print(f"| stripped size added by `is_available()` | {added / 1024:.0f} KiB | | | 300 KiB |")


def main() -> None:
    groups = {group.__name__: group for group in (shim, interpreter, triton, detectors, long_runs, pytorch)}
    if unknown := [name for name in sys.argv[2:] if name not in groups]:
        sys.exit(f"there is no group {unknown[0]}; choose from: {' '.join(groups)}")
    if not (BUILD / "idle_direct").exists():
        sys.exit("the baselines need a whole CUDA toolkit, with cuDNN; set CUDA_HOME")
    print("| figure | cushim | baseline | ratio | target |\n|---|---|---|---|---|")
    for name in sys.argv[2:] or groups:
        groups[name]()


if __name__ == "__main__":
    main()
