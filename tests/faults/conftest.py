"""Faults are few by default, and many with TEXTMEMORY_LONG=1."""

import os
import signal
import sys
import traceback

import pytest

LONG = os.environ.get("TEXTMEMORY_LONG") == "1"


@pytest.fixture
def rounds():
    """Chooses between a quick and a long count."""
    return lambda quick, long: long if LONG else quick


class Child:
    """A function that runs in a forked process."""

    def __init__(self, work, *args):
        self.status = None
        self.pid = os.fork()
        if self.pid == 0:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(240)  # so that a hang fails the test
                work(*args)
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                sys.stderr.flush()
            finally:
                os._exit(1)

    def wait(self):
        """The exit code: 0 if the function returned."""
        if self.status is None:
            self.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.status

    def kill(self):
        if self.status is None:
            os.kill(self.pid, signal.SIGKILL)
        return self.wait()


@pytest.fixture
def fork():
    """Starts children, and ends any that outlive the test."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    children = []

    def start(work, *args):
        children.append(Child(work, *args))
        return children[-1]

    yield start
    for child in children:
        child.kill()
