"""How a generated function passes its arguments to a target whose parameters differ from its own."""

from __future__ import annotations

import re
from dataclasses import dataclass
from string import Template
from typing import Mapping

from codegen.declarations import Function, Unreadable

ANY = ""  # as a pattern


@dataclass(frozen=True)
class Conversion:
    """Makes one of the target's arguments from the caller's next ones."""

    expression: str  # of those, as $arguments, and of the target's $name for the parameter
    takes: tuple[str, ...] = (ANY,)  # patterns for the caller's parameters, in order. Each may be absent.


Conversions = Mapping[str, Conversion]  # by the type or the name of the target's parameter
UNCHANGED = Conversion("$arguments")
ZERO = Conversion("{}", takes=())


def key_of(parameter: str, conversions: Conversions) -> str:
    """Empty if the parameter is passed as it is."""
    return next((word for word in re.findall(r"\w+", parameter) if word in conversions), "")


def convert(caller: Function, target: Function, conversions: Conversions) -> tuple[str, list[str]]:
    """Statements that convert the caller's arguments, and the target's arguments.

    Each conversion is a statement, so that with every compiler the first bad argument is the one that is reported.
    """
    remaining = list(zip(caller.parameters, caller.arguments))
    statements = ""
    arguments = []
    for parameter, name in zip(target.parameters, target.arguments):
        conversion = conversions.get(key_of(parameter, conversions), UNCHANGED)
        if conversion.takes and not remaining:
            arguments.append("std::nullopt")
        elif conversion is ZERO:
            arguments.append(ZERO.expression)
        elif conversion is UNCHANGED:
            arguments.append(remaining.pop(0)[1])
        else:
            taken = []
            for pattern in conversion.takes:
                if remaining and re.search(pattern, remaining[0][0]):
                    taken.append(remaining.pop(0)[1])
            value = Template(conversion.expression).substitute(name=name, arguments=", ".join(taken))
            statements += f"auto&& own_{name} = own::{value}; "
            arguments.append(f"&own_{name}" if "*" in parameter else f"own_{name}")
    if remaining:
        raise Unreadable(f"{caller.name} has more parameters than {target.name} takes")
    return statements, arguments
