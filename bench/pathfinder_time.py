"""Prints how long NVIDIA's cuda-pathfinder takes to find a library, without its import and without loading."""

import ctypes
import importlib
import sys
import time
from typing import Any


class TimedLibrary(ctypes.CDLL):
    loading = 0.0

    def __init__(self, *arguments: Any, **options: Any) -> None:
        start = time.perf_counter()
        super().__init__(*arguments, **options)
        TimedLibrary.loading += time.perf_counter() - start


def main() -> None:
    pathfinder = importlib.import_module("cuda.pathfinder")
    vars(ctypes)["CDLL"] = TimedLibrary
    start = time.perf_counter()
    pathfinder.load_nvidia_dynamic_lib(sys.argv[1])
    print("seconds", time.perf_counter() - start - TimedLibrary.loading)


if __name__ == "__main__":
    main()
