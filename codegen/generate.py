"""Writes the catalogue's C++, and each supported library's table and drop-in, into one folder."""

from __future__ import annotations

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from codegen import dropin, records, scan
from codegen.declarations import Unreadable
from codegen.plan import Plan
from codegen.tables import Table


def generate(plan: Plan, folder: Path) -> None:
    with ThreadPoolExecutor() as pool:
        tables = list(pool.map(lambda library: Table(library, scan.scan(library, plan.preprocessor)), plan.libraries()))
    headers = {table.library.name: table.header for table in tables}
    texts = {"records.cpp": records.entries(plan, headers), "function_names.cpp": records.function_names(headers)}
    for table in tables:
        name = table.library.name
        texts[f"cushim_{name}_table.h"] = table.declaration()
        texts[f"{name}_table.cpp"] = table.definition()
        texts[f"{name}_dropin.cpp"] = dropin.source(table)
        texts[f"{name}_older_dropin.cpp"] = dropin.older_source(table, plan.preprocessor)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    read = [path for header in headers.values() for path in header.files]
    scan.write_depfile(folder / "records.d", folder / "records.cpp", read)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    try:
        generate(Plan.read(options.plan), options.folder)
    except Unreadable as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
