"""A kernel for each shape, type and layout of mma, wmma and wgmma.

Registers are filled from memory and stored as they are, so a result shows the layout as well as the rounding.
"""

import functools
from itertools import product
from random import Random

from device import Kernel, fill_tile
from values import MIXTURES, bits_of, draw

FP8 = ("e4m3", "e5m2")


@functools.cache
def operand(name, type, kind, size):
    return draw(Random(f"{name} {type} {kind}"), type, kind, size)


class Fragment:
    def __init__(self, name, type, elements):
        self.name, self.type = name, type
        self.width = 8 if type == "f64" else 4
        self.count = elements * bits_of(type) // (8 * self.width)
        self.size = self.count * self.width  # for each thread

    def __str__(self):
        return "{" + ", ".join(f"%{self.name}{i}" for i in range(self.count)) + "}"

    def declare(self):
        return f".reg .b{8 * self.width} %{self.name}<{self.count}>;\n"

    def each(self, statement, base, block_size, offset):
        lines = [f"mad.wide.u32 %at, %block, {block_size}, {base};", f"mad.wide.u32 %at, %thread, {self.size}, %at;"]
        for i in range(self.count):
            lines.append(statement.format(8 * self.width, f"%{self.name}{i}", f"[%at+{offset + i * self.width}]"))
        return "\n".join(lines) + "\n"

    def load(self, block_size, offset=0):
        return self.declare() + self.each("ld.global.b{0} {1}, {2};", "%in", block_size, offset)

    def store(self, threads=32):
        return self.each("st.global.b{0} {2}, {1};", "%out", self.size * threads, 0)


def multiply(instruction, types, elements):
    """`types` are those of D, A, B and C; `elements` are a thread's share of A, B and C."""
    d, a, b, c = (Fragment(*of) for of in zip("dabc", types, (elements[2], *elements)))
    block_size = 32 * (a.size + b.size + c.size)
    body = a.load(block_size) + b.load(block_size, 32 * a.size) + c.load(block_size, 32 * (a.size + b.size))
    body += f"{d.declare()}{instruction} {d}, {a}, {b}, {c};\n{d.store()}"
    data = b"".join(
        operand(of.name, of.type, kind, 32 * of.size) for kinds in MIXTURES for of, kind in zip((a, b, c), kinds)
    )
    return instruction, Kernel(body, data, bytes(32 * d.size * len(MIXTURES)), len(MIXTURES))


