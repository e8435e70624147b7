"""One overload of an operator: what its schema and differences.py say of it."""

from __future__ import annotations

import functools
from typing import Any, Callable, Dict, Iterator, Sequence

import torch

from cushim import driver
from cushim.pytorch import differences
from cushim.pytorch.views import Tensor

Arguments = Dict[str, Any]


def overload_named(name: str) -> Any:
    base, _, overload = name.partition("::")[2].partition(".")
    return getattr(getattr(torch.ops.aten, base), overload or "default")


def leaves(value: Any) -> Iterator[Any]:
    """Of an argument or a result."""
    if type(value) in (list, tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map_leaves(function, item) for item in value)
    return function(value)


class Operator:
    def __init__(self, name: str) -> None:
        self.name = name
        self.family = differences.family_of(name)
        self.overload = overload_named(name)
        self.is_random = torch.Tag.nondeterministic_seeded in self.overload.tags

        schema = self.overload._schema
        self.parameters = [parameter.name for parameter in schema.arguments]
        self.keywords = {parameter.name for parameter in schema.arguments if parameter.kwarg_only}
        self.tensors = [parameter.name for parameter in schema.arguments if "Tensor" in str(parameter.type)]
        self.outs = [parameter.name for parameter in schema.arguments if parameter.is_out]
        mutable = [parameter for parameter in schema.arguments if parameter.is_write]
        self._mutable = {parameter.name for parameter in mutable}
        by_alias = {min(parameter.alias_info.before_set, default=""): parameter.name for parameter in mutable}
        # For each result, the argument that it is, or None.
        self.returned = [
            by_alias[min(result.alias_info.before_set)] if result.alias_info else None for result in schema.returns
        ]

        self.takes_numbers = torch._C._should_allow_numbers_as_tensors(self.overload._opname)
        self.moved = differences.MOVED.get(self.family, ())
        self.partly_read = differences.PARTLY_READ.get(self.family)
        self._unread = differences.UNREAD.get(self.family) or differences.UNREAD.get(schema.name[len("aten::") :], {})
        self._also_written = differences.ALSO_WRITTEN.get(self.family, {})
        data_tags = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}
        self._may_wait = not data_tags.isdisjoint(self.overload.tags)

    def bind(self, args: Sequence[Any], kwargs: Arguments) -> Arguments:
        return dict(zip(self.parameters, args), **kwargs)

    def unpack(self, returned: Any) -> Sequence[Any]:
        """One value for each of the schema's results."""
        if len(self.returned) == 1:
            return (returned,)
        return tuple(returned) if self.returned else ()

    @staticmethod
    def pack(results: Sequence[Any]) -> Any:
        return tuple(results) if len(results) > 1 else next(iter(results), None)

    def use_of(self, name: str, arguments: Arguments) -> int:
        """The driver's bits for what a call does with a tensor argument."""
        if name in self.outs:
            return driver.WRITE
        is_written = name in self._mutable or (name in self._also_written and self._also_written[name](arguments))
        written = driver.WRITE if is_written else 0
        if name in self._unread and self._unread[name](arguments):
            return written
        return written | (driver.COPIED if name in self.moved else driver.READ)

    def waits_for_gpu(self, arguments: Arguments) -> bool:
        """Whether the host needs a value to go on."""
        condition = differences.WAITS.get(self.family)
        return self._may_wait and (condition is None or condition(arguments))

    def tensors_in(self, arguments: Arguments) -> Iterator[tuple[str, Tensor]]:
        for name in self.tensors:
            for leaf in leaves(arguments.get(name)):
                if isinstance(leaf, torch.Tensor):
                    yield name, leaf

    def replace_tensors(
        self, arguments: Arguments, replace: Callable[[str, Any], Any], kind: type = torch.Tensor
    ) -> Arguments:
        """Or whatever else of that kind stands where the schema has a tensor."""
        replaced = dict(arguments)
        for name in self.tensors:
            value = arguments.get(name)
            if isinstance(value, kind):
                replaced[name] = replace(name, value)
            elif type(value) in (list, tuple):
                replaced[name] = [replace(name, item) if isinstance(item, kind) else item for item in arguments[name]]
        return replaced


operator_named = functools.lru_cache(maxsize=None)(Operator)
