"""Reads function declarations and enumerations from preprocessed C or C++."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Iterator

DECLARATION = re.compile(r"(?:extern )?([\w ]+[ *]+)(\w+) ?\((.*)\)")
NOT_A_DECLARATION = re.compile(r"(?:typedef|static|inline|template|using|static_assert|__extension__)\b")
TYPE_WORDS = ("int", "long", "char", "short", "float", "double", "unsigned")


class Unreadable(Exception):
    pass


@dataclass(frozen=True)
class Function:
    name: str
    returns: str
    parameters: tuple[str, ...]  # declarations, such as "size_t bytesize"
    arguments: tuple[str, ...]  # their names
    header: str  # the path of the file that declares it

    def head(self, name: str = "") -> str:
        """Its declaration, under another name if one is given."""
        return f"{self.returns} {name or self.name}({', '.join(self.parameters)})"


def split_by_file(preprocessed: str) -> dict[str, str]:
    pieces = re.split(r'^#(?:line)? \d+ "(.*)".*$', preprocessed, flags=re.MULTILINE)
    files: dict[str, list[str]] = defaultdict(list)
    for path, text in zip(pieces[1::2], pieces[2::2]):
        files[path.replace("\\\\", "/")].append(text)
    return {path: "".join(texts) for path, texts in files.items()}


def bare_code(text: str) -> str:
    """Drops pragmas, strings and attributes, which would only confuse the patterns here."""
    text = re.sub(r"^\s*#.*$", "", text, flags=re.MULTILINE)
    text = re.sub(r'"(?:[^"\\\n]|\\.)*"', "", text)
    nested = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
    attribute = rf"(?:__attribute__|__declspec|__pragma)\s*{nested}|\[\[.*?\]\]|\b__(?:stdcall|cdecl)\b"
    return re.sub(r"\s+", " ", re.sub(attribute, " ", text, flags=re.DOTALL))


def _statements(code: str) -> Iterator[str]:
    """Those at file scope that have no body. `extern "C"` blocks count as file scope."""
    scopes: list[bool] = []  # whether each open brace is of such a block
    after_body = False
    for text, end in re.findall(r"([^;{}]*)([;{}])", code):
        if end == "{":
            scopes.append(text.strip() == "extern")
        elif end == "}":
            after_body = not scopes.pop()
        elif all(scopes):
            # What follows a struct's body names the struct, but what follows a function's body is a new statement.
            if not after_body or "(" in text:
                yield text.strip()
            after_body = False


def functions(code: str, header: str) -> Iterator[Function]:
    """Every function that the code declares and does not define."""
    for statement in _statements(code):
        if "(" not in statement or NOT_A_DECLARATION.match(statement):
            continue
        match = DECLARATION.fullmatch(statement)
        if not match or "..." in statement:
            raise Unreadable(f"{header} has a declaration that cushim cannot read: {statement}")
        named = [_parameter(text, index) for index, text in enumerate(_split(match[3]))]
        parameters = tuple(declaration for declaration, _ in named)
        yield Function(match[2], match[1].strip(), parameters, tuple(name for _, name in named), header)


def _split(parameters: str) -> list[str]:
    """Splits at the commas that are not inside a function pointer's own list, and drops default values."""
    parts = [part.split("=")[0].strip() for part in re.split(r",(?![^()]*\))", parameters)]
    return [] if parts in ([""], ["void"]) else parts


@functools.lru_cache(maxsize=None)  # most parameters are spelled alike in many functions
def _parameter(text: str, index: int) -> tuple[str, str]:
    """Returns a parameter's declaration and its name, making one up where the header gives none."""
    if pointer := re.search(r"\( ?\* ?(\w+) ?\)", text):
        return text, pointer[1]
    words = [word for word in re.findall(r"\w+", text.split("[")[0]) if word not in ("const", "struct", "enum")]
    if len(words) > 1 and words[-1] not in TYPE_WORDS:
        return text, words[-1]
    return f"{text} argument{index}", f"argument{index}"


def enumeration(code: str, name: str) -> dict[str, int]:
    """The enumerators of a typedef'd enumeration. Empty if the code does not define it."""
    body = re.search(rf"typedef enum \w* ?\{{([^{{}}]*)\}} ?{name} ?;", code)
    if not body and (alias := re.search(rf"typedef enum (\w+) {name} ?;", code)):
        body = re.search(rf"enum {alias[1]} ?\{{([^{{}}]*)\}}", code)
    values: dict[str, int] = {}
    value = -1
    for member in filter(str.strip, body[1].split(",") if body else []):
        enumerator, _, given = (part.strip() for part in member.partition("="))
        if not given:
            value += 1
        elif given in values:
            value = values[given]
        else:
            value = evaluate(given)
        values[enumerator] = value
    return values


def evaluate(expression: str) -> int:
    """Evaluates a sum of products of integers."""
    total = 0
    for term in re.sub(r"[() ]", "", expression).split("+"):
        product = 1
        for factor in term.split("*"):
            if not re.fullmatch(r"\d+|0[xX][\da-fA-F]+", factor):
                raise Unreadable(f"cushim cannot evaluate {expression.strip()}")
            product *= int(factor, 16 if "x" in factor.lower() else 10)
        total += product
    return total
