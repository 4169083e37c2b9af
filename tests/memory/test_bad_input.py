import enum

import numpy as np
import pytest

from stubs import say
from textmemory import Draft, HashEmbedder, InvalidInputError, StoreError, TextMemory, TextMemoryError

NAN = float("nan")
LOOP = {}
LOOP["self"] = LOOP

BAD_FIELDS = [
    ({"text": ""}, "blank"),
    ({"text": " \n\u3000"}, "blank"),
    ({"text": None}, "string"),
    ({"text": b"bytes"}, "string"),
    ({"text": "a\ud83d"}, "surrogate"),
    ({"description": "\udc00"}, "surrogate"),
    ({"category": ""}, "category"),
    ({"category": np.array(["a", "b"])}, "category"),
    ({"kind": "other"}, "semantic"),
    ({"importance": 3}, "high"),
    ({"at": "yesterday"}, "ISO 8601"),
    ({"at": 1700000000}, "ISO 8601"),
    ({"expires_at": "0001-01-01T00:00+05:00"}, "expires_at"),
    ({"metadata": ["a"]}, "dict"),
    ({"metadata": {"outer": [{"inner": object()}]}}, r"\['outer'\]\[0\]\['inner'\]"),
    ({"metadata": {"score": NAN}}, "score"),
    ({"metadata": {"tags": {"a"}}}, "tags"),
    ({"metadata": {"name": "\ud83d"}}, "name.*surrogate"),
    ({"metadata": {"\ud83d": 1}}, "surrogate"),
    ({"metadata": {1: "a"}}, "key 1"),
    ({"metadata": {"huge": 10**5000}}, "huge"),
    ({"metadata": LOOP}, "nested"),
    ({"vector": [NAN] * 384}, "NaN"),
    ({"vector": [float("inf")] * 384}, "infinity"),
    ({"vector": [0] * 384}, "zeros"),
    ({"vector": [1, 2]}, "384"),
    ({"vector": []}, "numbers"),
    ({"vector": "abc"}, "numbers"),
    ({"vector": np.array(1.0)}, "numbers"),
    ({"vector": [[1] * 384]}, "numbers"),
]
BAD_FILTERS = [
    ({"size": {"$near": 1}}, r"\$near"),
    ({"$nor": []}, r"\$nor"),
    ({"@colour": 1}, "@colour"),
    ({"@origin": "notes"}, "notes"),
    ({"@at": {"$gt": "soon"}}, "soon"),
    ({"size": {"$gt": None}}, r"\$gt"),
    ({"size": {"$gt": 1, "other": 2}}, "other"),
    ({"size": {"$in": "abc"}}, "list"),
    ({"size": {"$exists": 1}}, "True or False"),
    ({"size": NAN}, "size"),
    ({"$or": {"a": 1}}, "list"),
    ({"$and": [None]}, "dict"),
    ({1: 1}, "key"),
    ("size > 2", "dict"),
]
BAD_CALLS = [
    lambda memory: memory.remember("x", id=""),
    lambda memory: memory.remember("x", id=7),
    lambda memory: memory.remember_many("one string"),
    lambda memory: memory.remember_many(["fine", None]),
    lambda memory: memory.remember_many([{"text": "x", "topic": "y"}]),
    lambda memory: memory.remember_many(["x"], progress=True),
    lambda memory: memory.put(["x"]),
    lambda memory: memory.put([Draft(text="x", origin="fact")]),
    lambda memory: memory.put([Draft(text="x", embedded=["y"])]),
    lambda memory: memory.put([], erase="a"),
    lambda memory: memory.observe("hello"),
    lambda memory: memory.observe([say("fine"), "hello"]),
    lambda memory: memory.observe([say("fine"), say("\ud83d")]),
    lambda memory: memory.observe([say("x", role="narrator")]),
    lambda memory: memory.observe([say(7)]),
    lambda memory: memory.observe([say([7])]),
    lambda memory: memory.observe([{"role": "user", "text": "x"}]),
    lambda memory: memory.observe([say("x")], session=""),
    lambda memory: memory.forget(["a"]),
    lambda memory: memory.forget("a", None),
    lambda memory: memory.get("\ud83d"),
    lambda memory: memory.list(limit=-1),
    lambda memory: memory.list(offset=1.5),
    lambda memory: memory.search(" "),
    lambda memory: memory.search(None),
    lambda memory: memory.search([0] * 384),
    lambda memory: memory.search([NAN] * 384),
    lambda memory: memory.search("x", -1),
    lambda memory: memory.search("x", True),
    lambda memory: memory.search("x", min_similarity=NAN),
    lambda memory: memory.search_diverse("x", relevance=2),
    lambda memory: memory.search_hybrid("x", alpha=-1),
    lambda memory: memory.recall([1] * 384),
    lambda memory: memory.context("x", max_tokens=-1),
    lambda memory: memory.reembed(object()),
]


