"""Every generated kernel and tensor map, against what a real Hopper GPU gave.

To record again, on such a GPU: PYTHONPATH=../../support python3 replay_test.py --record > gpu_record.txt
"""

import sys
import zlib
from pathlib import Path

import copy_cases
import matrix_cases
import tap
from device import need_hopper, upload

FAMILIES = {
    "mma": matrix_cases.mma_cases,
    "wmma": matrix_cases.wmma_cases,
    "wgmma": matrix_cases.wgmma_cases,
    "tiled": copy_cases.tensor_cases,
    "im2col": copy_cases.im2col_cases,
    "reduce": copy_cases.reduce_cases,
}


def observe(family):
    """A line for each instruction, with a checksum of its kernels' output. The encoders' statuses are a digit each."""
    if family == "encoders":
        address = upload(bytes(256)).value
        statuses = "".join(str(map.encode(address)[0]) for map in copy_cases.encoder_cases())
        return [f"encoders {start} {statuses[start : start + 50]}" for start in range(0, len(statuses), 50)]
    checksums = {}
    for name, kernel in FAMILIES[family]():
        group = name.partition("/")[0].replace(".sync.aligned", "")
        checksums[group] = zlib.crc32(kernel.run(), checksums.get(group, 0))
    return [f"{family} {group} {checksum:08x}" for group, checksum in checksums.items()]


def replay(family):
    need_hopper()
    lines = Path(__file__).with_name("gpu_record.txt").read_text().splitlines()
    recorded = [line for line in lines if line.split()[0] == family]
    differences = [(ours, theirs) for ours, theirs in zip(observe(family), recorded, strict=True) if ours != theirs]
    assert not differences, differences


def test_mma_has_the_layouts_and_rounding_of_the_hardware():
    replay("mma")


def test_wmma_has_the_layouts_and_rounding_of_the_hardware():
    replay("wmma")


def test_wgmma_follows_descriptors_and_rounds_as_the_hardware_does():
    replay("wgmma")


def test_tiled_copies_swizzle_fill_and_reduce():
    replay("tiled")


def test_im2col_copies_walk_the_pixels():
    replay("im2col")


def test_bulk_reductions():
    replay("reduce")


def test_the_encoders_refuse_what_the_real_ones_do():
    replay("encoders")


if __name__ == "__main__":
    if sys.argv[1:] == ["--record"]:
        print(*(line for family in [*FAMILIES, "encoders"] for line in observe(family)), sep="\n")
    else:
        tap.main(globals())