def mma(m, n, k, types, before="", after="", layouts="row.col", threads=32):
    instruction = f"mma.sync.aligned.m{m}n{n}k{k}.{layouts}{before}.{'.'.join(types)}{after}"
    return multiply(instruction, types, (m * k // threads, n * k // threads, m * n // threads))


def mma_cases():
    for a, b, (d, c) in product(("row", "col"), ("row", "col"), (("f16", "f16"), ("f32", "f16"), ("f32", "f32"))):
        yield mma(8, 8, 4, (d, "f16", "f16", c), layouts=f"{a}.{b}", threads=8)
    for k, (type, sum) in product((8, 16), (("f16", "f16"), ("f16", "f32"), ("bf16", "f32"))):
        yield mma(16, 8, k, (sum, type, type, sum))
    for k in (4, 8):
        yield mma(16, 8, k, ("f32", "tf32", "tf32", "f32"))
    for k, a, b, sum in product((16, 32), FP8, FP8, ("f16", "f32")):
        yield mma(16, 8, k, (sum, a, b, sum))
    for (m, k), rounding in product(((8, 4), (16, 4), (16, 8), (16, 16)), ("", ".rz", ".rm", ".rp")):
        yield mma(m, 8, k, ("f64",) * 4, after=rounding)
    for bits, a, b, (m, depth), clamp in product(
        (8, 4), "su", "su", ((8, 128), (16, 128), (16, 256)), ("", ".satfinite")
    ):
        yield mma(m, 8, depth // bits, ("s32", f"{a}{bits}", f"{b}{bits}", "s32"), before=clamp)
    for (m, k), operation in product(((8, 128), (16, 128), (16, 256)), ("xor", "and")):
        yield mma(m, 8, k, ("s32", "b1", "b1", "s32"), after=f".{operation}.popc")


WMMA = [  # shape, types of A and B, types of C and D
    *(
        (shape, ("f16", "bf16", "s8", "u8"), ("f16", "f32", "s32"))
        for shape in ((16, 16, 16), (8, 32, 16), (32, 8, 16))
    ),
    ((16, 16, 8), ("tf32",), ("f32",)),
    ((8, 8, 4), ("f64",), ("f64",)),
    ((8, 8, 32), ("s4", "u4"), ("s32",)),
    ((8, 8, 128), ("b1",), ("s32",)),
]


def wmma_move(matrix, layout, shape, type, elements, stride):
    fragment = Fragment("f", type, elements)
    room, blocks = 4096, 4 if bits_of(type) > 4 else 1
    suffix = f".sync.aligned.{layout}.{shape}.{type}"
    stride_operand = f", {stride}" if stride else ""
    if matrix == "d":
        body = fragment.load(room) + f"mad.wide.u32 %at, %block, {2 * room}, %out;\n"
        body += f"wmma.store.d{suffix} [%at], {fragment}{stride_operand};"
        name, output = "wmma.store.d", bytes(2 * room * blocks)
    else:
        body = fragment.declare() + f"mad.wide.u32 %at, %block, {room}, %in;\n"
        body += f"wmma.load.{matrix}{suffix} {fragment}, [%at]{stride_operand};\n{fragment.store()}"
        name, output = f"wmma.load.{matrix}", bytes(32 * fragment.size * blocks)
    return f"{name}{suffix}/{stride}", Kernel(body, operand("memory", "u8", "any", room * (blocks + 1)), output, blocks)


def wmma_cases():
    for (m, n, k), inputs, sums in WMMA:
        shape = f"m{m}n{n}k{k}"
        for type in inputs:
            elements = (16, 16, m * n // 32) if type == "f16" else (m * k // 32, n * k // 32, m * n // 32)
            is_sub_byte = bits_of(type) < 8
            layouts = [("row", "col")] if is_sub_byte else list(product(("row", "col"), repeat=2))
            for stride in (0, 256 if is_sub_byte else 48):
                for index, matrix in enumerate("ab"):
                    for layout in sorted({pair[index] for pair in layouts}):
                        yield wmma_move(matrix, layout, shape, type, elements[index], stride)
            for pair in layouts:
                middle = f".sync.aligned.{'.'.join(pair)}.{shape}"
                if type == "f16":
                    for d, c in product(("f16", "f32"), repeat=2):
                        yield multiply(f"wmma.mma{middle}.{d}.{c}", (d, type, type, c), elements)
                    continue
                sum = {"bf16": "f32", "tf32": "f32", "f64": "f64"}.get(type, "s32")
                spellings = {
                    "b1": [(".xor.popc", "", ""), (".and.popc", "", "")],
                    "f64": [("", ".rn", ""), ("", ".rm", "")],
                }.get(type, [("", "", ""), ("", "", ".satfinite")][: 2 if sum == "s32" else 1])
                for operation, rounding, clamp in spellings:
                    instruction = f"wmma.mma{operation}{middle}{rounding}.{sum}.{type}.{type}.{sum}{clamp}"
                    yield multiply(instruction, (sum, type, type, sum), elements)
        for type, matrix, layout, stride in product(sums, "cd", ("row", "col"), (0, 48)):
            yield wmma_move(matrix, layout, shape, type, m * n // 32, stride)


def descriptor(start, leading, stride, swizzle=0, base=0):
    return (
        start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | base << 49 | {0: 0, 128: 1, 64: 2, 32: 3}[swizzle] << 62
    )


def wgmma(n, types, a=(0, 128, 256), b=(0, 128, 256), tail=None, mixtures=MIXTURES[:1], room=16384, clamp="", keep=1):
    """A and B each have `room` bytes of shared memory. With no descriptor, A is in registers."""
    k = 256 // bits_of(types[1])
    if tail is None:
        tail = {"f16": (1, 1, 0, 0), "bf16": (1, 1, 0, 0)}.get(types[1], () if types[0] == "s32" else (1, 1))
    if not a:
        tail = tail[:2] + tail[3:]
    d, registers = Fragment("d", types[0], n // 2), Fragment("a", types[1], k // 2)
    block_size = 2 * room + 128 * d.size
    instruction = f"wgmma.mma_async.sync.aligned.m64n{n}k{k}{clamp}.{'.'.join(types)}"
    instruction += ".and.popc" if types[1] == "b1" else ""
    body = f"""mad.wide.u32 %x0, %block, {block_size}, %in;
{fill_tile(2 * room, 128, "%x0")}{d.load(block_size, 2 * room)}{registers.load(block_size)}
mov.u32 %r0, tile;
bfe.u32 %r0, %r0, 4, 14;
cvt.u64.u32 %x0, %r0;
add.u64 %x1, %x0, {descriptor(*a) if a else 0:#x};
add.u64 %x2, %x0, {descriptor(room + b[0], *b[1:]):#x};
setp.ne.u32 %p1, {keep}, 0;
wgmma.fence.sync.aligned;
{instruction} {", ".join(map(str, (d, "%x1" if a else registers, "%x2", "%p1", *tail)))};
wgmma.commit_group.sync.aligned;
wgmma.wait_group.sync.aligned 0;
{d.store(128)}"""
    data = b"".join(
        operand("a", types[1], kinds[0], room) + operand("b", types[2], kinds[1], room)
        + operand("c", types[0], kinds[2], 128 * d.size)
        for kinds in mixtures
    )  # fmt: skip
    name = f"{instruction}/{a}{b}{tail}{keep}".replace(" ", "")
    return name, Kernel(body, data, bytes(128 * d.size * len(mixtures)), len(mixtures), 128, 2 * room)


def wgmma_cases():
    floats = [("f16", "f16", "f16"), ("f32", "f16", "f16"), ("f32", "bf16", "bf16"), ("f32", "tf32", "tf32")]
    floats += product(("f16", "f32"), FP8, FP8)
    integers = list(product(("s32",), ("s8", "u8"), ("s8", "u8")))
    for types in floats + integers + [("s32", "b1", "b1")]:
        yield wgmma(8, types, mixtures=MIXTURES, room=2048)
        yield wgmma(24, types, a=None, room=2048)
        yield wgmma(16, types, mixtures=MIXTURES[10:13], room=2048, keep=0)
        yield wgmma(32, types, (32, 16, 1024, 128), (64, 16, 1024, 128), room=8192)
    for types in integers:
        yield wgmma(8, types, mixtures=MIXTURES, room=2048, clamp=".satfinite")
    for types, signs in product((floats[1], floats[3], floats[-2]), ((-1, 1), (1, -1), (-1, -1))):
        yield wgmma(8, types, tail=signs + (0, 0) * (types[1] == "f16"), mixtures=MIXTURES[10:14], room=2048)
    half = floats[1]
    for n in (40, 96, 136, 256):
        yield wgmma(n, half)
    for swizzle, transposes in product((0, 32, 64, 128), ((0, 0), (1, 0), (0, 1), (1, 1))):
        tail = (1, 1, *transposes)
        yield wgmma(128, half, (0, 2048, 1024, swizzle), (0, 1024, 512, swizzle), tail)
        yield wgmma(72, floats[2], None, (32, 2048, 1024, swizzle), tail)
        # Patterns that start off their natural boundary, with and without the base offset that says so.
        yield wgmma(32, half, (384, 2048, 1024, swizzle, 3), (640, 1024, 2048, swizzle), tail)