@pytest.fixture
def guarded(quick):
    """A memory with the one record "a", which the test must leave as it is."""
    record = quick.remember("oak", id="a")
    yield quick
    assert quick.list() == [record]


@pytest.mark.parametrize(("fields", "message"), BAD_FIELDS)
def test_bad_fields(guarded, fields, message):
    note = {"id": "a", "text": "elm", **fields}
    for call in (guarded.remember, guarded.update, lambda **note: guarded.remember_many(["fine", note])):
        with pytest.raises(InvalidInputError, match=message) as error:
            call(**note)
        assert str(error.value).encode()


@pytest.mark.parametrize(("filter", "message"), BAD_FILTERS)
def test_bad_filters(guarded, filter, message):
    for call in (guarded.list, guarded.count, guarded.forget, lambda filter: guarded.search("oak", filter=filter)):
        with pytest.raises(InvalidInputError, match=message):
            call(filter=filter)


@pytest.mark.parametrize("call", BAD_CALLS)
def test_bad_calls(guarded, call):
    with pytest.raises(InvalidInputError):
        call(guarded)


@pytest.mark.parametrize(
    "options", [{"location": ""}, {"location": 7}, {"location": "ftp://x"}, {"cache_mb": -1}, {"k": "3"}]
)
def test_bad_options(options):
    with pytest.raises(InvalidInputError):
        TextMemory(**options)


def test_a_closed_memory_refuses_calls():
    memory = TextMemory(embedder=HashEmbedder())
    handle = memory.collection("a")
    memory.close()
    memory.close()
    for call in (memory.list, memory.flush, handle.clear, lambda: handle.remember("x"), lambda: memory.search("x")):
        with pytest.raises(StoreError, match="closed"):
            call()
    assert not issubclass(TextMemoryError, RuntimeError)


def test_numpy_values_and_enums_are_stored_as_plain_ones(quick):
    level = enum.Enum("Level", {"HIGH": "high"}, type=str).HIGH
    metadata = {"n": np.int64(3), "x": np.float32(0.5), "yes": np.True_, "pair": (1, 2), level: np.str_("s")}
    record = quick.remember("oak", id=level, importance=level, category=level, metadata=metadata)
    assert repr(record.metadata) == repr({"n": 3, "x": 0.5, "yes": True, "pair": [1, 2], "high": "s"})
    assert quick.list(filter={"@importance": level, "@id": level}) == [record]
    assert repr(quick.update("high", importance=level).importance) == "'high'"


@pytest.mark.parametrize(
    "vector", [[3e300, 4e300], [3e-300, 4e-300], np.array([3, 4], np.float16), np.array([-96, -128], np.int8)]
)
def test_vectors_of_any_scale_and_type(vector):
    with TextMemory() as memory:
        memory.remember("oak", vector=vector)
        assert abs(memory.search([1, 0])[0].similarity) == pytest.approx(0.6, abs=1e-6)


def test_the_callers_objects_are_left_alone():
    vector, metadata = np.array([3, 4], np.float32), {"tags": ["a"]}
    with TextMemory() as memory:
        record = memory.remember("oak", vector=vector, metadata=metadata)
        metadata["tags"].append("b")
        memory.search(vector)[0].record.metadata["tags"].append("c")
        assert record.metadata == memory.search(vector)[0].record.metadata == {"tags": ["a"]}
    assert vector.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("k", True, "integer"),
        ("max_turns", 0, "1"),
        ("min_similarity", NAN, "nan"),
        ("dedup_threshold", "0.5", "number"),
        ("eviction", "newest", "oldest"),
        ("on_evict", "log", "callable"),
        ("header", b"Memories", "string"),
        ("standing", "health", "list"),
        ("timezone", "Mars/Base", "time zone"),
    ],
)
def test_a_bad_option_is_named_with_its_cause(name, value, cause):
    with pytest.raises(InvalidInputError, match=f"^{name} must .*{cause}"):
        TextMemory(**{name: value})


def test_numpy_numbers_serve_as_options_and_arguments():
    with TextMemory(embedder=HashEmbedder(), max_records=np.int64(2), dedup_threshold=np.float32(0.5)) as memory:
        memory.remember_many(["oak", "oak tree", "old oak"])
        assert len(memory.search("oak", np.int8(3), min_similarity=np.float16(0))) == 2
