"""LangGraph's filters on values and its patterns on namespaces, whose rules differ from the memory's own filters."""

import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any

from langgraph.store.base import MatchCondition

from langchain_textmemory._store_items import Namespace, labels
from textmemory import InvalidInputError

_Test = Callable[[Any], bool]

_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def value_filter(spec: Mapping[str, Any] | None) -> dict[str, Any]:
    """The memory's filter for a LangGraph one."""
    if not spec:
        return {}
    if not isinstance(spec, Mapping):
        raise InvalidInputError(f"A store's filter must be a dict, not {type(spec).__name__}.")
    if joins := spec.keys() & {"$and", "$or", "$not"}:
        raise InvalidInputError(f"A store's filter has no {joins.pop()}. An item must match all of the filter's keys.")
    test = _fields(spec)
    # Equal strings mean the same in both languages, and a look-up of them leaves the function less to read.
    strings = {f"@metadata.{key}": wanted for key, wanted in spec.items() if isinstance(wanted, str)}
    return {**strings, "$and": [lambda record: test(record.metadata)]}


def fixed_prefix(conditions: tuple[MatchCondition, ...]) -> Namespace:
    """Labels that every namespace which meets the conditions starts with."""
    path = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
    return tuple(takewhile(lambda label: label != "*", labels(path)))


def meets(namespace: Namespace, condition: MatchCondition) -> bool:
    path = labels(condition.path)
    end = namespace[: len(path)] if condition.match_type == "prefix" else namespace[len(namespace) - len(path) :]
    return len(path) <= len(namespace) and all(wanted in ("*", label) for wanted, label in zip(path, end, strict=True))


def _test(wanted: Any) -> _Test:
    if isinstance(wanted, Mapping):
        if not any(str(key).startswith("$") for key in wanted):
            return _fields(wanted)
        tests = [_comparison(name, operand) for name, operand in wanted.items()]
        return lambda value: all(test(value) for test in tests)
    if isinstance(wanted, list | tuple):
        tests = [_test(each) for each in wanted]
        return lambda value: (
            isinstance(value, list) and len(value) == len(tests) and all(map(operator.call, tests, value))
        )
    return _comparison("$eq", wanted)


def _fields(wanted: Mapping[str, Any]) -> _Test:
    tests = {key: _test(each) for key, each in wanted.items()}
    return lambda value: isinstance(value, dict) and all(test(value.get(key)) for key, test in tests.items())


def _comparison(name: str, operand: Any) -> _Test:
    if name in _EQUALITIES:
        return lambda value: bool(_EQUALITIES[name](value, operand))
    if name in _ORDERINGS:
        return lambda value: _in_order(_ORDERINGS[name], value, operand)
    raise InvalidInputError(f"Unknown filter operator {name!r}. Use one of {' '.join(_EQUALITIES | _ORDERINGS)}.")


def _in_order(compare: Callable[[Any, Any], Any], value: Any, operand: Any) -> bool:
    """Compare as numbers if both read as one, else as they are. What cannot be compared does not match."""
    with suppress(TypeError, ValueError):
        value, operand = float(value), float(operand)
    try:
        return bool(compare(value, operand))
    except TypeError:
        return False
