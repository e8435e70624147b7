"""Starts the cushim command, as a user does."""

import os
import shlex
import subprocess

from tap import Skip

WRAPPER = shlex.split(os.environ.get("CUSHIM_RUN_WITH", ""))
COMMAND = os.environ["CUSHIM_COMMAND"]


def native_only():
    if WRAPPER or os.name != "posix":
        raise Skip("it starts a program of the build machine")


def needs_to_start_itself():
    if WRAPPER and not COMMAND.endswith(".exe"):
        raise Skip("an emulated program cannot start itself")


def cushim(*arguments, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*WRAPPER, COMMAND, *arguments], env={**os.environ, **(env or {})}, timeout=120, **options)
