import io
import json
from typing import NamedTuple

import pytest

from textmemory import HashEmbedder, TextMemory
from textmemory.cli import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def failed(self, code, *words):
        """Whether it ended with this code and one line of error that has these words."""
        line, *others = self.err.splitlines() or [""]
        return (self.code, others) == (code, []) and all(word in line for word in ("textmemory: error: ", *words))


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder, with no terminal."""
    monkeypatch.chdir(tmp_path)
    for name in ("COLUMNS", "TEXTMEMORY_DEBUG", "TEXTMEMORY_LLM_API_KEY", "TEXTMEMORY_EMBEDDER_API_KEY"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments, stdin=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        return Ran(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def store(path):
    """A file of HashEmbedder's, with three notes in "alice" and one in "bob"."""
    with TextMemory(path, embedder=HashEmbedder()) as memory:
        alice = memory.collection("alice")
        alice.remember("Likes spicy food.", id="spicy", metadata={"topic": "food"})
        alice.remember("Allergic to peanuts.", id="nuts", metadata={"topic": "food"})
        alice.remember("Drives a Honda.", id="car")
        memory.collection("bob").remember("Plays the cello.", id="cello")
    return path
