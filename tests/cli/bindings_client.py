"""Copies memory and launches a kernel through NVIDIA's own Python bindings."""

from cuda.bindings import driver


def ok(result):
    assert result[0] == driver.CUresult.CUDA_SUCCESS, result
    return result[-1]


ok(driver.cuInit(0))
ok(driver.cuCtxSetCurrent(ok(driver.cuDevicePrimaryCtxRetain(ok(driver.cuDeviceGet(0))))))
memory, back = ok(driver.cuMemAlloc(10)), bytearray(10)
ok(driver.cuMemcpyHtoD(memory, b"round trip", 10))
ok(driver.cuMemcpyDtoH(back, memory, 10))
module = ok(driver.cuModuleLoadData(b".version 8.0\n.target sm_75\n.address_size 64\n.entry k() { ret; }\0"))
ok(driver.cuLaunchKernel(ok(driver.cuModuleGetFunction(module, b"k")), 1, 1, 1, 1, 1, 1, 0, 0, 0, 0))
print(bytes(back), "CUresult." + ok(driver.cuCtxSynchronize()).name)
