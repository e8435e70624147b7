"""Each test puts one mistake into a correct program, and the simulated GPU must name it."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import matrix_cases
import programs
import tap
from device import Kernel, wait
from programs import PROGRAMS, words

RUNNER = "import pickle, sys; sys.stdout.buffer.write(pickle.load(sys.stdin.buffer).run())"
DEADLOCK = "returned 702"


def run(kernel, **settings):
    """In a process of its own, since a fault is sticky. Returns the output and the messages."""
    environment = {**os.environ, "CUSHIM_SIM_DETECT": "all", **settings}
    child = subprocess.run(
        [sys.executable, "-c", RUNNER], input=pickle.dumps(kernel), capture_output=True, env=environment,
        cwd=Path(__file__).parent,
    )  # fmt: skip
    return child.stdout, child.stderr.decode()


def changed(kernel, old, new=""):
    assert old in kernel.body
    return replace(kernel, body=kernel.body.replace(old, new))


def expect(kernel, *phrases):
    output, messages = run(kernel)
    assert all(phrase in messages for phrase in phrases), messages
    return output


def half_product(shape="m16n8k16", types="f32.f16.f16.f32"):
    return dict(matrix_cases.mma_cases())[f"mma.sync.aligned.{shape}.row.col.{types}"]


def test_the_correct_programs_are_silent():
    for name, (kernel, expected) in PROGRAMS.items():
        assert run(kernel) == (words(expected), ""), (name, run(kernel)[1])


def test_a_wrong_phase_is_a_deadlock():
    kernel = changed(programs.pipeline, "xor.b32 %r3, %r3, 1;")
    expect(kernel, DEADLOCK, "phase 0 (parity 0) of the mbarrier at offset 8 of shared", "32 of its 32 arrivals")


def test_too_few_bytes_are_a_deadlock():
    expect(changed(programs.multicast, "[bar], 1024", "[bar], 1040"), DEADLOCK, "1040 bytes", "16 too few")


def test_too_many_bytes_are_a_deadlock():
    expect(changed(programs.bulk_round_trip, "[bar], 128", "[bar], 64"), DEADLOCK, "64 too many")


def test_a_cluster_barrier_names_who_is_missing():
    kernel = changed(programs.neighbours, "barrier.cluster.arrive.release;", "@!%first barrier.cluster.arrive;")
    expect(kernel, DEADLOCK, "cluster barrier")


def test_an_mbarrier_must_be_initialized():
    expect(changed(programs.counts, "mbarrier.init.shared.b64 [bar], 5;"), "mbarrier", "not initialized")


def test_an_mbarrier_takes_no_more_arrivals_than_it_expects():
    expect(changed(programs.counts, "[bar], 3", "[bar], 4"), "returned 719", "makes 4 arrivals")


def test_initialization_races_without_a_barrier():
    expect(changed(programs.pipeline, "bar.sync 0; // initialised"), "race condition")


def test_a_relaxed_arrival_at_the_cluster_barrier_orders_nothing():
    expect(changed(programs.neighbours, "arrive.release", "arrive.relaxed"), "race condition")


def test_a_copy_lands_only_when_it_is_waited_for():
    kernel = changed(programs.bulk_round_trip, wait())
    expect(kernel, "race condition")
    assert "uninitialized" in run(kernel, CUSHIM_SIM_DETECT="")[1]


def test_the_source_of_a_bulk_store_is_busy_until_the_wait():
    kernel = changed(programs.bulk_round_trip, "cp.async.bulk.wait_group.read 0;")
    assert expect(kernel, "race condition") == bytes(128)


def test_accumulators_are_stale_until_the_wait():
    for wait_instead in ("", "wgmma.wait_group.sync.aligned 1;"):
        kernel = changed(programs.products, "wgmma.wait_group.sync.aligned 0;", wait_instead)
        expect(kernel, "race condition", "asynchronous read")
        without_race = changed(kernel, "st.shared.u32 [%r10], 0;")
        assert expect(without_race, "still in flight") != words(PROGRAMS["products"][1])


def test_wgmma_races_with_a_store_that_no_barrier_orders():
    expect(changed(programs.products, "fence.proxy.async;\nbar.sync 0;"), "race condition")


def test_registers_run_out():
    expect(Kernel("setmaxnreg.inc.sync.aligned.u32 256;", threads=384), DEADLOCK, "waits for registers")


def test_a_box_starts_at_a_multiple_of_16_bytes():
    expect(changed(programs.multicast, "{0, %r1}", "{1, %r1}"), "returned 715", "multiple of 16 bytes")


def test_a_box_is_aligned_in_shared_memory():
    expect(changed(programs.own_map, "[tile], [%x0", "[tile+64], [%x0"), "returned 716")


def test_a_tensor_that_outgrows_its_allocation_is_out_of_bounds():
    expect(replace(programs.multicast, input=bytes(1024)), "returned 700", "past the end")


def test_a_map_must_be_valid():
    expect(changed(programs.own_map, "[tile+512], 0, 16", "[tile+512], 0, 3"), "invalid tensor map", "12 bytes")


def test_mma_needs_the_whole_warp():
    expect(replace(half_product(), threads=16), "all 32 threads")


def test_an_unwritten_element_spoils_only_its_own_results():
    kernel = changed(half_product(), "ld.global.b32 %a1, [%at+4];", "ld.shared.b32 %a1, [tile];")
    expect(kernel, "returned 700")
    for register, offset in (("%d2", 8), ("%d3", 12)):
        kernel = changed(kernel, f"st.global.b32 [%at+{offset}], {register};")
    assert run(kernel)[1] == ""


def test_wrong_shapes_and_operands_do_not_load():
    expect(changed(half_product(), "m16n8k16", "m16n8k32"), "returned 218")
    expect(changed(half_product(), "{%b0, %b1}", "{%b0}"), "returned 218")


def test_sparse_mma_fails_by_name():
    kernel = changed(changed(half_product(), "mma.sync", "mma.sp.sync"), "%c3};", "%c3}, %thread, 0;")
    expect(changed(kernel, "{%a0, %a1, %a2, %a3}", "{%a0, %a1}"), "returned 801", "mma.sp")


tap.main(globals())
