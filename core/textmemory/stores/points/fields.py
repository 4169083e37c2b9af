"""A record as a point with a fixed set of flat fields, and a filter as a condition on them.

The record itself is the point's body. Each plain value in it, in `metadata` and `extra` too, also gives a hashed
tag, so that one index serves equality on any key, whatever characters the key or the value has.
"""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Literal

from textmemory.filters.parse import TIME_FIELDS
from textmemory.filters.tree import EVERYTHING, MISSING, And, Field, Filter, Not, Or, Test, all_of, any_of, canonical
from textmemory.records import Record, codec
from textmemory.stores.points.table import Point, digest
from textmemory.support.vectors import Vectors

NUMBERS = ("sequence", "position", "at", "created_at", "updated_at", "expires_at")
_ALWAYS_SET = ("id", "origin", "kind", "importance")
_TAGGED = (*_ALWAYS_SET, "category", "speaker", "role", "session", "replaced_by")
_UNSET = 1 << 50  # above every number, and exact as a float
_MOST_VALUES = 200  # in one part of a condition
_DEEPEST = 6


def point_id(collection: str, id: str) -> str:
    return digest("record", collection, id)


def to_point(collection: str, record: Record, vectors: Vectors) -> Point:
    numbers = {name: _UNSET if (value := getattr(record, name)) is None else _whole(value) for name in NUMBERS}
    fields: dict[str, Any] = {"tenant": digest(collection), "tags": list(_tags(record)), **numbers}
    if record.speaker:
        fields["speaker"] = record.speaker.encode().hex()
    return Point(point_id(collection, record.id), codec.encode(record).decode(), vectors, fields, record.text)


def one_of(name: str, values: Iterable[str | int]) -> Test:
    return Test(Field(name), "in", frozenset(values))


def bound(name: str, operator: Literal["gte", "lte"], value: int) -> Test:
    return Test(Field(name), operator, value)


def condition(collection: str, where: Filter = EVERYTHING) -> Filter:
    """What holds for the points of all the records that match, and maybe of more.

    It is made of And, Or, `bound`, `one_of` and Not of `one_of`. For "tags", `one_of` means having any of them.
    """
    widened = _widened(where, True, 0)
    parts, size = [], 0
    for part in widened.parts if isinstance(widened, And) else [widened]:
        if size + _size(part) <= 2 * _MOST_VALUES:
            parts.append(part)
            size += _size(part)
    return all_of(one_of("tenant", [digest(collection)]), *parts)


def _widened(where: Filter, holds: bool, depth: int) -> Filter:
    """As `relax` does, but with negations moved down to the tests, and bounds rounded outwards."""
    match where:
        case Not(part):
            return _widened(part, not holds, depth)
        case And(parts) | Or(parts) if depth < _DEEPEST:
            join = all_of if isinstance(where, And) == holds else any_of
            return join(*(_widened(part, holds, depth + 1) for part in parts))
        case Test(operator="in") if len(where.operand) > _MOST_VALUES:
            return EVERYTHING
        case Test() if where.field.name in NUMBERS:
            return _on_number(where, holds)
        case Test() if where.field.name in _TAGGED or where.field.key is not None:
            return _on_tags(where, holds)
    return EVERYTHING


def _on_tags(test: Test, holds: bool) -> Filter:
    if test.operator == "exists" and test.field.name not in _ALWAYS_SET:
        return _signed(one_of("tags", [_tag(test.field)]), holds)
    if test.operator == "in" and test.operand and all(map(_is_plain, test.operand)):
        return _signed(one_of("tags", [_tag(test.field, value) for value in test.operand]), holds)
    return EVERYTHING


def _on_number(test: Test, holds: bool) -> Filter:
    name = test.field.name
    if test.operator == "exists":
        return _signed(one_of(name, [_UNSET]), not holds)
    if test.operator == "in" and test.operand and all(_is_number(name, value) for value in test.operand):
        is_exact = all(isinstance(value, int) for value in test.operand)
        return _signed(one_of(name, map(_whole, test.operand)), holds) if holds or is_exact else EVERYTHING
    if test.operator in ("in", "contains") or not _is_number(name, test.operand):
        return EVERYTHING
    if test.operator.startswith("g") == holds:
        return bound(name, "gte", _whole(test.operand))
    below = bound(name, "lte", _whole(test.operand))
    return below if holds else any_of(below, one_of(name, [_UNSET]))


def _signed(test: Test, holds: bool) -> Filter:
    return test if holds else Not(test)


def _size(part: Filter) -> int:
    match part:
        case And(parts) | Or(parts):
            return sum(map(_size, parts))
        case Not(inner):
            return _size(inner)
        case Test(field=Field("tags")):
            return len(part.operand)
    return 1


def _tags(record: Record) -> Iterator[str]:
    keyed = [Field(name, key) for name in ("metadata", "extra") for key in getattr(record, name)]
    for field in (*map(Field, _TAGGED), *keyed):
        if (value := field.read(record)) is not MISSING:
            if field.name not in _ALWAYS_SET:
                yield _tag(field)
            if _is_plain(plain := canonical(value)):
                yield _tag(field, plain)


def _tag(field: Field, *value: Any) -> str:
    """That a field is set or, given a canonical value, that it has that value."""
    whole = [int(each) if isinstance(each, float) and each.is_integer() else each for each in value]
    return digest(field, [{"int": hex(each)} if isinstance(each, int) else each for each in whole])[:24]


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, str | int | float) or value in (canonical(True), canonical(False))


def _is_number(name: str, value: object) -> bool:
    if name in TIME_FIELDS:
        return isinstance(value, datetime)
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _UNSET


def _whole(value: datetime | float) -> int:
    return math.floor(value.timestamp() if isinstance(value, datetime) else value)
