"""Each test puts one mistake into a correct program, and the simulated GPU must name it."""

from dataclasses import replace

import matrix_cases
import programs
import tap
from child import changed, expect, run
from device import wait
from programs import PROGRAMS, words

DEADLOCK = "returned 702"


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
    assert "uninitialized" in run(kernel, CUSHIM_SIM_DETECT="none")[1]


def test_the_source_of_a_bulk_store_is_busy_until_the_wait():
    kernel = changed(programs.bulk_round_trip, "cp.async.bulk.wait_group.read 0;")
    assert expect(kernel, "race condition") == bytes(128)


def test_the_operands_of_a_wgmma_are_busy_until_the_wait():
    expect(changed(programs.products, programs.WGMMA_WAIT, "st.shared.u32 [tile], 0;"), "race condition")


def test_wgmma_races_with_a_store_that_no_barrier_orders():
    expect(changed(programs.products, "fence.proxy.async;\nbar.sync 0;"), "race condition")


def test_registers_run_out():
    expect(changed(programs.registers, "u32 104", "u32 112"), DEADLOCK, "waits for registers", "only 104")
    expect(changed(programs.registers, "setmaxnreg.dec.sync.aligned.u32 24;"), DEADLOCK, "only 64")


def test_a_thread_waits_only_on_its_own_blocks_mbarrier():
    remote = "cvt.u64.u32 %x0, %r12; cvta.shared.u64 %x0, %x0; mbarrier.test_wait.parity.b64 %p0, [%x0], 0;"
    expect(replace(programs.multicast, body=programs.START_CLUSTER + remote), "returned 715", "another block")


def test_cp_async_lands_only_when_its_mbarrier_is_waited_for():
    kernel = changed(programs.arrival_of_copies, wait(), "bar.sync 1;")
    expect(kernel, "race condition")
    assert "uninitialized" in run(kernel, CUSHIM_SIM_DETECT="none")[1]
    own_wait = changed(kernel, "bar.sync 1;", "cp.async.wait_all; bar.sync 1;")
    assert run(own_wait) == (words(PROGRAMS["arrival of copies"][1]), "")


def test_a_peer_must_have_started():
    kernel = changed(programs.neighbours, "barrier.cluster.arrive.release;\nbarrier.cluster.wait.acquire;")
    expect(kernel, "returned 719", "may not have started")


def test_a_peer_must_not_exit_whichever_block_runs_first():
    for reader in (0, 1):
        only_one = f"setp.ne.u32 %p0, %block, {reader}; @%p0 ret; mov.u32 %r1, %cluster_ctarank;"
        kernel = changed(programs.neighbours, "mov.u32 %r1, %cluster_ctarank;", only_one)
        expect(kernel, "returned 719", "exited")
    expect(changed(programs.neighbours, programs.CLUSTER_SYNC), "returned 719", "exited")


def test_threads_may_initialize_an_mbarrier_alike():
    kernel = changed(programs.pipeline, "@%first mbarrier.init", "mbarrier.init")
    assert run(kernel) == (words(PROGRAMS["pipeline"][1]), "")
    expect(changed(kernel, "[bar], 32", "[bar], %thread"), "race condition")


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
