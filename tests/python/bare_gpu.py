"""Launches kernels through the driver alone, for tests of the plug-in that have no time to import PyTorch."""

import ctypes

PTX = b"""
.version 7.0
.target sm_70
.address_size 64
.visible .entry store_block(.param .u64 out) {
  .reg .b32 %block;
  .reg .b64 %out;
  ld.param.u64 %out, [out];
  mov.u32 %block, %ctaid.x;
  st.global.u32 [%out], %block;
  ret;
}
"""

cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()


def call(name, *arguments):
    status = getattr(cuda, name)(*arguments)
    if status != 0:
        raise RuntimeError(f"CUDA error {status} from {name}")


call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
call("cuCtxSetCurrent", context)
call("cuModuleLoadData", ctypes.byref(module), PTX)
call("cuModuleGetFunction", ctypes.byref(kernel), module, b"store_block")


def word(value):
    address = ctypes.c_uint64()
    call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(4))
    call("cuMemsetD32_v2", address, value, ctypes.c_size_t(1))
    return address.value


def read(address):
    value = ctypes.c_uint32()
    call("cuMemcpyDtoH_v2", ctypes.byref(value), ctypes.c_uint64(address), ctypes.c_size_t(4))
    return value.value


def store_block(address, blocks=1):
    argument = ctypes.c_uint64(address)
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(argument))
    call("cuLaunchKernel", kernel, blocks, 1, 1, 1, 1, 1, 0, None, arguments, None)


def race():
    store_block(word(0), blocks=2)


def overrun():
    store_block(word(0) + 4)
