"""What configure.py found out, for the generators that run later."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from codegen import catalogue
from codegen.library import Library


@dataclass(frozen=True)
class Plan:
    preprocessor: list[str]
    versions: dict[str, int]  # of the headers that were found, by library
    sonames: dict[str, int]  # the major that goes with those headers
    disabled: list[str]  # the libraries that answer compiled_out

    @staticmethod
    def read(path: Path) -> Plan:
        return Plan(**json.loads(path.read_text(encoding="utf-8")))

    def write(self, path: Path) -> None:
        write_if_changed(path, json.dumps(asdict(self), indent=2))

    def libraries(self) -> list[Library]:
        return [library for library in catalogue.LIBRARIES if library.name in self.versions]


def write_if_changed(path: Path, text: str) -> None:
    """What has not changed need not be compiled again."""
    if not path.is_file() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
