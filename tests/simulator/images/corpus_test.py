"""PTX loads exactly when ptxas takes it, over a corpus that comes from NVIDIA's libraries.

With CUTLASS set to the folder of its headers, it covers CUTLASS too, and every target: that takes minutes.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import tap
from inline_ptx import REGISTERS, statements_under

PTXAS = Path(os.environ["PTXAS"])
TOOLKIT = PTXAS.resolve().parent.parent
LOAD_PTX = Path(sys.argv[1]).resolve()  # before a test changes the working directory
CORPUS = Path(__file__).with_name("corpus")
CUTLASS = os.environ.get("CUTLASS")
ALL_TARGETS = ["75", "80", "86", "89", "90", "90a", "100", "100a", "100f", "103a", "110a", "120", "120a"]
# Each has the oldest version that knows the target.
OLDER_HEADERS = [
    ("6.3", "75"),
    ("7.0", "80"),
    ("7.4", "86"),
    ("7.8", "90"),
    ("8.0", "90a"),
    ("8.3", "90a"),
    ("8.6", "100a"),
]


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def known_targets(wanted):
    known = re.findall(r"'sm_(\w+)'", output_of(PTXAS, "--help"))
    return [target for target in wanted if target in known]


def load(modules):
    """Gives "ok", or the reason for a refusal, for each."""
    return output_of(LOAD_PTX, input="\0".join(modules)).splitlines()


def newest_version():
    Path("empty.cu").write_text("")
    return re.search(r"\.version (\S+)", output_of(PTXAS.with_name("nvcc"), "-ptx", "empty.cu", "-o", "-"))[1]


def module_of(statements, version, target):
    """A line for the header, and a kernel on a line for each statement."""
    registers = REGISTERS if float(version) >= 8.3 else REGISTERS.replace(".reg .b128 %q;", "")
    kernels = (f".entry k{index}() {{ {registers} {statement} }}" for index, statement in enumerate(statements))
    return "\n".join([f".version {version} .target sm_{target} .address_size 64", *kernels, ""])


def refused_by_ptxas(statements, version, target):
    """Gives the first error of each statement that has one."""
    refused, left = {}, statements
    while True:
        # The last statement keeps ptxas from going on to make machine code.
        Path("all.ptx").write_text(module_of([*left, "mov.b32 %undeclared, 0;"], version, target))
        log = subprocess.run([PTXAS, f"-arch=sm_{target}", "all.ptx"], capture_output=True, text=True).stderr
        errors = [(int(line) - 2, text) for line, text in re.findall(r"line (\d+); (?:error|fatal) *: (.*)", log)]
        assert errors and errors[0][0] >= 0, log
        for index, text in errors:
            if index < len(left):
                refused.setdefault(left[index], text)
        last = max(index for index, _ in errors)
        if last >= len(left):
            return refused
        left = left[last + 1 :]  # it stops at an error of syntax


def is_about_target_or_version(reason):
    return re.search(r"requires|not supported (on|for|with)", reason) and not reason.startswith("Feature 'argument ")


def disagreements(statements, version, target):
    refused = refused_by_ptxas(statements, version, target)
    verdicts = load(module_of([statement], version, target) for statement in statements)
    for statement, verdict in zip(statements, verdicts, strict=True):
        reason = refused.get(statement)
        if not reason and verdict != "ok":
            yield f"PTX {version}, sm_{target}: ptxas takes {statement[:150]}, but: {verdict}"
        # The operands of an instruction that is not simulated are not checked.
        elif reason and verdict == "ok" and is_about_target_or_version(reason):
            yield f"PTX {version}, sm_{target}: {statement[:150]} loads, but ptxas says: {reason}"


def check_statements(statements):
    assert len(statements) > 100
    targets = known_targets(ALL_TARGETS if CUTLASS else ["75", "90a", "100a"])
    newest = newest_version()
    older = [header for header in OLDER_HEADERS if known_targets([header[1]]) and (CUTLASS or header[0] == "7.8")]
    headers = older + [(newest, target) for target in targets]
    wrong = [line for header in headers for line in disagreements(statements, *header)]
    assert not wrong, "\n".join([f"{len(wrong)} disagree", *wrong[: int(os.environ.get("SHOWN", "20"))]])


def check_compiled(source, targets, *options):
    for target in known_targets(targets):
        nvcc = [PTXAS.with_name("nvcc"), "-std=c++17", "-w", "-ptx", f"-arch=sm_{target}", *options]
        verdict = load([output_of(*nvcc, CORPUS / source, "-o", "-")])
        assert verdict == ["ok"], f"{source} for sm_{target}: {verdict}"


def need_cutlass():
    if not CUTLASS:
        raise tap.Skip("it is slow: ci/matrix runs it")


def test_the_inline_ptx_of_cub_cooperative_groups_and_libcudacxx():
    include = TOOLKIT / "include"
    folders = [base / name for base in (include, include / "cccl") for name in ("cub", "cuda", "cooperative_groups")]
    check_statements([statement for folder in folders for statement in statements_under(folder)])


def test_the_inline_ptx_of_cutlass():
    need_cutlass()
    check_statements(statements_under(Path(CUTLASS)))


def test_declarations_and_syntax():
    wrong = []
    for line in (CORPUS / "declarations.txt").read_text().splitlines():
        for target in ["90", "90a"] if ".shared .b8" in line else ["90"]:
            module = f".version 8.3 .target sm_{target} .address_size 64\n{line}\n"
            Path("one.ptx").write_text(module)
            ptxas = subprocess.run([PTXAS, f"-arch=sm_{target}", "-O0", "one.ptx"], capture_output=True, text=True)
            verdict = load([module])[0]
            if (ptxas.returncode == 0) != (verdict == "ok"):
                wrong.append(f"sm_{target}: {line}\n  {verdict if verdict != 'ok' else ptxas.stderr.splitlines()[0]}")
    assert not wrong, "\n".join(["", *wrong])


def test_compiled_cooperative_groups():
    check_compiled("groups.cu", ["75", "80", "90", "100", "120"] if CUTLASS else ["90"])


def test_compiled_cub():
    need_cutlass()
    check_compiled("cub.cu", ["75", "80", "90", "100", "120"])


def test_code_compiled_for_a_debugger():
    need_cutlass()
    check_compiled("groups.cu", ["90"], "-G")


def test_compiled_cutlass():
    need_cutlass()
    check_compiled("cutlass.cu", ["75", "80", "90a", "100a", "120"], "--expt-relaxed-constexpr", f"-I{CUTLASS}")


tap.main(globals())
