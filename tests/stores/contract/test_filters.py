import operator
import random
from datetime import UTC, date, datetime

import pytest

from stubs import Seeded, ids

ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
VALUES = [None, True, False, 0, 1, 1.0, 2.5, -3, 10, "", "1", "a", "ab", "B", "é", [], ["a", 1], [True], {"x": 1}]
DAYS = [datetime(2500, 1, day, tzinfo=UTC) for day in range(1, 5)]
RANKS = ["low", "medium", "high"]
OPERANDS = {
    "a": VALUES,
    "b": VALUES,
    "absent": VALUES,
    "@id": ["r1", "r2", "r33", "r", 1],
    "@text": ["note 1", "note 2", "3"],
    "@category": ["x", "y", "z", None],
    "@importance": RANKS,
    "@at": DAYS,
    "@expires_at": [*DAYS, None],
    "@sequence": [0, 7, 20.0, 30.5, True, 2**70],
}


def same(a, b):
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    return a == b and isinstance(a, bool) == isinstance(b, bool)


def family(value):
    return {int: "number", float: "number", str: "string", datetime: "time"}.get(type(value))


def holds(record, key, op, operand):
    value = getattr(record, key[1:]) if key[0] == "@" else record.metadata.get(key)
    if op == "$exists":
        return operand == (value is not None or key in record.metadata)
    if op in ("$eq", "$ne"):
        return same(value, operand) == (op == "$eq")
    if op in ("$in", "$nin"):
        return any(same(value, one) for one in operand) == (op == "$in")
    if op == "$contains":
        if isinstance(value, str):
            return isinstance(operand, str) and operand in value
        return isinstance(value, list) and any(same(item, operand) for item in value)
    if key == "@importance":
        value, operand = RANKS.index(value), RANKS.index(operand)
    return family(value) == family(operand) and ORDERINGS[op](value, operand)


def random_filter(rng, depth):
    """A filter, and what it means in plain Python."""
    if depth and rng.random() < 0.7:
        op = rng.choice(["$and", "$or", "$not"])
        if op == "$not":
            spec, meaning = random_filter(rng, depth - 1)
            return {op: spec}, lambda record: not meaning(record)
        parts = [random_filter(rng, depth - 1) for _ in range(rng.choice([0, 1, 2, 2, 2, 3]))]
        join = all if op == "$and" else any
        return {op: [spec for spec, _ in parts]}, lambda record: join(meaning(record) for _, meaning in parts)
    key, op = rng.choice(list(OPERANDS)), rng.choice(["$eq", "$ne", "$in", "$nin", "$exists", "$contains", *ORDERINGS])
    operands = [value for value in OPERANDS[key] if op not in ORDERINGS or family(value)]
    special = {"$exists": rng.random() < 0.5, **dict.fromkeys(["$in", "$nin"], rng.sample(operands, rng.randrange(3)))}
    operand = special.get(op, rng.choice(operands))

    def meaning(record):
        return holds(record, key, op, operand)

    return meaning if rng.random() < 0.1 else {key: {op: operand}}, meaning


@pytest.mark.parametrize("seed", range(2))
def test_every_read_agrees_with_plain_python(open_memory, seed):
    rng, memory = random.Random(seed), open_memory(embedder=Seeded())

    def note(n):
        return {
            "id": f"r{n}",
            "text": f"note {n}",
            "metadata": {key: rng.choice(VALUES) for key in "ab" if rng.random() < 0.8},
            "category": rng.choice(["x", "y", None]),
            "importance": rng.choice(RANKS),
            "at": rng.choice(DAYS),
            "expires_at": rng.choice([*DAYS, None]),
        }

    records = {record.id: record for record in memory.remember_many(map(note, range(40)))}
    for _ in range(15):
        changed = memory.remember(**note(rng.randrange(50)))
        records[changed.id] = changed
        memory.forget(records.pop(rng.choice(list(records))).id)
        ranked = ids(memory.search("query", 100))
        for _ in range(12):
            spec, meaning = random_filter(rng, 3)
            expected = [id for id, record in records.items() if meaning(record)]
            assert ids(memory.list(filter=spec)) == expected, spec
            assert memory.count(filter=spec) == len(expected), spec
            assert ids(memory.search("query", 3, filter=spec)) == [id for id in ranked if id in expected][:3], spec
            assert set(ids(memory.search_hybrid("note", 100, filter=spec, alpha=0))) == set(expected), spec


@pytest.mark.parametrize(
    ("filter", "expected"),
    [
        ({"size": {"$gt": 2}}, {"9", "10"}),
        ({"$or": [{"size": 2}, {"size": 10}]}, {"2", "10"}),
        ({"$not": {"size": 9}}, {"2", "10"}),
        ({"size": {"$not": {"$gt": 2, "$lt": 10}}}, {"2", "10"}),
        ({"size": 9, "@id": "2"}, set()),
        ({"@metadata.size": 9.0}, {"9"}),
        ({"day": {"$gte": "2024-01-09"}}, {"9", "10"}),
        ({"day": datetime(2024, 1, 2, tzinfo=UTC)}, {"2"}),
        ({"@at": {"$lt": "2024-01-09"}}, {"2"}),
        ({}, {"2", "9", "10"}),
    ],
)
def test_listing_and_searching_agree(memory, filter, expected):
    for size in (2, 9, 10):
        day = date(2024, 1, size)
        memory.remember("box", id=str(size), metadata={"size": size, "day": day}, at=day)
    assert set(ids(memory.list(filter=filter))) == expected
    for read in (memory.search, memory.search_diverse, memory.search_hybrid, memory.recall):
        assert set(ids(read("box", filter=filter))) == expected


def test_a_rare_match_is_always_found(open_memory):
    memory = open_memory(embedder=None)
    far = [{"id": f"far{n}", "text": "rare", "vector": [-n, 1], "metadata": {"rare": True}} for n in range(3)]
    memory.remember_many([*({"text": "common", "vector": [1, n / 1e4]} for n in range(2000)), *far[::-1]])
    memory.collection("small").remember_many(far)
    assert ids(memory.collection("small").search([1, 0], 3)) == ["far0", "far1", "far2"]
    for filter in ({"rare": True}, {"@text": "rare"}, lambda record: record.text == "rare"):
        assert ids(memory.search([1, 0], 3, filter=filter)) == ["far0", "far1", "far2"]


def nested(levels):
    filter = {"@id": "a"}
    for level in range(levels):
        filter = {"$or": [{"@id": "x"}, filter]} if level % 2 else {"$and": [{"@id": {"$ne": "x"}}, filter]}
    return filter


@pytest.mark.parametrize(
    "filter",
    [
        *map(nested, (12, 13, 14, 15, 16, 20, 32)),
        {"$or": [{"@id": "a"}, *({"@session": {"$in": [str(n), None]}, "@id": "x"} for n in range(300))]},
        {"$and": [{"@sequence": {"$gte": 0, "$lt": n + 1, "$ne": n + 1}} for n in range(500)]},
        {"@id": {"$in": ["a", *map(str, range(99_999))]}},
    ],
)
def test_the_largest_filters_work(memory, filter):
    memory.remember_many([{"id": "a", "text": "oak"}, {"id": "b", "text": "oak"}])
    assert ids(memory.list(filter=filter)) == ids(memory.search("oak", filter=filter)) == ["a"]
    assert memory.forget(filter=filter) == 1
