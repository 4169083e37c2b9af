from functools import reduce

import pytest

from stubs import TURNS, say, texts
from textmemory import InvalidInputError, TextMemory
from textmemory.support import limits


@pytest.mark.parametrize(
    ("limit", "call"),
    [
        (limits.TEXT_CHARS, lambda memory, n: memory.remember("x" * n, vector=[1])),
        (limits.NAME_CHARS, lambda memory, n: memory.remember("x", id="i" * n, vector=[1])),
        (limits.NAME_CHARS, lambda memory, n: memory.collection("c" * n)),
        (limits.DIMENSIONS, lambda memory, n: memory.remember("x", vector=[1] * n)),
        (limits.METADATA_SIZE, lambda memory, n: memory.remember("x", metadata={"k": "v" * (n - 3)}, vector=[1])),
        (
            limits.NESTING,
            lambda memory, n: memory.remember("x", metadata=reduce(lambda v, _: {"k": v}, range(n), 1), vector=[1]),
        ),
        (limits.NESTING, lambda memory, n: memory.list(filter=reduce(lambda f, _: {"$not": f}, range(n), {"k": 1}))),
        (limits.FILTER_TESTS, lambda memory, n: memory.list(filter={"$or": [{"@id": str(i)} for i in range(n)]})),
        (limits.FILTER_VALUES, lambda memory, n: memory.list(filter={"k": {"$in": range(n)}})),
    ],
)
def test_each_limit_is_reached_but_not_passed(limit, call):
    with TextMemory() as memory:
        call(memory, limit)
        before = memory.list()
        with pytest.raises(InvalidInputError, match=f"{limit:,}"):
            call(memory, limit + 1)
        assert memory.list() == before


def test_a_very_long_turn_is_kept_whole(quick):
    text = "The log goes on and on. " * 14_600 + "Quartz was found."
    quick.observe([say(text)])
    assert texts(quick.search_hybrid("quartz", filter=TURNS)) == [text]
