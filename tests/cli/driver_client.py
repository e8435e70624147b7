"""A program for `cushim simulate` to run. Each argument names a function of this file. With no GPU it does nothing."""

import contextlib
import ctypes
import os
import resource
import sys
from ctypes import byref, c_size_t, c_void_p

PTX = b"""
.version 7.0
.target sm_70
.address_size 64
.file 1 "kernel.cu"
.visible .entry add_one(.param .u64 word) {
  .reg .b64 %at;
  .reg .b32 %value;
  .reg .pred %overflowed;
  .loc 1 2 0
  ld.param.u64 %at, [word];
  ld.global.u32 %value, [%at];
  add.u32 %value, %value, 1;
  st.global.u32 [%at], %value;
  .loc 1 3 0
  setp.eq.u32 %overflowed, %value, 0;
  .loc 1 4 0
  @%overflowed trap;
  .loc 1 3 0
  ret;
}
"""

cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel, memory = c_void_p(), c_void_p(), c_void_p(), c_void_p()


def start():
    cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    cuda.cuModuleLoadData(byref(module), PTX)
    cuda.cuModuleGetFunction(byref(kernel), module, b"add_one")
    cuda.cuMemAlloc_v2(byref(memory), c_size_t(4))
    cuda.cuMemsetD8_v2(memory, 0, c_size_t(4))


def add(blocks=1, offset=0):
    word = c_void_p(memory.value + offset)
    arguments = (c_void_p * 1)(ctypes.addressof(word))
    assert cuda.cuLaunchKernel(kernel, blocks, 1, 1, 1, 1, 1, 0, None, arguments, None) == 0


def race():
    add(blocks=2)


def overrun():
    add(offset=4)


def bad_free():
    assert cuda.cuMemFree_v2(c_void_p(memory.value + 1)) != 0


def bad_memset():
    assert cuda.cuMemsetD8_v2(memory, 0, c_size_t(1 << 30)) != 0


def free():
    cuda.cuMemFree_v2(memory)


def allocate():
    cuda.cuMemAlloc_v2(byref(c_void_p()), c_size_t(4))


def wait():
    cuda.cuCtxSynchronize()


def hold():
    cuda.cushimSimHoldProblems(1)


def use_all_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    with contextlib.suppress(OSError):
        while True:
            os.dup(0)


def fail():
    sys.exit(3)


def vanish():
    os._exit(0)


if cuda.cuInit(0) == 0:
    start()
    for step in sys.argv[1:]:
        globals()[step]()
