"""Turns each asm statement in a library's headers into PTX that stands alone."""

import re

STRING = r'"(?:[^"\\]|\\.)*"'
COMMENT_OR_STRING = re.compile(rf"{STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
ASM = re.compile(rf"\basm\s*(?:volatile\s*)?\(((?:\s*{STRING})+)\s*(:(?:{STRING}|[^\";])*)?\)\s*;")
CONSTRAINT = re.compile(r'"[=+]?(\w)"\s*\(')
REGISTERS = ".reg .b16 %h; .reg .b32 %r; .reg .b64 %l; .reg .f32 %f; .reg .f64 %d; .reg .b128 %q;"
# Each constant is tried with these, since an instruction may take only some.
CONSTANTS = ("1", "0", "16", "128")


def without_comments(source):
    return COMMENT_OR_STRING.sub(lambda match: match[0] if match[0].startswith('"') else " ", source)


def statements_in(path):
    """Each is on one line, and uses the registers above."""
    for match in ASM.finditer(without_comments(path.read_text(errors="replace"))):
        pieces = (piece[1:-1] for piece in re.findall(STRING, match[1]))
        text = " ".join(without_comments("".join(pieces).encode().decode("unicode_escape")).split())
        kinds = CONSTRAINT.findall(match[2] or "")
        if any(int(number) >= len(kinds) for number in re.findall(r"(?<!%)%(\d+)", text)):
            continue  # a macro supplies its operands
        for constant in CONSTANTS if "n" in kinds else [""]:
            operands = [constant if kind == "n" else f"%{kind}" for kind in kinds]
            yield re.sub(r"%(%|\d+)", lambda mark, given=operands: "%" if mark[1] == "%" else given[int(mark[1])], text)


def statements_under(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.suffix in (".h", ".hpp", ".cuh"))
    return list(dict.fromkeys(statement for path in paths for statement in statements_in(path)))
