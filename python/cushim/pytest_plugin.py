"""Makes each problem of the simulated GPU fail the test that caused it, and no other."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Callable, ContextManager, Generator, Iterator

import pytest

from cushim import driver
from cushim.problems import Problem, describe, settle

# What expect_gpu_problem has taken from the driver, but did not expect.
_unexpected: list[Problem] = []


def _failure(text: str) -> Any:
    try:
        pytest.fail(text, pytrace=False)
    except pytest.fail.Exception:
        return pytest.ExceptionInfo.from_current()


def _add_to_failure(report: Any, text: str) -> None:
    """For a test that ended with an exception of its own."""
    crash = getattr(report.longrepr, "reprcrash", None)
    if report.skipped or crash is None:
        report.longrepr = f"{text}\n\n{report.longreprtext}"
        report.outcome = "failed"
        return
    report.longrepr.addsection("simulated GPU", text)
    crash.message = f"{text}\n{crash.message}"  # the summary and the JUnit file quote this


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol() -> Iterator[None]:
    # A problem outside any test goes to stderr, and fails the run.
    driver.hold_problems(1)
    yield
    driver.hold_problems(0)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(call: Any) -> Generator[None, Any, None]:
    """Runs after a test's set-up, its call and its teardown."""
    text = describe([*_unexpected, *settle()])
    _unexpected.clear()
    failure = None
    if text and call.excinfo is None:
        failure = _failure(text)
        call.excinfo = failure  # before the other plug-ins look, so that xfail applies to it
    report = (yield).get_result()
    if call.excinfo:
        settle()  # to show a traceback's arguments pytest has printed tensors, which may be unwritten
    if text and call.excinfo is not failure and not hasattr(report, "wasxfail"):
        _add_to_failure(report, text)


@contextlib.contextmanager
def _expect(match: str = "", *, kind: str | None = None) -> Iterator[list[Problem]]:
    __tracebackhide__ = True
    expected: list[Problem] = []
    raised = None
    _unexpected.extend(settle())
    try:
        yield expected
    except RuntimeError as error:
        if "CUDA" not in str(error):
            raise
        raised = error
    for problem in settle():
        is_expected = kind in (None, problem.kind) and re.search(match, problem.message)
        (expected if is_expected else _unexpected).append(problem)
    if expected:
        return
    if raised:
        raise raised
    wanted = f"problem of kind {kind!r}" if kind else "problem"
    pytest.fail(f"the simulated GPU reported no {wanted}" + (f" that matches {match!r}" if match else ""))


@pytest.fixture
def expect_gpu_problem() -> Callable[..., ContextManager[list[Problem]]]:
    """`with expect_gpu_problem(match="", kind=None) as problems:` fails unless its block causes such a problem.

    `match` is a regular expression that is searched for in the report. The CUDA error that a fault raises ends the
    block, and goes no further. Any other problem still fails the test.
    """
    return _expect
