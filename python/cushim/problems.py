"""The simulated GPU's problems, as a test runner takes them."""

from __future__ import annotations

import json
from typing import NamedTuple

from cushim import driver


class Problem(NamedTuple):
    kind: str  # as in a suppression: "race", "fault", "uninitialized"
    message: str


def settle() -> list[Problem]:
    """Runs all queued work, leaves the GPU fit for more, and takes the held problems, which then fail nothing."""
    driver.recover()
    records = map(json.loads, driver.take_problems().decode(errors="replace").split("\n")[:-1])
    return [Problem(record["kind"], record["message"]) for record in records]


def describe(problems: list[Problem]) -> str:
    return "\n".join(f"simulated GPU: {problem.message}" for problem in problems)
