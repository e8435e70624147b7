"""Kernels for the bulk and tensor copies, and arguments for the tensor map encoders."""

from dataclasses import replace
from itertools import product
from math import prod
from random import Random

from device import Kernel, TensorMap, dump_tile, fill_tile, wait
from values import draw

# CUtensorMapDataType, in order.
TYPES = ["u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f64", "bf16", "f32.ftz", "tf32", "tf32.ftz"]
WIDTHS = [1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4]
U16, F32 = TYPES.index("u16"), TYPES.index("f32")
ROOM = 8192
NOISE = Random(1).randbytes(1 << 16)


def elements(type, seed):
    type = {"u16": "u8"}.get(type, type.removesuffix(".ftz"))
    random = Random(seed)
    return b"".join(draw(random, type, kind, 256) for kind in ("near one", "tiny", "special", "huge") * 8)


def box_bytes(map):
    if map.corners:
        return prod(map.box) * WIDTHS[map.type]
    counts = [-(-size // step) for size, step in zip(map.box, map.steps)]
    if map.interleave:
        return prod(counts) // counts[-2] * 16 * map.interleave
    return map.box[0] * prod(counts[1:]) * WIDTHS[map.type]


def braces(values):
    return "{" + ", ".join(map(str, values)) + "}"


def load(map, start, data=NOISE, offset=0, pixel=()):
    mode, tail = (".im2col", f", {braces(pixel)}") if map.corners else ("", "")
    body = f"""@%first mbarrier.init.shared.b64 [bar], 1;
{fill_tile(ROOM, source="%out")}
@%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], {box_bytes(map)};
@%first cp.async.bulk.tensor.{len(start)}d.shared::cluster.global{mode}.mbarrier::complete_tx::bytes
  [tile+{offset}], [%map, {braces(start)}], [bar]{tail};
{wait()}{dump_tile(ROOM)}"""
    return name_of("load", map, start, offset, pixel), Kernel(body, data, b"\xee" * ROOM, shared=ROOM, map=map)


def store(map, start, operation="", data=NOISE, before=bytes(1 << 16)):
    opcode = "cp.reduce.async.bulk" if operation else "cp.async.bulk"
    mode = ".im2col_no_offs" if map.corners else ".tile"
    body = f"""{fill_tile(ROOM)}
@%first {opcode}.tensor.{len(start)}d.global.shared::cta{operation}{mode}.bulk_group [%map, {braces(start)}], [tile];
cp.async.bulk.commit_group;
cp.async.bulk.wait_group 0;"""
    return name_of("store" + operation, map, start), Kernel(body, data, before, shared=ROOM, map=map, maps_output=True)


def name_of(verb, map, *more):
    kind = f"{TYPES[map.type]}.{len(map.sizes)}d.swizzle{map.swizzle}.interleave{map.interleave}"
    return f"{verb}.{kind}/{(*vars(map).values(), *more)}".replace(" ", "")


def tensor_cases():
    for swizzle, row in product(range(4), (16, 32, 64, 128)):
        if swizzle == 0 or row <= 16 << swizzle:
            map = TensorMap(U16, (100, 40), (208,), (row // 2, 19), swizzle=swizzle)
            yield from (load(map, (8, 3)), load(map, (-8, 30), offset=384), store(map, (8, 3)), store(map, (96, 30)))
    for type, width in enumerate(WIDTHS):
        map = TensorMap(type, (250 // width, 30), (256,), (256 // width, 16), fill=int(type >= TYPES.index("f16")))
        yield load(map, (0, -2), elements(TYPES[type], 1))
        yield store(replace(map, fill=0), (0, 2), data=elements(TYPES[type], 1))
    for rank in range(1, 6):
        map = TensorMap(F32, (22, 5, 4, 3, 3)[:rank], (96, 512, 2048, 8192), (8, 4, 3, 2, 2)[:rank])
        yield from (load(map, (16, -1, 2, 1, 2)[:rank]), store(map, (16, 2, 2, 1, 2)[:rank]))
        yield load(map, (400, 0, 0, 0, 0)[:rank])
    for steps in ((1, 2, 1), (1, 3, 2), (2, 1, 1)):
        map = TensorMap(F32, (40, 20, 6), (160, 3200), (16, 7, 3), steps)
        yield from (load(map, (4, 15, 1)), store(map, (4, 15, 1)))
    for interleave, swizzle in ((1, 0), (2, 1)):
        map = TensorMap(U16, (12, 6, 5), (512, 4096), (8, 1, 3), interleave=interleave, swizzle=swizzle)
        yield from (load(map, (6, 1, 1)), store(map, (6, 1, 1)), load(replace(map, box=(8, 2, 3)), (1, 1, 3)))
        map = TensorMap(U16, (12, 6, 3, 2), (512, 4096, 16384), (8, 3, 2, 2), (2, 2, 1, 1), interleave, 3)
        yield load(map, (1, 2, 1, 0))
    ties = b"".join((0x3F800000 + (i << 12)).to_bytes(4, "little") for i in range(64))
    yield load(TensorMap(TYPES.index("tf32"), (64,), (), (64,)), (0,), ties)
    for type, operations in {
        "u32": "add min max inc dec and or xor", "s32": "add min max", "u64": "add min max and or xor",
        "s64": "min max", "f16": "add min max", "bf16": "add min max", "f32": "add", "f32.ftz": "add", "tf32": "add",
        "f64": "add",
    }.items():  # fmt: skip
        index = TYPES.index(type)
        map = TensorMap(index, (256 // WIDTHS[index], 30), (256,), (256 // WIDTHS[index], 16))
        for operation in operations.split():
            yield store(map, (0, 16), "." + operation, elements(type, 1), elements(type, 2))


def im2col_cases():
    for steps, corners, start, pixel in (
        ((1, 1, 1, 1), ((0, 0), (0, 0)), (0, 2, 1, 0), (0, 0)),
        ((1, 1, 1, 1), ((-1, -1), (-1, -1)), (8, -1, -1, 0), (2, 1)),
        ((1, 1, 1, 1), ((-1, 0), (-2, 1)), (16, 3, 4, 1), (1, 0)),
        ((1, 2, 3, 1), ((-1, -2), (0, -1)), (0, 1, 1, 0), (1, 1)),
    ):
        map = TensorMap(U16, (24, 7, 6, 3), (64, 512, 4096), (16, 50), steps, corners=corners)
        yield from (load(map, start, pixel=pixel), load(replace(map, swizzle=1), start, pixel=pixel))
    yield load(TensorMap(U16, (24, 9, 8), (64, 1024), (16, 40), corners=((-2,), (1,))), (0, 3, 1), pixel=(1,))
    deep = TensorMap(U16, (24, 4, 3, 3, 2), (64, 256, 1024, 4096), (8, 64), corners=((-1, 0, -1), (0, -1, 0)))
    yield load(deep, (0, 1, 0, 1, 0), pixel=(1, 0, 1))
    yield store(TensorMap(U16, (24, 7, 6, 3), (64, 512, 4096), (16, 50), corners=((0, 0), (0, 0))), (16, 2, 1, 1))


def reduce_cases():
    for type, operations in {
        "u32": "add min max inc dec", "s32": "add min max", "u64": "add min max", "s64": "min max", "b32": "and or xor",
        "b64": "and or xor", "f16": "add.noftz min max", "bf16": "add.noftz min max", "f32": "add", "f64": "add",
    }.items():  # fmt: skip
        for operation in operations.split():
            instruction = f"cp.reduce.async.bulk.global.shared::cta.bulk_group.{operation}.{type}"
            body = f"{fill_tile(ROOM)}@%first {instruction} [%out], [tile], {ROOM - 16};\n"
            body += "cp.async.bulk.commit_group;\ncp.async.bulk.wait_group 0;"
            yield instruction, Kernel(body, elements(type, 1), elements(type, 2), shared=ROOM)


def encoder_cases():
    """Each changes a valid map in a way that is near one of the encoders' limits."""
    tiled = TensorMap(F32, (64, 64, 4), (256, 16384), (8, 8, 2))
    im2col = replace(tiled, box=(8, 16), corners=((0,), (0,)))
    shared = {
        "type": (0, 12, 13, 14, 15, 16, -1),
        "sizes": [(64,) * rank for rank in range(7)]
        + [(n, 64, 4) for n in (0, 1, 1 << 32, (1 << 32) + 1)]
        + [(64, 64, 0)],
        "strides": [(n, 16384) for n in (0, 8, 16, 24, (1 << 40) - 16, 1 << 40)]
        + [(256, 16), (256, 8), (256, 1 << 40)],
        "steps": [(0, 1, 1), (2, 1, 1), (8, 1, 1), (9, 1, 1), (1, 0, 1), (1, 8, 1), (1, 1, 9)],
        "interleave": (1, 2, 3),
        "swizzle": range(1, 8),
        "promotion": (3, 4),
        "fill": (1, 2),
        "offset": (8, 16, 1 << 48, 1 << 57),
        "misalignment": (8, 32, 64),
    }
    for map in (tiled, im2col):
        for key, values in shared.items():
            yield from (replace(map, **{key: value}) for value in values)
        yield from (replace(map, type=type, fill=1, box=(16, 8, 2)[: len(map.box)]) for type in range(13))
        for interleave, swizzle, inner in product(range(3), range(4), (1, 2, 4, 8, 12, 16, 20, 32, 36)):
            yield replace(map, interleave=interleave, swizzle=swizzle, box=(inner, *map.box[1:]))
        for interleave, offset, stride in product((1, 2), (0, 16), (256, 272)):
            yield replace(map, interleave=interleave, swizzle=1, offset=offset, strides=(stride, 32768))
    yield from (replace(tiled, sizes=(64,) * rank, box=(8,) * rank, interleave=1) for rank in (2, 3))
    yield from (replace(tiled, sizes=(8,) * rank, box=(4,) * rank) for rank in (4, 5, 6))
    for box in ((0, 8, 2), (256, 8, 2), (260, 8, 2), (8, 0, 2), (8, 256, 2), (8, 257, 2), (256, 256, 256)):
        yield replace(tiled, box=box)
    for rows, steps in product((128, 224, 227, 228, 229, 256), ((1, 1, 1), (1, 2, 1), (2, 1, 1))):
        yield replace(tiled, box=(256, rows, 1), steps=steps)
    yield from (replace(tiled, box=(256, rows, 2), steps=(1, 2, 1)) for rows in (228, 229, 230))
    yield replace(tiled, box=(256, 256, 256), steps=(1, 1, 8))
    yield replace(tiled, box=(256, 256, 4), steps=(1, 1, 8))
    for box in ((0, 16), (256, 16), (260, 16), (8, 0), (8, 1024), (8, 1025), (256, 228), (256, 229)):
        yield replace(im2col, box=box)
    for rank, limit in ((3, 1 << 15), (4, 128), (5, 16)):
        for lower, upper in ((-limit, limit - 1), (-limit - 1, 0), (0, limit), (4, -3), (4, -4), (4, -5)):
            yield replace(im2col, sizes=(8,) * rank, corners=((lower,) * 3, (upper,) * 3))
