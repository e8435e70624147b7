"""Replaces the timing loops of Triton and Inductor, since a time on the simulated GPU says nothing.

Each configuration runs once, so that it is checked, and all take the same time, so that the first one that compiles is
chosen on every run.
"""

from __future__ import annotations

import functools
import inspect
import sys
from typing import Any, Callable, Sequence

MILLISECONDS = 1.0


def _run_once(function: Callable[[], Any], quantiles: Sequence[float] | None = None, return_mode: str = "") -> Any:
    function()
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        torch.cuda.synchronize()  # the caller may rely on the loop's
    if quantiles is not None:
        return [MILLISECONDS] * len(quantiles) if len(quantiles) > 1 else MILLISECONDS
    return [MILLISECONDS] if return_mode == "all" else MILLISECONDS


def _without_loop(benchmark: Callable[..., Any], function_name: str) -> Callable[..., Any]:
    signature = inspect.signature(benchmark)

    @functools.wraps(benchmark)
    def run(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        for tensor in given.get("grad_to_none") or ():
            tensor.grad = None
        return _run_once(given[function_name], given.get("quantiles"), given.get("return_mode", ""))

    return run


def adapt_triton_testing(testing: Any) -> None:
    for name in [name for name in vars(testing) if name.startswith("do_bench")]:
        setattr(testing, name, _without_loop(getattr(testing, name), "fn"))


def adapt_triton_autotuner(autotuner: Any) -> None:
    original = autotuner.Autotuner.__init__

    @functools.wraps(original)
    def initialize(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        # A choice from the disk would leave configurations unchecked, and one made here must not reach a real GPU.
        self.cache_results = False

    autotuner.Autotuner.__init__ = initialize


def adapt_inductor(benchmarking: Any) -> None:
    benchmarking.inductor_config.autotune_local_cache = False  # for the same reasons
    for kind in list(vars(benchmarking).values()):
        if not (isinstance(kind, type) and issubclass(kind, benchmarking.Benchmarker)):
            continue
        for name, method in list(vars(kind).items()):
            if name.startswith("benchmark_gpu") and "_callable" in inspect.signature(method).parameters:
                setattr(kind, name, _without_loop(method, "_callable"))
