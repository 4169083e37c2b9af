"""LangChain's documents and filters in the core's terms."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from langchain_core.documents import Document

from textmemory import InvalidInputError, Record

DocumentFilter: TypeAlias = Mapping[str, Any] | Callable[[Document], bool]


def as_document(record: Record) -> Document:
    return Document(id=record.id, page_content=record.text, metadata=record.metadata)


def record_filter(spec: Any) -> Any:
    """Translate functions of a `Document`, `$neq` and bare lists. What is malformed is left for the core to refuse."""
    if callable(spec):
        return lambda record: spec(as_document(record))
    if not isinstance(spec, Mapping):
        return spec
    return {key: _entry(key, value) for key, value in spec.items()}


def is_empty(spec: Any) -> bool:
    """Whether a translated filter sets no condition, as `{}` and `{"$and": []}` do."""
    joins = {"$and": all, "$or": any}
    return isinstance(spec, Mapping) and all(
        key in joins and isinstance(parts, list) and joins[key](map(is_empty, parts)) for key, parts in spec.items()
    )


def _entry(key: object, value: Any) -> Any:
    if key == "$not":
        return record_filter(value)
    if key in ("$and", "$or"):
        return [record_filter(part) for part in value] if isinstance(value, list | tuple) else value
    return _condition(value)


def _condition(value: Any) -> Any:
    if isinstance(value, list):
        return {"$in": value}
    if not isinstance(value, Mapping):
        return value
    if "$ne" in value and "$neq" in value:
        raise InvalidInputError("$ne and $neq are the same operator. Use $nin to rule out several values.")
    return {
        "$ne" if operator == "$neq" else operator: _condition(operand) if operator == "$not" else operand
        for operator, operand in value.items()
    }
