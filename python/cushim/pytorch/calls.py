"""One call of an operator: its tensors, what it does with each, and its results."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import torch

from cushim import driver, launches
from cushim.pytorch import cpu, differences, kernels
from cushim.pytorch.operators import Arguments, Operator, leaves, map_leaves
from cushim.pytorch.philox import Philox
from cushim.pytorch.views import Tensor, View


def check(status: int) -> None:
    if status != 0:
        raise torch.AcceleratorError(f"CUDA error: {driver.explain(status)}")


_CUDA = torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA)


def allocate(operator: str, /, *args: Any, **kwargs: Any) -> Tensor:
    """With PyTorch's own kernel for one of the operators that only allocate."""
    tensor = kernels.ALLOCATING[operator].call_boxed(_CUDA, *args, **kwargs)
    address = tensor.data_ptr()
    if not address and tensor.numel():  # an allocator that is plugged in cannot throw
        free, total = (size / 2**30 for size in torch.cuda.mem_get_info(tensor.device))
        raise torch.OutOfMemoryError(
            f"CUDA out of memory. Tried to allocate {tensor.nbytes / 2**30:.2f} GiB. GPU {tensor.device.index} has "
            f"a total capacity of {total:.2f} GiB of which {free:.2f} GiB is free."
        )
    launches.recent_tensors.append((address, tuple(tensor.shape), tensor.dtype))
    return tensor


class Operand(NamedTuple):
    name: str
    view: View
    use: int


class Computed(NamedTuple):
    """On the CPU."""

    results: Sequence[Any]  # one for each of the schema's
    outputs: list[Tensor]  # each operand that is written, and then each new tensor


