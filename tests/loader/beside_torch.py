"""Fails unless cushim, asked first, takes the very libraries that PyTorch then loads. Its argument is the plug-in."""

import collections
import ctypes
import importlib
import re
import sys
from pathlib import Path

plugin = ctypes.CDLL(sys.argv[1])
plugin.plugin_takes_each_handle.restype = ctypes.c_bool
assert plugin.plugin_takes_each_handle()
torch = importlib.import_module("torch")
image = torch.ones(1, 8, 8, 8, device="cuda")
assert torch.nn.functional.conv2d(image @ image, image).item() == 8 * 512

copies = collections.defaultdict(set)
for path, name in re.findall(
    r"(/\S+/(libcublas|libcublasLt|libcudnn|libnvrtc)\.so\S*)", Path("/proc/self/maps").read_text()
):
    copies[name].add(path)
print(*sorted(set().union(*copies.values())), sep="\n")
assert [len(copies[name]) for name in ("libcublas", "libcublasLt", "libcudnn")] == [1, 1, 1]
