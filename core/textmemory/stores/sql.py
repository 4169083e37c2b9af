"""Filters as SQL conditions, for the engines that speak it."""

from collections.abc import Callable, Mapping
from typing import Any

from textmemory.filters.tree import And, Filter, Not, Or, Test

SIGNS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}


def has_column(test: Test, columns: Mapping[str, type]) -> bool:
    """Whether a test only compares one of the columns with values of that column's type."""
    kind = columns.get(test.field.name)
    if kind is None or test.operator == "contains":
        return False
    operands = test.operand if test.operator == "in" else [] if test.operator == "exists" else [test.operand]
    return all(isinstance(value, kind) and not (isinstance(value, int) and abs(value) >= 2**63) for value in operands)


def condition(where: Filter, translate: Callable[[Test], tuple[str, list[Any]]]) -> tuple[str, list[Any]]:
    """The SQL and parameters for a filter whose tests can all be translated."""
    match where:
        case Test():
            return translate(where)
        case Not(part):
            sql, parameters = condition(part, translate)
            return f"({sql}) IS NOT TRUE", parameters  # a comparison with NULL is not false, but must count so
        case And(parts) | Or(parts):
            word, empty = (" AND ", "TRUE") if isinstance(where, And) else (" OR ", "FALSE")
            pieces = [condition(part, translate) for part in parts]
            return word.join(f"({sql})" for sql, _ in pieces) or empty, [p for _, some in pieces for p in some]
    raise TypeError(f"Relax the filter first: {where!r}")
