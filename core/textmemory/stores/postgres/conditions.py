"""Filters as conditions on the columns of `records`."""

from decimal import Decimal
from typing import Any, NamedTuple

from textmemory.filters.tree import Filter, Test, relax
from textmemory.stores import sql
from textmemory.stores.postgres.digests import field_tag, key_of, value_tag
from textmemory.stores.postgres.rows import FIELDS, cell, is_number

_MOST_PARAMETERS = 20_000  # a statement takes 65,535, and may have two conditions


class Condition(NamedTuple):
    """For a superset of a filter's records."""

    sql: str
    parameters: dict[str, Any]
    exact: bool


def condition(where: Filter, prefix: str = "where") -> Condition:
    """The names of the parameters start with `prefix`."""
    relaxed = relax(where, _supported)
    text, values = sql.condition(relaxed, _translate)
    if len(values) > _MOST_PARAMETERS:
        return Condition("TRUE", {}, False)
    parameters = {f"{prefix}{index}": value for index, value in enumerate(values)}
    return Condition(f"({text})" % tuple(f"%({name})s" for name in parameters), parameters, relaxed == where)


def _supported(test: Test) -> bool:
    if test.field.key is not None:
        return test.operator in ("in", "exists") or (test.operator in sql.SIGNS and is_number(test.operand))
    return sql.has_column(test, {**FIELDS, "id": str} if test.operator == "in" else FIELDS)


def _translate(test: Test) -> tuple[str, list[Any]]:
    if test.field.key is not None:
        return _translate_key(test)
    column = test.field.name
    if column == "id":
        return "key = ANY(%s::uuid[])", [list(map(key_of, test.operand))]
    if test.operator == "exists":
        return f"{column} IS NOT NULL", []
    kind = "bytea" if FIELDS[column] is str else "bigint"
    if test.operator == "in":
        return f"{column} = ANY(%s::{kind}[])", [list(map(cell, test.operand))]
    return f"{column} {sql.SIGNS[test.operator]} %s::{kind}", [cell(test.operand)]


def _translate_key(test: Test) -> tuple[str, list[Any]]:
    if test.operator == "exists":
        return "%s::bigint = ANY(tags)", [field_tag(test.field)]
    if test.operator == "in":
        return "tags && %s::bigint[]", [[value_tag(test.field, value) for value in test.operand]]
    comparison = f"(numbers -> %s::text)::numeric {sql.SIGNS[test.operator]} %s"
    return comparison, [str(field_tag(test.field)), Decimal(test.operand)]
