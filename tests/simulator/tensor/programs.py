"""Small correct programs that synchronise through mbarriers, clusters and asynchronous groups, each with its result."""

import struct
from dataclasses import replace

from device import Kernel, TensorMap, dump_tile, fill_tile, wait


def words(values):
    return b"".join(struct.pack("<I", value) for value in values)


COUNTING = words(range(4096))
CLUSTER_SYNC = "barrier.cluster.arrive;\nbarrier.cluster.wait;\n"
STORE_RESULT = """mov.u32 %r14, %ntid.x;
mad.lo.u32 %r14, %block, %r14, %thread;
mad.wide.u32 %at, %r14, 4, %out;
st.global.u32 [%at], %r15;
"""
OWN_SLOT = "mov.u32 %r10, tile;\nmad.lo.u32 %r10, %thread, 4, %r10;\n"
START_CLUSTER = """@%first mbarrier.init.shared.b64 [bar], 1;
fence.mbarrier_init.release.cluster;
barrier.cluster.arrive.relaxed.aligned;
barrier.cluster.wait.aligned;
xor.b32 %r11, %block, 1;
mov.u32 %r12, bar;
mapa.shared::cluster.u32 %r12, %r12, %r11;
"""

# Warp 1 hands five values to warp 0 through one slot. bar says that it is full, and bar+8 that it is empty.
pipeline = Kernel(
    f"""@%first mbarrier.init.shared.b64 [bar], 32;
@%first mbarrier.init.shared.b64 [bar+8], 32;
bar.sync 0; // initialised
and.b32 %r0, %thread, 31;
mov.u32 %r1, tile;
mad.lo.u32 %r1, %r0, 4, %r1;
mov.u32 %r2, 0;
mov.u32 %r15, 0;
setp.lt.u32 %p1, %thread, 32;
trip: and.b32 %r3, %r2, 1;
@%p1 bra consume;
xor.b32 %r3, %r3, 1; // the first trip finds it empty
{wait("%r3", "bar+8")}
mul.lo.u32 %r4, %r2, %r0;
st.shared.u32 [%r1], %r4;
mbarrier.arrive.release.cta.shared.b64 _, [bar];
bra next;
consume: {wait("%r3")}
ld.shared.u32 %r4, [%r1];
add.u32 %r15, %r15, %r4;
mbarrier.arrive.shared.b64 _, [bar+8];
next: add.u32 %r2, %r2, 1;
setp.lt.u32 %p2, %r2, 5;
@%p2 bra trip;
{STORE_RESULT}""",
    threads=64,
)

# The bits of the result are the answers of test_wait, and above them is a pending count.
counts = Kernel(
    f"""@!%first ret;
mbarrier.init.shared.b64 [bar], 5;
mbarrier.arrive.noComplete.shared.b64 %x0, [bar], 2;
mbarrier.pending_count.b64 %r15, %x0;
mbarrier.arrive_drop.shared.b64 %x0, [bar], 2;
mbarrier.test_wait.shared.b64 %p1, [bar], %x0;
mbarrier.expect_tx.shared.b64 [bar], 100;
mbarrier.arrive.shared.b64 %x0, [bar];
mbarrier.test_wait.shared.b64 %p2, [bar], %x0;
mbarrier.complete_tx.shared.b64 [bar], 100;
mbarrier.test_wait.shared.b64 %p3, [bar], %x0;
mbarrier.arrive.shared.b64 %x0, [bar], 3;
mbarrier.test_wait.parity.shared.b64 %p0, [bar], 1;
mbarrier.inval.shared.b64 [bar];
shl.b32 %r15, %r15, 4;
@%p0 or.b32 %r15, %r15, 8;
@%p1 or.b32 %r15, %r15, 1;
@%p2 or.b32 %r15, %r15, 2;
@%p3 or.b32 %r15, %r15, 4;
{STORE_RESULT}""",
    output=bytes(4),
)

arrival_of_copies = Kernel(
    f"""@%first mbarrier.init.shared.b64 [bar], 32;
bar.sync 0;
{OWN_SLOT}mad.wide.u32 %at, %thread, 4, %in;
cp.async.ca.shared.global [%r10], [%at], 4;
cp.async.mbarrier.arrive.shared.b64 [bar];
mov.u32 %r11, bar;
cp.async.mbarrier.arrive.noinc.b64 [%r11];
{wait()}xor.b32 %r10, %r10, 4;
ld.shared.u32 %r15, [%r10];
{STORE_RESULT}""",
    COUNTING,
    bytes(128),
)

