"""`MetadataFilters` as textmemory filters, with the meaning that LlamaIndex's own store gives them."""

from collections.abc import Callable
from typing import Any

from llama_index.core.vector_stores.types import FilterCondition, FilterOperator, MetadataFilter, MetadataFilters

from textmemory import InvalidInputError, Record

_OPERATORS = {
    FilterOperator.GT: "$gt",
    FilterOperator.GTE: "$gte",
    FilterOperator.LT: "$lt",
    FilterOperator.LTE: "$lte",
    FilterOperator.CONTAINS: "$contains",
    FilterOperator.TEXT_MATCH: "$contains",
}


def as_filter(filters: MetadataFilters | None) -> dict[str, Any]:
    """The same filter in textmemory's terms. It is `{}` when it has no condition."""
    if filters is None:
        return {}
    if not isinstance(filters, MetadataFilters):
        raise InvalidInputError(f"filters must be a MetadataFilters object, not {type(filters).__name__}.")
    parts = [as_filter(part) if isinstance(part, MetadataFilters) else _condition(part) for part in filters.filters]
    if filters.condition == FilterCondition.NOT:
        return {"$not": {"$or": parts}} if parts else {}
    if filters.condition == FilterCondition.OR:
        return {"$or": parts} if parts and all(parts) else {}
    return {"$and": parts} if any(parts) else {}


def _condition(test: MetadataFilter) -> Any:
    field, value = f"@metadata.{test.key}", test.value
    values = value if isinstance(value, list) else [value]
    match test.operator:
        case FilterOperator.EQ | FilterOperator.NE:
            return {field: {"$in" if test.operator == FilterOperator.EQ else "$nin": _equals([value])}}
        case FilterOperator.IN | FilterOperator.NIN:
            return {field: {"$in" if test.operator == FilterOperator.IN else "$nin": _equals(values)}}
        case FilterOperator.ANY:
            return {"$or": [{field: {"$contains": item}} for item in values]}
        case FilterOperator.ALL:
            return {"$and": [{field: {"$ne": None}}, *({field: {"$contains": item}} for item in values)]}
        case FilterOperator.IS_EMPTY:
            return {field: {"$in": [None, "", []]}}
        case FilterOperator.TEXT_MATCH_INSENSITIVE:
            return _mentions(test.key, value)
        case operator if operator in _OPERATORS:
            return {field: {_OPERATORS[operator]: value}}
    raise InvalidInputError(f"The filter operator {test.operator!r} is not supported.")


def _equals(values: list[Any]) -> list[Any]:
    """A `MetadataFilter` refuses booleans, so 1 and 0 stand for them too. None equals nothing."""
    return [value for value in values if value is not None] + [flag for flag in (True, False) if flag in values]


def _mentions(key: str, part: object) -> Callable[[Record], bool]:
    if not isinstance(part, str):
        raise InvalidInputError(f"text_match_insensitive on {key!r} takes a string, not {type(part).__name__}.")
    return lambda record: isinstance(text := record.metadata.get(key), str) and part.lower() in text.lower()