class Call:
    """It keeps none of the GPU's tensors alive, so a graph can hold it."""

    def __init__(self, operator: Operator, arguments: Arguments) -> None:
        self.operator = operator
        self.place = launches.users_line()
        self.operands: list[Operand] = []
        self.device = self._common_device(arguments)
        self.generator = arguments.pop("generator", None)
        if self.generator is not None and self.generator.device.type != "cuda":
            raise RuntimeError(f"Expected a 'cuda' device type for generator but found '{self.generator.device.type}'")

        def describe(name: str, tensor: Tensor) -> Any:
            if not tensor.is_cuda:
                return tensor.clone()
            self.operands.append(Operand(name, View.of(tensor), operator.use_of(name, arguments)))
            return self.operands[-1]

        self._arguments = operator.replace_tensors(arguments, describe)
        if "device" in arguments:
            self._arguments["device"] = torch.device("cpu")

    def _common_device(self, arguments: Arguments) -> int:
        operator = self.operator
        devices: list[Any] = []
        for name, tensor in operator.tensors_in(arguments):
            if not tensor.is_cuda:
                is_scalar = tensor.dim() == 0 and not operator.use_of(name, arguments) & driver.WRITE
                if is_scalar or name in differences.MAY_BE_ON_CPU.get(operator.family, ()):
                    continue
            if tensor.device not in devices:
                devices.append(tensor.device)
        if len(devices) > 1 and operator.family != "copy":
            first, second = sorted(devices, key=lambda device: device.type != "cuda")[:2]
            raise RuntimeError(
                f"Expected all tensors to be on the same device, but found at least two devices, {first} and {second}!"
            )
        index = (devices[-1] if devices else arguments["device"]).index
        return int(torch._C._cuda_getDevice() if index is None else index)

    def for_driver(self, operands: list[Operand], uses: int) -> driver.Call:
        """On the current stream, with no other bits of each operand's use than `uses`."""
        tensors = [operand.view.for_driver(operand.name.encode(), operand.use & uses) for operand in operands]
        stream = torch._C._cuda_getCurrentRawStream(self.device)
        return driver.make_call(self.operator.name.encode(), self.place, tensors, self.device, stream)

    def operands_on_cpu(self, mapped: driver.Call) -> list[Tensor]:
        storages: dict[int, Any] = {}
        inputs = {operand.view.storage_address for operand in self.operands if operand.name not in self.operator.outs}
        return [
            view.on_cpu(mapped.tensors[index].bytes, storages if view.storage_address in inputs else None)
            for index, (_, view, _) in enumerate(self.operands)
        ]

    def arguments_with(self, tensors: list[Tensor]) -> Arguments:
        """With these in place of its operands."""
        remaining = iter(tensors)
        arguments = dict(self._arguments)
        for name in self.operator.tensors:
            if name in arguments:
                arguments[name] = map_leaves(
                    lambda leaf: next(remaining) if type(leaf) is Operand else leaf, arguments[name]
                )
        return arguments

    def compute(self, tensors: list[Tensor], random: Philox | None) -> Computed:
        """Given a CPU tensor for each operand."""
        operator = self.operator
        try:
            result = cpu.compute(operator, self.arguments_with(tensors), random)
        except RuntimeError as error:
            if not operator.outs or "not resizable" not in str(error):
                raise
            tensors = [
                operand.view.filled_with(0) if operand.name in operator.outs else tensor
                for operand, tensor in zip(self.operands, tensors)
            ]
            result = cpu.compute(operator, self.arguments_with(tensors), random)
        results = operator.unpack(result)
        written = [tensor for operand, tensor in zip(self.operands, tensors) if operand.use & driver.WRITE]
        new = [value for value, argument in zip(results, operator.returned) if not argument]
        return Computed(results, written + [leaf for leaf in leaves(new) if isinstance(leaf, torch.Tensor)])

    def compute_with_generator(self, tensors: list[Tensor]) -> Computed:
        if not self.operator.is_random:
            return self.compute(tensors, None)
        torch.cuda.init()  # C++ may have started CUDA, which makes no generators for Python
        generator = self.generator or torch.cuda.default_generators[self.device]
        random = Philox(generator.initial_seed(), generator.get_offset(), self.device)
        computed = self.compute(tensors, random)
        generator.set_offset(random.offset)
        return computed

    def place_results(self, arguments: Arguments, computed: Computed) -> tuple[Any, list[Operand]]:
        """Resizes and allocates the GPU's tensors. Gives what the call returns, and an operand for each output."""
        operator = self.operator
        on_gpu = [tensor for _, tensor in operator.tensors_in(arguments) if tensor.is_cuda]
        written = [(operand, tensor) for operand, tensor in zip(self.operands, on_gpu) if operand.use & driver.WRITE]
        outputs = []
        for (operand, tensor), value in zip(written, computed.outputs):
            if value.shape != tensor.shape:
                tensor.set_(tensor.untyped_storage(), tensor.storage_offset(), value.shape, value.stride())
                operand = operand._replace(view=View.of(tensor))
            outputs.append(operand)

        def place(value: Any) -> Any:
            if not isinstance(value, torch.Tensor):
                return value
            if value.layout != torch.strided or value.is_quantized or value.is_nested:
                raise NotImplementedError(f"{operator.name} is not simulated: its result is no dense tensor")
            strides = value.stride() if value.is_contiguous() else torch.empty_like(value).stride()
            device = torch.device("cuda", self.device)
            tensor = allocate("aten::empty_strided", value.shape, strides, dtype=value.dtype, device=device)
            outputs.append(Operand("the result", View.of(tensor), driver.WRITE))
            return tensor

        results = [
            arguments[argument] if argument else map_leaves(place, value)
            for value, argument in zip(computed.results, operator.returned)
        ]
        return operator.pack(results), outputs


def store(values: list[Tensor], outputs: list[Operand], mapped: Sequence[driver.Tensor]) -> None:
    """Copies each value that was not computed in its place."""
    for value, output, target in zip(values, outputs, mapped):
        if target.bytes and value.data_ptr() != target.bytes:
            output.view.on_cpu(target.bytes).copy_(value)