bulk_round_trip = Kernel(
    f"""@%first mbarrier.init.shared.b64 [bar], 1;
fence.proxy.async;
bar.sync 0;
griddepcontrol.wait;
@%first cp.async.bulk.prefetch.L2.global [%in], 128;
@%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 128;
@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%in], 128, [bar];
{wait()}{OWN_SLOT}ld.shared.u32 %r0, [%r10];
add.u32 %r0, %r0, 7;
st.shared.u32 [%r10], %r0;
fence.proxy.async;
bar.sync 1;
@%first cp.async.bulk.global.shared::cta.bulk_group [%out], [tile], 128;
cp.async.bulk.commit_group;
cp.async.bulk.wait_group.read 0;
griddepcontrol.launch_dependents;
bar.sync 2;
st.shared.u32 [%r10], 0;""",
    COUNTING,
    bytes(128),
)

# Each block reads the next one's shared memory, through a generic address, and adds that block's rank.
neighbours = Kernel(
    f"""{OWN_SLOT}mad.lo.u32 %r0, %block, 100, %thread;
st.shared.u32 [%r10], %r0;
barrier.cluster.arrive.release;
barrier.cluster.wait.acquire;
mov.u32 %r1, %cluster_ctarank;
add.u32 %r1, %r1, 1;
and.b32 %r1, %r1, 3;
cvt.u64.u32 %x0, %r10;
cvta.shared.u64 %x0, %x0;
mapa.u64 %x0, %x0, %r1;
ld.u32 %r15, [%x0];
getctarank.u64 %r2, %x0;
mad.lo.u32 %r15, %r2, 10000, %r15;
{STORE_RESULT}{CLUSTER_SYNC}""",
    output=bytes(1024),
    blocks=8,
    cluster=4,
)

# Each block fetches half of the tile for both.
multicast = Kernel(
    f"""{START_CLUSTER}@%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 1024;
mov.u32 %r0, tile;
mad.lo.u32 %r0, %block, 512, %r0;
shl.b32 %r1, %block, 3;
@%first cp.async.bulk.prefetch.tensor.2d.L2.global [%map, {{0, %r1}}];
@%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster
  [%r0], [%map, {{0, %r1}}], [bar], 3;
{wait()}{dump_tile(1024)}{CLUSTER_SYNC}""",
    COUNTING,
    bytes(2048),
    blocks=2,
    cluster=2,
    map=TensorMap(2, (32, 16), (128,), (16, 8)),
)

# Each block stores into the other's first 128 bytes, adds to the next 128, and copies and adds 128 more each.
remote_stores = Kernel(
    f"""{fill_tile(1024)}{START_CLUSTER}{CLUSTER_SYNC}{OWN_SLOT}
@%first mbarrier.arrive.expect_tx.shared::cluster.b64 _, [%r12], 512;
mapa.shared::cluster.u32 %r10, %r10, %r11;
st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r10], %block, [%r12];
red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%r10+128], %block, [%r12];
@%first cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%r10+256], [tile+512], 128, [%r12];
@%first cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes.add.u32
  [%r10+384], [tile+512], 128, [%r12];
{wait(qualifiers=".acquire.cluster")}{dump_tile(512)}{CLUSTER_SYNC}""",
    COUNTING,
    bytes(1024),
    blocks=2,
    cluster=2,
)

MAP_FIELDS = """global_address.b64 %in; rank.b32 1; box_dim.b32 0, 16; box_dim.b32 1, 8; global_dim.b32 0, 12;
global_dim.b32 1, 100; global_stride.b64 0, 256; element_stride.b32 0, 1; element_stride.b32 1, 1; elemtype.b32 2;
interleave_layout.b32 0; swizzle_mode.b32 0; fill_mode.b32 0"""


def replace_in_map(field):
    name, type, value = field.strip().replace(".", " ").split(" ", 2)
    return f"@%first tensormap.replace.tile.{name}.shared::cta.b1024.{type} [tile+512], {value};\n"


