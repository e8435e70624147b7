"""Runs a kernel on the simulated GPU that its target needs, and puts mistakes into it."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

RUNNER = "import pickle, sys; sys.stdout.buffer.write(pickle.load(sys.stdin.buffer).run())"


def run(kernel, **settings):
    """In a process of its own, since a fault is sticky. Returns the output and the messages."""
    environment = {**os.environ, "CUSHIM_SIM_GPU": kernel.target.rstrip("a"), **settings}
    child = subprocess.run(
        [sys.executable, "-c", RUNNER], input=pickle.dumps(kernel), capture_output=True, env=environment,
        cwd=Path(__file__).parent,
    )  # fmt: skip
    return child.stdout, child.stderr.decode()


def changed(kernel, old, new=""):
    assert old in kernel.body
    return replace(kernel, body=kernel.body.replace(old, new))


def expect(kernel, *phrases):
    output, messages = run(kernel)
    assert all(phrase in messages for phrase in phrases), messages
    return output
