"""A launch that has run for 10 s says how far it is, on a terminal and nowhere else."""

import os
import pty
import select
import subprocess
import sys
from pathlib import Path

import tap

# The first block ends. The others wait for a byte that never changes.
BODY = """setp.eq.u32 %p0, %block, 0; @%p0 ret;
again: ld.volatile.global.u8 %r0, [%in]; setp.eq.u32 %p0, %r0, 0; @%p0 bra again;"""
CHILD = f"from device import Kernel; Kernel({BODY!r}, blocks=3, target='sm_80').run()"


def start(stderr):
    environment = {**os.environ, "CUSHIM_SIM_BUDGET": str(10**15)}
    folder = Path(__file__).parent.parent / "tensor"
    return subprocess.Popen([sys.executable, "-c", CHILD], stderr=stderr, env=environment, cwd=folder)


def test_only_a_terminal_is_told():
    reader, terminal = pty.openpty()
    piped, watched = start(subprocess.PIPE), start(terminal)
    try:
        assert select.select([reader], [], [], 120)[0]
        line = os.read(reader, 200).decode()
        assert not select.select([piped.stderr], [], [], 1)[0]
    finally:
        for child in (piped, watched):
            child.kill()
            child.wait()
    assert line.startswith("[cushim] kernel test has run for ") and "1 of 3 blocks have ended" in line, line


tap.main(globals())
