"""Operators in CUDA graphs.

A captured operator is a node that waits for Python, and replay() computes each as its turn comes. The driver never
calls Python for it, since one of the two would then wait for the other's lock.
"""

from __future__ import annotations

import ctypes
import threading
import time
from typing import Any, Callable, NamedTuple

import torch

from cushim import driver
from cushim.pytorch.calls import Call, Computed, Operand, Output, check, store
from cushim.pytorch.operators import Arguments, leaves
from cushim.pytorch.philox import Philox

_ALL_USES = driver.READ | driver.COPIED | driver.WRITE


class _Node(NamedTuple):
    call: Call
    outputs: list[Operand]

    def for_driver(self) -> driver.Call:
        inputs = [operand._replace(use=operand.use & ~driver.WRITE) for operand in self.call.operands]
        outputs = [output._replace(use=driver.WRITE) for output in self.outputs]
        return self.call.for_driver(inputs + outputs, _ALL_USES)

    def run(self) -> None:
        call = self.for_driver()
        check(driver.map_tensors(call))
        mapped, inputs = call.mapped(), len(self.call.operands)
        computed = self.call.compute_with_generator(self.call.operands_on_cpu(mapped[:inputs]))
        new = [value for value, argument in zip(computed.results, self.call.operator.returned) if not argument]
        values = computed.written + [leaf for leaf in leaves(new) if torch.is_tensor(leaf)]
        store(list(map(Output, self.outputs, values)), mapped[inputs:])


_nodes: dict[int, _Node] = {}  # by the number that the driver knows each by
_replaying = threading.Lock()


def _rehearse(call: Call) -> Computed:
    """The operands hold nothing yet, so made-up values give the results' shapes, and any mistake in the arguments."""

    def compute(value: int) -> Computed:
        random = Philox(0, 0, call.device) if call.operator.is_random else None
        return call.compute([operand.view.layout.filled_with(value) for operand in call.operands], random)

    try:
        return compute(0)
    except RuntimeError:  # as for a divisor
        return compute(1)


def capture(call: Call, arguments: Arguments) -> Any:
    result, outputs = call.place_results(arguments, _rehearse(call))
    node = _Node(call, [output.operand for output in outputs])
    _nodes[id(node)] = node
    check(driver.capture_operator(node.for_driver(), id(node)))
    return result


def _run_nodes() -> None:
    """Until the current stream has finished. A node that fails does not keep the others waiting."""
    device = torch.cuda.current_device()
    stream = torch._C._cuda_getCurrentRawStream(device)
    number = ctypes.c_uint64()
    failure = None
    while True:
        status = driver.next_operator(device, stream, number)
        if status == driver.NOT_READY:
            time.sleep(0.001)
            continue
        check(status)
        if not number.value:
            break
        try:
            _nodes[number.value].run()
        except Exception as error:
            failure = failure or error
    if failure:
        raise failure


def replay(launch: Callable[[Any], None], graph: Any) -> None:
    with _replaying:
        driver.attend_to_graphs(True)
        try:
            launch(graph)
            if not torch._C._cuda_isCurrentStreamCapturing():
                _run_nodes()
        finally:
            driver.attend_to_graphs(False)
