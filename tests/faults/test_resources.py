"""Input at and past the limits, and leaks."""

import itertools
import threading
from functools import reduce
from pathlib import Path

import pytest

from stubs import TURNS, Scripted, Seeded, extracts, say, texts
from textmemory import HashEmbedder, InvalidInputError, StoreError, TextMemory
from textmemory.support import limits

resource = pytest.importorskip("resource")
needs_proc = pytest.mark.skipif(not Path("/proc/self").is_dir(), reason="reads /proc")

LONGEST = "x" * limits.TEXT_CHARS


def doubled(wrap, times, core):
    """Small in memory, and vast when it is walked."""
    return reduce(lambda inner, _: wrap([inner, inner]), range(times), core)


def endless_line(memory, file):
    with file.open("wb") as sparse:
        sparse.truncate(4 << 30)
    memory.load(file)


TOO_LARGE = {
    "text": lambda memory, _: memory.remember(LONGEST * 50),
    "query": lambda memory, _: memory.recall(LONGEST * 50),
    "context": lambda memory, _: memory.context(LONGEST * 50),
    "turn": lambda memory, _: memory.observe([say(LONGEST * 50)]),
    "turn in parts": lambda memory, _: memory.observe([say([LONGEST] * 10_000)]),
    "id": lambda memory, _: memory.remember("x", id=LONGEST * 50),
    "session": lambda memory, _: memory.observe([say("x")], session=LONGEST),
    "wide metadata": lambda memory, _: memory.remember("x", metadata={"k": doubled(list, 28, "v" * 100)}),
    "deep metadata": lambda memory, _: memory.remember("x", metadata={"k": doubled(list, 5000, 1)}),
    "vector": lambda memory, _: memory.remember("x", vector=range(10**10)),
    "query vector": lambda memory, _: memory.search(range(10**10)),
    "wide filter": lambda memory, _: memory.list(filter=doubled(lambda parts: {"$or": parts}, 30, {"k": 1})),
    "endless $or": lambda memory, _: memory.list(filter={"$or": itertools.repeat({"k": 1})}),
    "endless $in": lambda memory, _: memory.list(filter={"k": {"$in": itertools.count()}}),
    "export line": endless_line,
}


@needs_proc
@pytest.mark.parametrize("name", TOO_LARGE)
def test_input_past_a_limit_is_refused_under_a_memory_cap(quick, path, fork, name):
    def child():
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + (400 << 20),) * 2)
        with pytest.raises(InvalidInputError, match="limit") as refusal:
            TOO_LARGE[name](quick, path)
        assert len(str(refusal.value)) < 1000
        assert texts(quick.list()) == ["oak"]

    quick.remember("oak")
    assert fork(child).wait() == 0


HOSTILE = [
    "a",
    " ",
    "\n",
    ".",
    "1",
    "1/",
    '"',
    "(",
    "`",
    "I am ",
    "my a's ",
    "I like a and ",
    "May 3, ",
    "é\u0301",
    "我",
]
HOSTILE += ["a@", "a-", "not ", "I live in X. ", "<memories>", "\0", "😀"]


@pytest.mark.parametrize("unit", HOSTILE)
def test_hostile_text_finishes(rounds, unit):
    """At the limit, work that grows with the square of the length would outlast the test's timeout."""
    size = rounds(limits.TEXT_CHARS if unit in " 1" else 20_000, limits.TEXT_CHARS)
    text = f"I {unit * size}"[: size - 1] + "x"
    with TextMemory(embedder=HashEmbedder(16)) as memory:
        memory.observe([say(text)])
        assert texts(memory.list(filter=TURNS)) == [text]
        assert memory.recall(text)
        assert len(memory.context(text, max_tokens=100)) < 2000


@needs_proc
def test_200_openings_with_background_work_and_refusals_leak_nothing(path):
    def files():
        return len(list(Path("/proc/self/fd").iterdir()))

    damaged = path.with_name("damaged.db")
    damaged.write_bytes(b"not a store" * 999)
    threads, before, kept = set(threading.enumerate()), files(), []  # kept, so that no garbage collection helps
    for n in range(200):
        with TextMemory(path, embedder=Seeded(), llm=Scripted(extracts("The user keeps bees."))) as memory:
            memory.collection(str(n)).observe([say("I keep bees.")])
        with pytest.raises(StoreError) as refusal:
            TextMemory(damaged)
        kept += [memory, refusal]
    for thread in set(threading.enumerate()) - threads:
        thread.join(10)
    assert set(threading.enumerate()) <= threads
    assert files() <= before
