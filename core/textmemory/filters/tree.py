"""A filter as a tree, and what it means for one record."""

import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal, NamedTuple, TypeAlias

from textmemory.errors import InvalidInputError
from textmemory.records import Record
from textmemory.support import checks

MISSING: Any = object()
ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}


class Field(NamedTuple):
    """A field of the record, or one key of its `metadata` or `extra`."""

    name: str
    key: str | None = None

    def read(self, record: Record) -> Any:
        value = getattr(record, self.name)
        if self.key is not None:
            return value.get(self.key, MISSING)
        return MISSING if value is None else value


@dataclass(frozen=True, slots=True)
class Test:
    """One comparison. For `in`, the operand is a frozenset of `canonical` values."""

    field: Field
    operator: Literal["in", "exists", "contains", "gt", "gte", "lt", "lte"]
    operand: Any = None

    def matches(self, record: Record) -> bool:
        return self.accepts(self.field.read(record))

    def accepts(self, value: Any) -> bool:
        if value is MISSING or self.operator == "exists":
            return value is not MISSING
        if self.operator == "in":
            return canonical(value) in self.operand
        if self.operator != "contains":
            return _in_order(ORDERINGS[self.operator], value, self.operand)
        if isinstance(value, str):
            return isinstance(self.operand, str) and self.operand in value
        return isinstance(value, list | tuple) and canonical(self.operand) in map(canonical, value)


@dataclass(frozen=True, slots=True)
class Predicate:
    """A function of the user's, which no store can translate."""

    matches: Callable[[Record], bool]


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple["Filter", ...]

    def matches(self, record: Record) -> bool:
        for part in self.parts:  # noqa: SIM110 - this runs for every hit, and `all` is twice as slow
            if not part.matches(record):
                return False
        return True


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple["Filter", ...]

    def matches(self, record: Record) -> bool:
        return any(part.matches(record) for part in self.parts)


@dataclass(frozen=True, slots=True)
class Not:
    part: "Filter"

    def matches(self, record: Record) -> bool:
        return not self.part.matches(record)


Filter: TypeAlias = Test | Predicate | And | Or | Not
EVERYTHING = And(())
NOTHING = Or(())


def all_of(*parts: Filter) -> Filter:
    flat = [inner for part in parts for inner in (part.parts if isinstance(part, And) else [part])]
    if any(isinstance(part, Or) and not part.parts for part in flat):
        return NOTHING
    return flat[0] if len(flat) == 1 else And(tuple(flat))


def any_of(*parts: Filter) -> Filter:
    flat = [inner for part in parts for inner in (part.parts if isinstance(part, Or) else [part])]
    if any(isinstance(part, And) and not part.parts for part in flat):
        return EVERYTHING
    return flat[0] if len(flat) == 1 else Or(tuple(flat))


def negation(part: Filter) -> Filter:
    if isinstance(part, Not):
        return part.part
    return NOTHING if part == EVERYTHING else EVERYTHING if part == NOTHING else Not(part)


def among(name: str, values: Iterable[str | int | None]) -> Filter:
    """Records whose field has one of the values. None stands for a field that is not set."""
    wanted = frozenset(values)
    present = Test(Field(name), "in", wanted - {None}) if wanted - {None} else NOTHING
    return any_of(present, Not(Test(Field(name), "exists"))) if None in wanted else present


def turns_at(positions: Iterable[tuple[str | None, int]]) -> Filter:
    """The turns at some positions, each given after its session."""
    by_session = defaultdict(list)
    for session, position in positions:
        by_session[session].append(position)
    wanted = (all_of(among("session", [name]), among("position", some)) for name, some in by_session.items())
    anywhere = among("position", [position for some in by_session.values() for position in some])  # meets an index
    return all_of(among("origin", ["turn"]), anywhere, any_of(*wanted))


_NOT_REPLACED = among("replaced_by", [None])


def current(now: datetime) -> Filter:
    """Records that are neither replaced nor expired."""
    return And((_NOT_REPLACED, Not(Test(Field("expires_at"), "lte", now))))


def relax(where: Filter, supported: Callable[[Test], bool], *, unknown: bool = True) -> Filter:
    """Widen a filter until it has only supported tests. It then matches all that it did, and maybe more."""
    match where:
        case Test() if supported(where):
            return where
        case And(parts):
            return all_of(*(relax(part, supported, unknown=unknown) for part in parts))
        case Or(parts):
            return any_of(*(relax(part, supported, unknown=unknown) for part in parts))
        case Not(part):
            return negation(relax(part, supported, unknown=not unknown))
    return EVERYTHING if unknown else NOTHING


def canonical(value: Any) -> Hashable:
    """A hashable stand-in, equal where the values are: 1 equals 1.0, but not True."""
    if type(value) is str:
        return value
    if isinstance(value, bool):
        return ("bool", value)
    if isinstance(value, date):
        return _as_time(value) or value
    if isinstance(value, list | tuple):
        return ("list", *map(canonical, value))
    if isinstance(value, dict):
        return frozenset((key, canonical(item)) for key, item in value.items())
    hashable: Hashable = value
    return hashable


def _in_order(compare: Callable[[Any, Any], bool], value: Any, operand: Any) -> bool:
    """Numbers compare with numbers, strings with strings, and dates with dates or ISO strings."""
    if isinstance(value, date) or isinstance(operand, date):
        value, operand = _as_time(value), _as_time(operand)
        return value is not None and operand is not None and compare(value, operand)
    kind = str if isinstance(operand, str) else int | float
    return isinstance(value, kind) and not isinstance(value, bool) and compare(value, operand)


def _as_time(value: Any) -> datetime | None:
    try:
        return checks.moment(value, "time")
    except InvalidInputError:
        return None
