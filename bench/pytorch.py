"""pytorch.py DEVICE: prints the seconds that importing PyTorch takes, and a small operator on that device."""

import sys
import time
import timeit

started = time.perf_counter()
import torch  # noqa: E402

print("import", time.perf_counter() - started)
x = torch.ones(16, device=sys.argv[1])
print("operator", min(timeit.repeat(lambda: x + x, number=500, repeat=5)) / 500)
