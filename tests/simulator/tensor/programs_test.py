"""The correct programs, on either kind of GPU."""

import ctypes
from dataclasses import replace

import tap
from device import TensorMap, driver, need_hopper, upload
from programs import PROGRAMS, multicast, words

INVALID_VALUE = 1


def check(name):
    need_hopper()
    kernel, expected = PROGRAMS[name]
    assert kernel.run() == words(expected)


def test_an_mbarrier_goes_through_phases():
    check("pipeline")


def test_an_mbarrier_counts_arrivals_drops_and_bytes():
    check("counts")


def test_cp_async_arrives_at_an_mbarrier():
    check("arrival of copies")


def test_bulk_copies_go_both_ways():
    check("bulk round trip")


def test_blocks_of_a_cluster_read_each_other():
    check("neighbours")


def test_a_tensor_copy_is_multicast():
    check("multicast")


def test_stores_and_reductions_reach_another_block():
    check("remote stores")


def test_a_kernel_builds_its_own_tensor_map():
    check("own map")


def test_accumulators_may_be_copied_in_flight():
    check("products")


def test_an_accumulator_that_is_read_early_is_waited_for():
    check("products with no wait")


def test_warps_pass_registers_on():
    check("registers")


def test_a_shared_address_holds_the_rank_of_its_block():
    check("ranks")


def test_a_tensor_map_takes_another_address():
    class Moved(TensorMap):
        def encode(self, address):
            encoded = super().encode(upload(bytes(16)).value)[1]
            assert driver().cuTensorMapReplaceAddress(encoded, ctypes.c_uint64(address + 8)) == INVALID_VALUE
            return driver().cuTensorMapReplaceAddress(encoded, ctypes.c_uint64(address)), encoded

    need_hopper()
    assert replace(multicast, map=Moved(**vars(multicast.map))).run() == words(PROGRAMS["multicast"][1])


tap.main(globals())