# The map is built in shared memory, as Triton does it, and kept after the input.
own_map = Kernel(
    f"""@%first mbarrier.init.shared.b64 [bar], 1;
{OWN_SLOT}st.shared.u32 [%r10+512], 0;
bar.sync 0;
{"".join(map(replace_in_map, MAP_FIELDS.split(";")))}
add.u64 %x0, %in, 8192;
tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%x0], [tile+512], 128;
fence.proxy.tensormap::generic.acquire.gpu [%x0], 128;
@%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 512;
@%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%x0, {{0, 2}}], [bar];
{wait()}{dump_tile(512)}""",
    COUNTING,
    bytes(512),
)

# Two products of ones, whose accumulators are copied while they are in flight, as compilers do round a loop.
WGMMA = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16"
WGMMA_WAIT = "wgmma.wait_group.sync.aligned 0;"
products = Kernel(
    f""".reg .f32 %d<4>, %e<4>;
setmaxnreg.dec.sync.aligned.u32 56;
{fill_tile(2048, 128)}mov.u32 %r0, tile;
bfe.u32 %r0, %r0, 4, 14;
cvt.u64.u32 %x0, %r0;
or.b64 %x0, %x0, 0x1000080000;
{"".join(f"mov.f32 %d{i}, 1.0;" for i in range(4))}
wgmma.fence.sync.aligned;
{WGMMA} {{%d0, %d1, %d2, %d3}}, %x0, %x0, 1, 1, 1, 0, 0;
wgmma.commit_group.sync.aligned;
{"".join(f"mov.f32 %e{i}, %d{i};" for i in range(4))}
{WGMMA} {{%e0, %e1, %e2, %e3}}, %x0, %x0, 1, 1, 1, 0, 0;
wgmma.commit_group.sync.aligned;
mov.f32 %d0, %e3;
{WGMMA_WAIT}
cvt.rzi.u32.f32 %r15, %d0;
{STORE_RESULT}bar.sync 1;
{OWN_SLOT}st.shared.u32 [%r10], 0;""",
    struct.pack("<e", 1) * 1024,
    bytes(512),
    threads=128,
    shared=2048,
    directives=".maxntid 128 .maxnreg 64",
)


# The second warpgroup takes the registers that the first gives back.
registers = Kernel(
    f"""setp.lt.u32 %p0, %thread, 128;
@%p0 bra give;
setmaxnreg.inc.sync.aligned.u32 104;
bra done;
give: setmaxnreg.dec.sync.aligned.u32 24;
done: shr.u32 %r15, %thread, 7;
{STORE_RESULT}""",
    output=bytes(1024),
    threads=256,
    directives=".maxnreg 64",
)

# The top byte of a shared address is its block's rank.
ranks = Kernel(f"mov.u32 %r15, tile;\nshr.u32 %r15, %r15, 24;\n{STORE_RESULT}", output=bytes(512), blocks=4, cluster=4)


def after_remote_stores(other):
    return [other] * 32 + [i + other for i in range(32, 64)] + [*range(128, 160), *range(224, 288, 2)]


PROGRAMS = {
    "pipeline": (pipeline, [10 * lane for lane in range(32)] + [0] * 32),
    "counts": (counts, [5 << 4 | 0b1100]),
    "arrival of copies": (arrival_of_copies, [lane ^ 1 for lane in range(32)]),
    "bulk round trip": (bulk_round_trip, range(7, 39)),
    "neighbours": (neighbours, [(b + 1) % 4 * 10100 + b // 4 * 400 + lane for b in range(8) for lane in range(32)]),
    "multicast": (multicast, [32 * row + column for row in range(16) for column in range(16)] * 2),
    "remote stores": (remote_stores, after_remote_stores(1) + after_remote_stores(0)),
    "own map": (own_map, [(64 * row + column) * (column < 12) for row in range(2, 10) for column in range(16)]),
    "products": (products, [33] * 128),
    "products with no wait": (replace(products, body=products.body.replace(WGMMA_WAIT, "")), [33] * 128),
    "registers": (registers, [0] * 128 + [1] * 128),
    "ranks": (ranks, [rank for rank in range(4) for _ in range(32)]),
}
