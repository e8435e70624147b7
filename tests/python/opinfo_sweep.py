"""Runs PyTorch's own list of operators on the GPU at hand, and records the results or compares them with a record.

    python opinfo_sweep.py record | xz > opinfo_h200.jsonl.xz          on a real GPU
    cushim simulate -- python opinfo_sweep.py compare [NAME...]

The inputs are seeded and made on the CPU, so they are the same on every machine.
"""

import argparse
import itertools
import json
import lzma
import math
import multiprocessing
import sys
import warnings
from pathlib import Path

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

RECORD = Path(__file__).with_name("opinfo_h200.jsonl.xz")
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
# Relative to a value, or to the mean magnitude of its tensor if that is greater.
TOLERANCES = {"f32": 2e-4, "f16": 4e-3, "bf16": 3e-2}
SAMPLES_SEEN, SAMPLES_RUN, VALUES_KEPT = 40, 4, 8
LEAST_AGREEMENT = 0.98

# The sign of an eigenvector or a singular vector is free.
FREE_SIGNS = {"svd", "linalg.svd", "linalg.eig", "linalg.eigh"}
# Their samples come from a set of strings, whose order changes with each process.
UNREPEATABLE = {"meshgrid.list_of_tensors", "meshgrid.variadic_tensors"}


def to_gpu(value):
    if isinstance(value, torch.Tensor):
        return value.detach().cuda()
    is_device = isinstance(value, (str, torch.device)) and str(value) == "cpu"
    return "cuda" if is_device else value


def samples_of(op, dtype):
    torch.manual_seed(1)
    samples = list(itertools.islice(op.sample_inputs("cpu", dtype), SAMPLES_SEEN))
    return samples[:: max(1, math.ceil(len(samples) / SAMPLES_RUN))]


def digest(result, has_values):
    """[dtype, shape, how many values are not finite, their mean magnitude, a weighted mean, and some of them]"""
    tensor = torch.as_tensor(result, device="cpu").detach()
    description = [str(tensor.dtype)[len("torch.") :], list(tensor.shape)]
    if not has_values:
        return description
    tensor = tensor.to_dense().resolve_conj()
    values = (torch.view_as_real(tensor) if tensor.is_complex() else tensor).double().flatten()
    finite = values.nan_to_num(0, 0, 0)
    weights = torch.arange(len(finite), dtype=torch.float64).cos()
    count = max(1, len(finite))
    kept = finite[:: math.ceil(count / VALUES_KEPT) | 1].tolist()
    numbers = [finite.abs().sum() / count, finite @ weights / count, *kept]
    return [*description, int((~values.isfinite()).sum()), *(float(f"{number:.6g}") for number in numbers)]


def digests(results, has_values=True):
    leaves = [leaf for leaf in tree_leaves(results) if isinstance(leaf, (torch.Tensor, int, float, complex))]
    return [digest(leaf, has_values) for leaf in leaves]


def run(op, sample, with_gradient):
    first, args, kwargs = tree_map(to_gpu, (sample.input, sample.args, sample.kwargs))
    if not with_gradient:
        return digests(op(first, *args, **kwargs), has_values="empty" not in op.name)
    outputs = [out for out in tree_leaves(op(first.requires_grad_(), *args, **kwargs)) if torch.is_tensor(out)]
    loss = sum(out.abs().float().sin().sum() for out in outputs if out.requires_grad)
    return digests(torch.autograd.grad(loss, first))


def outcome(op, sample, with_gradient=False):
    """The digests, or the text of the exception."""
    torch.manual_seed(2)
    try:
        return run(op, sample, with_gradient)
    except Exception as error:
        return f"{type(error).__name__}: {error}".splitlines()[0][:160]


def sweep(index):
    op = op_db[index]
    results = {}
    for name, dtype in DTYPES.items():
        if dtype not in op.supported_dtypes("cuda"):
            continue
        try:
            samples = samples_of(op, dtype)
        except Exception:  # making them needs a kernel that the CPU lacks in this dtype
            continue
        results[name] = [outcome(op, sample) for sample in samples]
        if samples and op.supports_autograd and torch.is_tensor(samples[-1].input):
            results[f"{name} gradient"] = [outcome(op, samples[-1], with_gradient=True)]
    return op.full_name, results


def same_digest(got, want, tolerance, has_free_sign):
    if got[:3] != want[:3]:
        return False
    if len(want) == 2:
        return True
    numbers = zip(got[3:4], want[3:4]) if has_free_sign else zip(got[3:], want[3:])
    return all(abs(mine - theirs) <= tolerance * max(abs(theirs), want[3], 0.01) for mine, theirs in numbers)


def agrees(got, want, tolerance, has_free_sign):
    if isinstance(got, str) or isinstance(want, str):
        return str(got).partition(":")[0] == str(want).partition(":")[0]
    return len(got) == len(want) and all(same_digest(*pair, tolerance, has_free_sign) for pair in zip(got, want))


def differences(name, results, recorded):
    for kind, wanted in recorded.items():
        tolerance = TOLERANCES[kind.split()[0]]
        for index, (got, want) in enumerate(itertools.zip_longest(results.get(kind, []), wanted, fillvalue="missing")):
            if not agrees(got, want, tolerance, name in FREE_SIGNS):
                yield kind, f"{name}, {kind}, sample {index}:\n  got  {got}\n  want {want}"


def prepare():
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch._C._set_cudnn_allow_tf32(False)  # the import of op_db has frozen the public flag


def record():
    print(json.dumps({"torch": torch.__version__, "gpu": torch.cuda.get_device_name()}))
    with multiprocessing.get_context("spawn").Pool(initializer=prepare, processes=16) as pool:
        for name, results in pool.imap_unordered(sweep, range(len(op_db))):
            if results:
                print(json.dumps([name, results], separators=(",", ":")), flush=True)


def compare(names):
    prepare()
    with lzma.open(RECORD, "rt") as file:
        _header, *operators = map(json.loads, file)
    recorded = dict(operators)
    chosen = [index for index, op in enumerate(op_db) if op.full_name in (names or recorded.keys() - UNREPEATABLE)]
    wrong_results, wrong_gradients = set(), set()
    for name, results in map(sweep, chosen):
        for kind, text in differences(name, results, recorded[name]):
            (wrong_gradients if kind.endswith("gradient") else wrong_results).add(name)
            print(text, flush=True)
    agreeing = len(chosen) - len(wrong_results)
    print(f"{agreeing} of {len(chosen)} operators agree. These do not: {' '.join(sorted(wrong_results))}")
    print(f"Only the gradients differ for: {' '.join(sorted(wrong_gradients - wrong_results))}")
    return 0 if agreeing >= LEAST_AGREEMENT * len(chosen) else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    return record() if options.action == "record" else compare(options.names)


if __name__ == "__main__":
    sys.exit(main())
