import random
from datetime import UTC, date, datetime

import pytest

from stubs import ids, say
from textmemory import InvalidInputError

FIELDS = [
    "k",
    "n",
    "tags",
    "@id",
    "@text",
    "@at",
    "@expires_at",
    "@origin",
    "@importance",
    "@sequence",
    "@position",
    "@session",
    "@sources",
    "@speaker",
]
FIELDS += ["@replaced_by", "@metadata.k", "@extra.k", "@metadata", "@", "", "k'; --"]
OPERATORS = ["$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin", "$exists", "$contains", "$not"]
VALUES = [None, True, False, 0, 1, -1, 2.5, 2**63, -(10**200), 1e308, "", "a", "high", "note", "2024-01-02", "%", "\0"]
VALUES += [date(2024, 1, 2), date.min, datetime.max, datetime(2024, 1, 2, tzinfo=UTC), [], ["a"], {}, {"a": 1}]
JUNK = [float("nan"), float("inf"), "\ud800", b"a", 1j, {1: 2}, {"a"}, object(), "$and", "$regex", 10**5000]


def value(rng):
    return rng.choice(JUNK if rng.random() < 0.05 else VALUES)


def condition(rng):
    if rng.random() < 0.2:
        return value(rng)
    operator = rng.choice(OPERATORS if rng.random() < 0.95 else ["$regex", "$and", "a", 1])
    if operator in ("$in", "$nin") and rng.random() < 0.9:
        return {operator: [value(rng) for _ in range(rng.randrange(3))]}
    return {operator: condition(rng) if operator == "$not" else value(rng)}


def spec(rng):
    roll = rng.random()
    if roll < 0.2:
        return {rng.choice(["$and", "$or"]): [spec(rng) for _ in range(rng.randrange(4))]}
    if roll < 0.3:
        return {"$not": spec(rng)}
    if roll < 0.35:
        return rng.choice([value(rng), {rng.choice(["$and", "$or", "$x", 1, None]): value(rng)}])
    return {rng.choice(FIELDS): condition(rng)}


def test_a_filter_is_refused_or_means_the_same_in_sql_and_in_the_index(quick, rounds):
    quick.remember_many({"text": "a", "metadata": {"k": each, "tags": [each]}, "at": "2024-01-02"} for each in VALUES)
    quick.remember("b", id="a", importance="high", metadata={"n": 1}, expires_at="2999-01-01")
    quick.observe([say("I live in Berlin.", name="a")], session="a")
    everything, accepted, count = set(ids(quick.list())), 0, rounds(1000, 10_000)
    for seed in range(count):
        where = {"$and": [spec(random.Random(seed))]}
        try:
            listed = set(ids(quick.list(filter=where)))
        except InvalidInputError:
            with pytest.raises(InvalidInputError):
                quick.forget(filter=where)
            continue
        accepted += 1
        assert set(ids(quick.search("a", 99, filter=where))) == listed, seed
        assert set(ids(quick.list(filter={"$not": where}))) == everything - listed, seed
        assert quick.count(filter=where) == len(listed), seed
    assert count / 4 < accepted < count
