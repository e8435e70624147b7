"""Computes an operator from CPU tensors, with the types, the precision and the refusals of a GPU."""

from __future__ import annotations

from typing import Any

import torch

from cushim import driver
from cushim.pytorch import cudnn, differences
from cushim.pytorch.operators import Arguments, Operator, map_leaves
from cushim.pytorch.philox import Philox
from cushim.pytorch.substitutes import SUBSTITUTES
from cushim.pytorch.views import Tensor

_WIDER = {torch.float16: torch.float32, torch.bfloat16: torch.float32, torch.complex32: torch.complex64}
_TYPE_NAMES = {torch.int64: "Long", torch.int32: "Int", torch.int16: "Short", torch.int8: "Char", torch.uint8: "Byte"}


def _number_as_tensor(number: Any, other: Tensor) -> Tensor:
    exact = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}[type(number)]
    tensor = other.new_tensor(number, dtype=exact)
    wanted = torch.result_type(other, number)
    return tensor if torch.result_type(other, tensor) == wanted else tensor.to(wanted)


def _with_numbers_as_tensors(operator: Operator, arguments: Arguments) -> Arguments:
    """PyTorch hands Python a number in place of the tensor that it had made of one, but takes few of them back."""
    if operator.takes_numbers:
        return arguments
    numbers = [name for name in operator.tensors if isinstance(arguments.get(name), (int, float, complex))]
    if not numbers:
        return arguments
    _, other = next(operator.tensors_in(arguments))
    return {**arguments, **{name: _number_as_tensor(arguments[name], other) for name in numbers}}


def _call(operator: Operator, arguments: Arguments, random: Philox | None) -> Any:
    substitute = SUBSTITUTES.get(operator.name)
    if substitute:
        positional = [value for name, value in arguments.items() if name not in operator.keywords]
        keywords = {name: value for name, value in arguments.items() if name in operator.keywords}
        if random:
            positional.insert(0, random)
        result = substitute(*positional, **keywords)
        if result is not NotImplemented:
            return result
    if random and "generator" in operator.parameters:
        arguments = {**arguments, "generator": random.cpu_generator()}
    return operator.overload._op(**_with_numbers_as_tensors(operator, arguments))


def _narrow(result: Any, dtype: Any) -> Any:
    if isinstance(result, torch.Tensor) and result.dtype == torch.float32:
        return result.to(dtype.to_real())
    if isinstance(result, torch.Tensor) and result.dtype == torch.complex64:
        return result.to(dtype.to_complex())
    return result


def _call_in_float32(operator: Operator, arguments: Arguments, random: Philox | None, narrow: Any) -> Any:
    wider = {narrow: torch.float32, **_WIDER}  # the narrow type may be one of 8 bits

    def widen(_name: str, tensor: Tensor) -> Tensor:
        return tensor.to(wider.get(tensor.dtype, tensor.dtype))

    wide = operator.replace_tensors(arguments, widen)
    if wide.get("dtype") in _WIDER:
        wide["dtype"] = _WIDER[wide["dtype"]]
    results = _call(operator, wide, random)

    for (name, tensor), (_, computed) in zip(operator.tensors_in(arguments), operator.tensors_in(wide)):
        if computed is not tensor and operator.use_of(name, arguments) & driver.WRITE:
            tensor.resize_(computed.shape).copy_(computed)
    sources = differences.RESULT_TYPES.get(operator.family)
    if not sources:
        dtype = arguments.get("dtype") or narrow
        return map_leaves(lambda result: _narrow(result, dtype), results)
    dtype_of = {name: tensor.dtype for name, tensor in operator.tensors_in(arguments)}
    dtypes = [dtype_of.get(source, narrow) if source else torch.float32 for source in sources]
    return tuple(map(_narrow, results, dtypes))


def _float_types(operator: Operator, arguments: Arguments) -> list[Any]:
    dtypes = [tensor.dtype for _, tensor in operator.tensors_in(arguments)]
    return [dtype for dtype in dtypes if dtype.is_floating_point or dtype.is_complex]


def _refuse_integers(operator: Operator, arguments: Arguments) -> None:
    dtypes = {tensor.dtype for _, tensor in operator.tensors_in(arguments)}
    if len(dtypes) == 1 and dtypes <= _TYPE_NAMES.keys():
        kernel = differences.NO_INTEGERS[operator.family]
        raise NotImplementedError(f"\"{kernel}\" not implemented for '{_TYPE_NAMES[dtypes.pop()]}'")


def _without_zero_divisors(arguments: Arguments) -> Arguments:
    dividend, divisor = arguments["self"], arguments["other"]
    if not torch.is_tensor(divisor) or torch.result_type(dividend, divisor) not in _TYPE_NAMES or divisor.all():
        return arguments
    return {**arguments, "other": divisor.masked_fill(divisor == 0, 1)}


def _gpu_has_type(operator: Operator, dtype: Any) -> bool:
    if dtype.itemsize == 1:
        return bool(operator.moved)
    return dtype in _WIDER and not operator.family.startswith(differences.NO_HALF_PREFIXES)


def _compute(operator: Operator, arguments: Arguments, random: Philox | None) -> Any:
    family = operator.family
    if family in differences.NO_INTEGERS:
        _refuse_integers(operator, arguments)
    if family in differences.INTEGER_DIVISIONS and differences.INTEGER_DIVISIONS[family](arguments):
        arguments = _without_zero_divisors(arguments)
    if family in differences.RESULT_TYPES or (family in differences.IN_FLOAT32 and "out_dtype" not in arguments):
        dtypes = _float_types(operator, arguments)
        # Mixed types are an error, which the CPU's kernel gives too.
        if dtypes and dtypes[0] in _WIDER and (family in differences.RESULT_TYPES or len(set(dtypes)) == 1):
            return _call_in_float32(operator, arguments, random, dtypes[0])
    try:
        return _call(operator, arguments, random)
    except RuntimeError as error:
        dtypes = _float_types(operator, arguments)
        if "not implemented for" not in str(error) or not dtypes or not _gpu_has_type(operator, dtypes[0]):
            raise
    return _call_in_float32(operator, arguments, random, dtypes[0])


def compute(operator: Operator, arguments: Arguments, random: Philox | None = None) -> Any:
    result = _compute(operator, arguments, random)
    if operator.family not in differences.CONVOLUTIONS:
        return result
    layout = cudnn.convolution_format(arguments["input"], arguments["weight"])
    rank = arguments["weight"].dim()
    return map_leaves(
        lambda out: out if out is None or out.dim() < rank else out.contiguous(memory_format=layout), result
    )
