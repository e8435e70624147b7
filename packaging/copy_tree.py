"""copy_tree.py FROM TO STAMP DEPFILE: mirrors a folder's Python files, for the command in a build tree."""

import shutil
import sys
from pathlib import Path

source, target, stamp, depfile = map(Path, sys.argv[1:])
files = sorted(source.rglob("*.py"))
shutil.rmtree(target, ignore_errors=True)
for file in files:
    copy = target / file.relative_to(source)
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, copy)

# A folder changes when a file is added to it.
inputs = [*files, *sorted({file.parent for file in files})]
escaped = [path.as_posix().replace(" ", "\\ ") for path in (stamp, *inputs)]
depfile.write_text(f"{escaped[0]}: {' '.join(escaped[1:])}\n", encoding="utf-8")
stamp.touch()
