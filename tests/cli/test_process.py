"""What needs a real process: imports, pipes, signals and terminals."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from fake_server import HANG, FakeServer

COMMAND = [sys.executable, "-m", "textmemory"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


def at_a_terminal(*arguments, typed=""):
    """The exit code, and all that the terminal was sent."""
    ours, theirs = os.openpty()
    with subprocess.Popen([*COMMAND, *arguments], stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        shown = b""
        with suppress(OSError):  # how Linux says that the other side has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return process.returncode, shown.decode()


@pytest.mark.parametrize("arguments", [["--help"], ["chat", "--help"], ["--version"]])
def test_help_loads_nothing_heavy(arguments):
    ran = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True)
    assert ran.returncode == 0 and "textmemory" in ran.stdout
    assert "numpy" not in ran.stderr and "pydantic" not in ran.stderr


def test_every_command_and_option_is_documented(run):
    page = (Path(__file__).parents[2] / "docs/cli.md").read_text(encoding="utf-8")
    commands = run("nosuch").err.partition("choose from ")[2].partition(")")[0].replace("'", "").split(", ")
    assert len(commands) == 26
    for command in commands:
        options = [word.strip("[],") for word in run(command, "--help").out.split() if word.startswith("--")]
        assert [word for word in (f"`{command}", *options) if word not in page] == []


@posix
def test_a_closed_pipe_is_quiet(store):
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run([*COMMAND, "list", store, "-c", "alice"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_a_terminal_that_has_only_ascii(run, store):
    run("add", store, "東京", "--embedder", "hash")
    ran = subprocess.run(
        [*COMMAND, "list", store], env={**os.environ, "PYTHONIOENCODING": "ascii"}, capture_output=True
    )
    assert ran.returncode == 0 and rb"\u6771\u4eac" in ran.stdout


@posix
def test_ctrl_c_while_the_model_thinks(path):
    asked = threading.Event()
    with FakeServer(lambda _: asked.set() or HANG) as server:
        command = [*COMMAND, "chat", path, "--embedder", "hash", "--llm", "ollama:m", "--llm-url", server.url]
        # A test run in the background has SIGINT ignored, which its children would inherit.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            signal.signal(signal.SIGINT, before)
            print("Hello", file=process.stdin, flush=True)
            assert asked.wait(60)
            process.send_signal(signal.SIGINT)
            assert (process.stderr.read(), process.wait()) == ("Interrupted.\n", 130)


@posix
@pytest.mark.parametrize(("typed", "code", "left"), [("y\n", 0, 0), ("\n", 1, 3)])
def test_a_terminal_is_asked_before_erasing(run, store, typed, code, left):
    ended, shown = at_a_terminal("forget", store, "-c", "alice", "--all", typed=typed)
    assert ended == code and "3 current records" in shown
    assert len(run("list", store, "-c", "alice", "--json").json) == left


@posix
def test_progress_shows_only_on_a_terminal(run, store, tmp_path):
    assert "4 of 4 (100%)" in at_a_terminal("export", store, tmp_path / "all.jsonl")[1]
    assert run("export", store, "all.jsonl").err == ""
