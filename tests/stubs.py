"""Stub embedders, and small helpers for reading results."""

import json
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pytest

TURNS = {"@origin": "turn"}


def ids(results):
    """The ids of records or of hits, in order."""
    return [getattr(result, "record", result).id for result in results]


def texts(results):
    return [getattr(result, "record", result).text for result in results]


def say(content, id=None, role="user", **fields):
    return {"role": role, "content": content, "id": id, **fields}


class Seeded:
    """Gives each text a random vector of its own. Another `seed` is another model. `seen` has every text it got."""

    def __init__(self, dimensions=16, *, name="seeded", seed=0, noise=0.0):
        self.name, self.dimensions, self.seed, self.noise = name, dimensions, seed, noise
        self.seen = []

    def vector(self, text):
        vector, error = np.random.default_rng([self.seed, zlib.crc32(text.encode())]).normal(size=(2, self.dimensions))
        return vector + self.noise * error

    def embed(self, texts):
        self.seen += texts
        return [self.vector(text) for text in texts]


class Fixed(Seeded):
    """Gives the listed texts their listed vectors, and any other text a seeded one."""

    def __init__(self, vectors, *, name="fixed"):
        super().__init__(len(next(iter(vectors.values()))), name=name)
        self.vectors = vectors

    def vector(self, text):
        return self.vectors[text] if text in self.vectors else super().vector(text)


class Faulty(Seeded):
    """`Seeded`, until a batch has the text `trigger`. Then it raises `fault`, or returns `fault(vectors)`."""

    def __init__(self, trigger, fault, **options):
        super().__init__(**options)
        self.trigger, self.fault = trigger, fault

    def embed(self, texts):
        if self.trigger not in texts:
            return super().embed(texts)
        if isinstance(self.fault, BaseException):
            raise self.fault
        return self.fault(super().embed(texts))


FACTS = {"@origin": "fact"}


class Scripted:
    """An LLM with fixed replies, of which the last repeats. A reply may be a dict, an error or a function."""

    def __init__(self, *replies):
        self.replies, self.prompts = list(replies), []

    def __call__(self, messages):
        self.prompts.append("\n".join(message["content"] for message in messages))
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply() if callable(reply) else reply
        if isinstance(reply, BaseException):
            raise reply
        return reply if isinstance(reply, str) else json.dumps(reply)


def extracts(*facts):
    return {"facts": list(facts)}


def facts(memory):
    return texts(memory.list(filter=FACTS))


def chat(memory, *said, **options):
    """Observe the user's and the assistant's messages in turn."""
    messages = [say(text, role=("user", "assistant")[index % 2]) for index, text in enumerate(said)]
    return memory.observe(messages, **options).result()


def wrong(*values):
    """A case that a fitted model still gets wrong."""
    return pytest.param(*values, marks=pytest.mark.xfail(reason="the model gets this wrong"))


def each(lines, names="text"):
    """A case for each line, with ` | ` between its values. One that starts with `WRONG` is expected to fail."""
    cases = [(line.strip().removeprefix("WRONG ").split(" | "), line.split()[0]) for line in lines.strip().splitlines()]
    return pytest.mark.parametrize(
        names, [(wrong if first == "WRONG" else pytest.param)(*values) for values, first in cases]
    )


def everything(memory):
    """All that is stored, as an export has it: records that are hidden or replaced too, and the marks."""
    with tempfile.TemporaryDirectory() as folder:
        memory.export(file := Path(folder, "export.jsonl"))
        lines = map(json.loads, file.read_text("utf-8").splitlines()[1:])
        return [{key: value for key, value in line.items() if key != "vectors"} for line in lines]


def on_disk(path):
    return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))
