"""Runs PTX through whichever CUDA driver the process finds: the real one, or the one under CUSHIM_DRIVER_PATH."""

import ctypes
import functools
import os
from dataclasses import dataclass, field

import tap

COMPUTE_CAPABILITY_MAJOR = 75
JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE = 5, 6


class CudaError(Exception):
    pass


@functools.cache
def driver():
    cuda = ctypes.CDLL(os.path.join(os.environ.get("CUSHIM_DRIVER_PATH", ""), "libcuda.so.1"))
    context = ctypes.c_void_p()
    if cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) or cuda.cuCtxSetCurrent(context):
        raise OSError("the driver does not start")
    return cuda


def call(name, *arguments):
    if code := getattr(driver(), name)(*arguments):
        raise CudaError(f"{name} returned {code}")


def need_hopper():
    major = ctypes.c_int()
    try:
        call("cuDeviceGetAttribute", ctypes.byref(major), COMPUTE_CAPABILITY_MAJOR, 0)
    except OSError as error:
        if "CUSHIM_DRIVER_PATH" in os.environ:
            raise
        raise tap.Skip("there is no GPU") from error
    if major.value != 9:
        raise tap.Skip("it needs a Hopper GPU")


def upload(data):
    address = ctypes.c_uint64()
    call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(len(data)))
    call("cuMemcpyHtoD_v2", address, data, ctypes.c_size_t(len(data)))
    return address


@dataclass
class TensorMap:
    """The arguments of cuTensorMapEncodeTiled or, with `corners`, of cuTensorMapEncodeIm2col."""

    type: int
    sizes: tuple
    strides: tuple
    box: tuple  # for im2col: channels and pixels
    steps: tuple = (1,) * 6
    interleave: int = 0
    swizzle: int = 0
    promotion: int = 0
    fill: int = 0
    corners: tuple = ()
    offset: int = 0  # of the tensor in its buffer
    misalignment: int = 0  # of the map itself

    def encode(self, address):
        """Returns the driver's status and the map."""
        room = ctypes.create_string_buffer(512)
        encoded = (ctypes.c_char * 128).from_buffer(room, -ctypes.addressof(room) % 128 + self.misalignment)
        wide, narrow = ctypes.c_uint64 * 6, ctypes.c_uint32 * 6
        tensor = (
            self.type,
            len(self.sizes),
            ctypes.c_uint64(address + self.offset),
            wide(*self.sizes),
            wide(*self.strides),
        )
        modes = narrow(*self.steps), self.interleave, self.swizzle, self.promotion, self.fill
        if self.corners:
            corners = [narrow(*corner) for corner in self.corners]
            return driver().cuTensorMapEncodeIm2col(encoded, *tensor, *corners, *self.box, *modes), encoded
        return driver().cuTensorMapEncodeTiled(encoded, *tensor, narrow(*self.box), *modes), encoded


@dataclass
class Kernel:
    """A body of PTX that starts with %in, %out, %thread and %block set, and `tile` and `bar` in shared memory."""

    body: str
    input: bytes = b"\0"
    output: bytes = field(default=bytes(256))  # as it is before the launch
    blocks: int = 1
    threads: int = 32
    shared: int = 1024
    cluster: int = 0
    target: str = "sm_90a"
    map: TensorMap | None = None  # its generic address is in %map
    maps_output: bool = False
    directives: str = ""

    def ptx(self):
        cluster = f".reqnctapercluster {self.cluster}, 1, 1" if self.cluster else ""
        return f""".version 8.7
.target {self.target}
.address_size 64
.entry test(.param .u64 in, .param .u64 out, .param .align 64 .b8 map[128]) {cluster} {self.directives} {{
.shared .align 1024 .b8 tile[{self.shared}];
.shared .align 16 .b64 bar[4];
.reg .b64 %in, %out, %map, %at, %x<4>;
.reg .b32 %thread, %block, %r<16>;
.reg .pred %p<4>, %first;
ld.param.u64 %in, [in];
ld.param.u64 %out, [out];
mov.u64 %map, map;
cvta.param.u64 %map, %map;
mov.u32 %thread, %tid.x;
mov.u32 %block, %ctaid.x;
setp.eq.u32 %first, %thread, 0;
{self.body}
ret;
}}
"""

    def run(self):
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        log = ctypes.create_string_buffer(4096)
        options = (
            (ctypes.c_int * 2)(JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE),
            (ctypes.c_void_p * 2)(ctypes.addressof(log), len(log)),
        )
        if code := driver().cuModuleLoadDataEx(ctypes.byref(module), self.ptx().encode(), 2, *options):
            raise CudaError(f"cuModuleLoadDataEx returned {code}: {log.value.decode()}")
        call("cuModuleGetFunction", ctypes.byref(function), module, b"test")
        source, result = upload(self.input), upload(self.output)
        encoded = ctypes.create_string_buffer(128)
        if self.map:
            status, encoded = self.map.encode((result if self.maps_output else source).value)
            if status:
                raise CudaError(f"the tensor map was refused with {status}")
        parameters = (ctypes.c_void_p * 3)(*map(ctypes.addressof, (source, result, encoded)))
        call("cuLaunchKernel", function, self.blocks, 1, 1, self.threads, 1, 1, 0, None, parameters, None)
        host = ctypes.create_string_buffer(len(self.output))
        call("cuCtxSynchronize")
        call("cuMemcpyDtoH_v2", host, result, ctypes.c_size_t(len(self.output)))
        call("cuMemFree_v2", source)
        call("cuMemFree_v2", result)
        call("cuModuleUnload", module)
        return host.raw


def fill_tile(size, threads=32, source="%in"):
    """PTX that copies `size` bytes into the tile, and makes them visible to the asynchronous units."""
    return f"""
shl.b32 %r0, %thread, 4;
fill: cvt.u64.u32 %at, %r0;
add.u64 %at, %at, {source};
ld.global.v4.b32 {{%r4, %r5, %r6, %r7}}, [%at];
mov.u32 %r1, tile;
add.u32 %r1, %r1, %r0;
st.shared.v4.b32 [%r1], {{%r4, %r5, %r6, %r7}};
add.u32 %r0, %r0, {16 * threads};
setp.lt.u32 %p0, %r0, {size};
@%p0 bra fill;
fence.proxy.async;
bar.sync 0;
"""


def dump_tile(size):
    """PTX for one warp, which copies `size` bytes of the tile to the block's part of the output."""
    return f"""
shl.b32 %r0, %thread, 4;
dump: mov.u32 %r1, tile;
add.u32 %r1, %r1, %r0;
ld.shared.v4.b32 {{%r4, %r5, %r6, %r7}}, [%r1];
mad.lo.u32 %r1, %block, {size}, %r0;
cvt.u64.u32 %at, %r1;
add.u64 %at, %at, %out;
st.global.v4.b32 [%at], {{%r4, %r5, %r6, %r7}};
add.u32 %r0, %r0, 512;
setp.lt.u32 %p0, %r0, {size};
@%p0 bra dump;
"""


def wait(parity=0, barrier="bar", qualifiers=""):
    return (
        f"{{ again: mbarrier.try_wait.parity{qualifiers}.shared.b64 %p3, [{barrier}], {parity};\n@!%p3 bra again; }}\n"
    )
