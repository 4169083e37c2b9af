"""Reading `{"topic": "food", "@at": {"$gte": when}}` into a tree."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from itertools import islice
from typing import Any, TypeAlias, get_args

from textmemory.errors import InvalidInputError
from textmemory.filters.tree import (
    EVERYTHING,
    ORDERINGS,
    Field,
    Filter,
    Not,
    Predicate,
    Test,
    all_of,
    among,
    any_of,
    canonical,
    negation,
)
from textmemory.records import Importance, Kind, Origin, Record
from textmemory.support import checks, limits

FilterSpec: TypeAlias = Mapping[str, Any] | Callable[[Record], bool]

TIME_FIELDS = ("at", "created_at", "updated_at", "expires_at", "hidden_at", "happens_at", "happens_until")
_DICT_FIELDS = ("metadata", "extra")
_FIELDS = tuple(name for name in Record.__annotations__ if name not in (*_DICT_FIELDS, "embedded"))
_CHOICES = {"origin": get_args(Origin), "kind": get_args(Kind), "importance": get_args(Importance)}
_OPERATORS = "$eq $ne $gt $gte $lt $lte $in $nin $exists $contains $not"


def parse(spec: FilterSpec | None) -> Filter:
    return EVERYTHING if spec is None else _Parser().filter(spec, 0)


class _Parser:
    def __init__(self) -> None:
        self._parts = 0

    def filter(self, spec: object, depth: int) -> Filter:
        self._count(depth)
        if callable(spec):
            return Predicate(spec)
        if not isinstance(spec, Mapping):
            raise InvalidInputError(f"A filter must be a dict or a function, not {checks.brief(spec)}.")
        return all_of(*(self._entry(checks.string(key, "A filter's key"), spec[key], depth) for key in spec))

    def _entry(self, key: str, value: Any, depth: int) -> Filter:
        if key == "$not":
            return negation(self.filter(value, depth + 1))
        if key in ("$and", "$or"):
            parts = [self.filter(part, depth + 1) for part in _listed(value, key)]
            return all_of(*parts) if key == "$and" else any_of(*parts)
        if key.startswith("$"):
            raise InvalidInputError(
                f"Unknown filter operator {checks.brief(key)}. Join filters with $and, $or or $not."
            )
        return self._condition(_field(key), value, depth)

    def _condition(self, field: Field, value: Any, depth: int) -> Filter:
        self._count(depth)
        if not isinstance(value, Mapping) or not any(str(key).startswith("$") for key in value):
            return _one_of(field, [value])
        return all_of(
            *(
                negation(self._condition(field, operand, depth + 1))
                if operator == "$not"
                else _comparison(field, operator, operand)
                for operator, operand in value.items()
            )
        )

    def _count(self, depth: int) -> None:
        self._parts += 1
        if depth > limits.NESTING or self._parts > 2 * limits.FILTER_TESTS + 1:
            raise InvalidInputError(
                f"The filter is over the limit of {limits.FILTER_TESTS} conditions in {limits.NESTING} levels. "
                "Use $in for a list of values."
            )


def _field(key: str) -> Field:
    if not key.startswith("@"):
        return Field("metadata", key)
    name, dot, inner = key[1:].partition(".")
    if name in (_DICT_FIELDS if dot else _FIELDS):
        return Field(name, inner if dot else None)
    known = ", ".join(f"@{name}" for name in _FIELDS)
    raise InvalidInputError(f"Unknown filter field {checks.brief(key)}. Use {known}, @metadata.KEY or @extra.KEY.")


def _comparison(field: Field, operator: Any, operand: Any) -> Filter:
    match operator:
        case "$eq" | "$ne":
            test = _one_of(field, [operand])
        case "$in" | "$nin":
            test = _one_of(field, _listed(operand, operator))
        case "$exists" if isinstance(operand, bool):
            return Test(field, "exists") if operand else Not(Test(field, "exists"))
        case "$exists":
            raise InvalidInputError(f"$exists takes True or False, not {checks.brief(operand)}.")
        case "$contains":
            test = Test(field, "contains", checks.json_value(operand, "The operand of $contains"))
        case "$gt" | "$gte" | "$lt" | "$lte":
            test = _ordering(field, operator[1:], operand)
        case _:
            raise InvalidInputError(f"Unknown filter operator {checks.brief(operator)}. Use one of {_OPERATORS}.")
    return negation(test) if operator in ("$ne", "$nin") else test


def _ordering(field: Field, operator: Any, operand: Any) -> Filter:
    if field.name in _CHOICES:
        ranks = _CHOICES[field.name]
        rank = ranks.index(_value(field, operand) or checks.choice(operand, f"@{field.name}", ranks))
        return among(field.name, [name for index, name in enumerate(ranks) if ORDERINGS[operator](index, rank)])
    value = _value(field, operand)
    if isinstance(value, bool) or not isinstance(value, int | float | str | date):
        raise InvalidInputError(f"${operator} compares with a number, a string or a date, not {checks.brief(value)}.")
    return Test(field, operator, value)


def _listed(operand: Any, operator: str) -> list[Any]:
    if isinstance(operand, Iterable) and not isinstance(operand, str | bytes | Mapping):
        operand = islice(operand, limits.FILTER_VALUES + 1)
    values = checks.many(operand, f"The operand of {operator}")
    if len(values) > limits.FILTER_VALUES:
        raise InvalidInputError(f"The operand of {operator} is over the limit of {limits.FILTER_VALUES:,} values.")
    return values


def _one_of(field: Field, operands: list[Any]) -> Filter:
    values: frozenset[Any] = frozenset(canonical(_value(field, operand)) for operand in operands)
    if field.key is None:
        return among(field.name, values)
    test = Test(field, "in", values)
    return any_of(test, Not(Test(field, "exists"))) if None in values else test


def _value(field: Field, operand: Any) -> Any:
    what = f"The filter's value for {checks.brief(field.key or '@' + field.name)}"
    if operand is None:
        return None
    if field.name in TIME_FIELDS:
        return checks.moment(operand, what)
    if field.name in _CHOICES:
        return checks.choice(operand, what, _CHOICES[field.name])
    return checks.json_value(operand, what)
