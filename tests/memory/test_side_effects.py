import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from textmemory import HashEmbedder, TextMemory

QUIET = """
import logging, sys, threading

network = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and network.append(event))
import textmemory
assert not {"numpy", "pydantic", "faiss"} & set(sys.modules)

with textmemory.TextMemory(embedder=textmemory.HashEmbedder()) as memory:
    memory.remember("oak")
    assert memory.search("oak")
assert not {"onnxruntime", "torch", "huggingface_hub", "langchain_core", "llama_index"} & set(sys.modules)
assert not network and not logging.root.handlers and threading.active_count() == 1
"""


def test_import_and_use_are_quiet(tmp_path):
    run = subprocess.run([sys.executable, "-c", QUIET], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="counts open files in /dev/fd")
def test_opening_and_closing_leaks_nothing(path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("A connection was attempted."))
    threads, files = threading.active_count(), len(list(Path("/dev/fd").iterdir()))
    closed = []  # kept, so that garbage collection cannot do the work of `close`
    for n in range(40):
        with TextMemory(path, embedder=HashEmbedder(16)) as memory:
            memory.remember(f"note {n}", id="a")
            assert memory.search("note")
        closed.append(memory)
    assert threading.active_count() <= threads
    assert len(list(Path("/dev/fd").iterdir())) <= files
