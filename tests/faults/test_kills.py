"""A child takes numbered steps and is killed at a random moment. Each step is then there whole, or not at all."""

import itertools
import os
import random
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from stubs import TURNS, Seeded, facts, ids, say, texts
from textmemory import TextMemory

NOTES = [f"note {n} {'pad ' * 20 * n}" for n in range(12)]


def assert_searchable(memory):
    records = memory.list()
    assert sorted(ids(memory.search("anything", 1000))) == sorted(ids(records))
    return records


class Work:
    """`step` runs in the child. `check` is told whether the step had returned."""

    def __init__(self, path):
        self.path = path

    def open(self):
        return TextMemory(self.path, embedder=Seeded())


class Writes(Work):
    def step(self, memory, n):
        user = memory.collection(str(n))
        stored = user.remember_many(NOTES)
        user.observe([say("I live in Berlin."), say("I moved to Munich.")])
        user.forget(*ids(stored[:6]))

    def check(self, memory, n, returned):
        said = ["I live in Berlin.", "I moved to Munich.", "I moved to Munich."]
        states = [[], NOTES, NOTES + said, NOTES[6:] + said]
        assert texts(assert_searchable(memory.collection(str(n)))) in states[-1 if returned else 0 :]


class Extraction(Work):
    SAID = ("oak", "ash", "elm")

    def open(self):
        def extract(exchange):
            return [f"{exchange.turn.text} {part}" for part in ("root", "leaf")]

        # With no removal of duplicates, a turn that is extracted twice shows.
        return TextMemory(self.path, embedder=Seeded(), extractor=extract, dedup_threshold=0)

    def step(self, memory, n):
        memory.collection(str(n)).observe(map(say, self.SAID))

    def check(self, memory, n, returned):
        memory.flush()
        user = memory.collection(str(n))
        turns = texts(user.list(filter=TURNS))
        assert turns == list(self.SAID) or (not turns and not returned)
        assert facts(user) == [f"{turn} {part}" for turn in turns for part in ("root", "leaf")]


class Consolidation(Work):
    TEXTS = ("I like green tea.", "I own a red bicycle.", "I play the cello.")

    def step(self, memory, n):
        user = memory.collection(str(n))
        user.remember_many({"text": text, "id": f"{copy}{text}"} for text in self.TEXTS for copy in "ab")
        user.consolidate()

    def check(self, memory, n, returned):
        user = memory.collection(str(n))
        current = assert_searchable(user)
        for text in self.TEXTS if current or returned else ():
            holders = [record.id for record in current if record.text == text]
            successors = [part.replaced_by for part in user.get_many([f"a{text}", f"b{text}"])]
            assert successors == holders * 2 or (not returned and successors == [None, None] and len(holders) == 2)


class Loading(Work):
    COUNT = 520  # more than one page

    def __init__(self, path):
        super().__init__(path)
        self.file = path.with_name("export.jsonl")
        with TextMemory(embedder=Seeded()) as source:
            source.remember_many(f"note {n}" for n in range(self.COUNT))
            source.export(self.file)

    def step(self, memory, n):
        memory.collection(str(n)).load(self.file)

    def check(self, memory, n, returned):
        assert memory.collection(str(n)).count() in ([self.COUNT] if returned else [0, self.COUNT])


class Importing(Loading):
    def __init__(self, path):
        Work.__init__(self, path)
        self.file = path.with_name("notes.csv")
        self.file.write_text("text\n" + "".join(f"note {n}\n" for n in range(self.COUNT)))

    def step(self, memory, n):
        memory.collection(str(n)).import_file(self.file)


class Reembedding(Work):
    """Step n moves the store to the model that is named n."""

    def __init__(self, path):
        super().__init__(path)
        with TextMemory(path, embedder=self.model(0)) as memory:
            memory.remember_many(f"note {n}" for n in range(300))

    def model(self, n):
        return Seeded(8 + n % 3, name=str(n), seed=n)

    def number(self):
        with TextMemory(self.path) as memory:
            return int(memory.stats().model)

    def open(self):
        return TextMemory(self.path, embedder=self.model(self.number()))

    def step(self, memory, n):
        memory.reembed(self.model(n))

    def check(self, memory, n, returned):
        assert self.number() >= n or not returned
        assert len(assert_searchable(memory)) == 300
        for record in memory.list()[::13]:
            assert memory.search(record.text, 1)[0].similarity == pytest.approx(1, abs=1e-5)


def take_steps(work, first, pipe):
    memory = work.open()
    for n in itertools.count(first):
        work.step(memory, n)
        os.write(pipe, b".")


@pytest.mark.parametrize("kind", [Writes, Extraction, Consolidation, Loading, Importing, Reembedding])
def test_a_kill_loses_nothing_and_leaves_nothing_half_done(path, fork, rounds, kind):
    work, rng, returned = kind(path), random.Random(0), {}
    for _ in range(rounds(3, 34)):
        first, (reader, writer), started = len(returned) + 1, os.pipe(), time.monotonic()
        child = fork(take_steps, work, first, writer)
        os.close(writer)
        with os.fdopen(reader, "rb") as pipe:
            pipe.read(1)
            time.sleep(rng.random() * (time.monotonic() - started))  # up to about one more step
            assert child.kill() == -signal.SIGKILL
            last = first + 1 + len(pipe.read())
        returned |= {n: n < last for n in range(first, last + 1)}
        with work.open() as memory:
            for n in range(first, last + 1):
                work.check(memory, n, returned[n])
    with work.open() as memory:
        for n in returned:
            work.check(memory, n, returned[n])
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_every_commit_is_synced_to_disk(path):
    with TextMemory(path) as memory, memory._engine.store._database.writing() as db:
        assert db.execute("SELECT * FROM pragma_journal_mode, pragma_synchronous").fetchone() == ("wal", 2)
