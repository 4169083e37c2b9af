"""What mem0's `get_all` returns, saved as JSON."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from textmemory.errors import InvalidInputError
from textmemory.support import checks
from textmemory.transfer.importers.dates import Dates
from textmemory.transfer.importers.input_file import InputFile, blaming
from textmemory.transfer.importers.json_values import as_name, described, first_of, values
from textmemory.transfer.importers.plan import Plan

_TIMES = ("created_at", "updated_at", "expiration_date")
_NOT_METADATA = {"id", "memory", "metadata", "hash", "score", "created_at", "expiration_date"}


def read(source: InputFile, plan: Plan) -> None:
    items = list(_items(source.text, plan))
    dates = Dates((item.get(key) for _, item in items for key in _TIMES), source.date_order)
    for where, item in items:
        with blaming(where):
            id = as_name(item.get("id"), "id")
            if checks.string(item["memory"], "memory").strip():
                plan.add_note(_fields(item, dates), id=id, user=_user(item))
            else:
                plan.skip("no text", where, id)


def _items(text: str, plan: Plan) -> Iterator[tuple[str, dict[str, Any]]]:
    """The memories of one result or of several, which may be in a list or one to a line."""
    expected = paged = 0
    for line, value in values(text):
        items: list[Any] = []
        for part in value if isinstance(value, list) else [value]:
            is_result = isinstance(part, dict) and isinstance(part.get("results"), list)
            items += part["results"] if is_result else [part]
            if is_result and isinstance(part.get("count"), int):  # a page from the hosted service
                expected, paged = max(expected, part["count"]), paged + len(part["results"])
                expected, paged = (0, 0) if paged >= expected else (expected, paged)
            if is_result and part.get("relations"):
                plan.skip("graph relations are not imported", line)
        for number, item in enumerate(items, 1):
            where = line if item is value else f"{line}, memory {number}"
            if not isinstance(item, dict) or "memory" not in item:
                raise InvalidInputError(f"{where} must be an object with 'memory', not {described(item)}.")
            yield where, item
    if paged < expected:
        raise InvalidInputError(
            f"It has {paged:,} of the {expected:,} memories that its 'count' names. Fetch every page of get_all, and "
            'save them as one list. To import only these, save the "results" list alone.'
        )


def _user(item: dict[str, Any]) -> str | None:
    nested = checks.metadata(item.get("metadata"), "metadata")
    user = first_of(item, ("user_id",))
    return as_name(first_of(nested, ("user_id",)) if user is None else user, "user_id")


def _fields(item: dict[str, Any], dates: Dates) -> dict[str, Any]:
    metadata = {key: value for key, value in item.items() if key not in _NOT_METADATA and value is not None}
    metadata |= checks.metadata(item.get("metadata"), "metadata")
    return {
        "text": item["memory"],
        "metadata": metadata,
        "kind": "procedural" if metadata.get("memory_type") == "procedural_memory" else None,
        "at": dates.read(first_of(item, ("created_at", "updated_at")), "created_at"),
        "expires_at": _end_of(dates.read(item.get("expiration_date"), "expiration_date")),
    }


def _end_of(day: datetime | None) -> datetime | None:
    """mem0 still returns a memory on the day of its expiration."""
    return None if day is None or day.date() == datetime.max.date() else day + timedelta(days=1)
