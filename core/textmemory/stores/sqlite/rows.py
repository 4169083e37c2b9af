"""Records to table rows and back."""

import re
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any, NamedTuple

from textmemory.filters.tree import And, Filter, Test, relax
from textmemory.index.columns import microseconds
from textmemory.records import Record, codec
from textmemory.stores import sql
from textmemory.stores.base import Entry
from textmemory.stores.sqlite import slots
from textmemory.support import vectors
from textmemory.support.pacing import paced

BODY = "(SELECT data FROM slots WHERE slot = body)"
VECTORS = "(SELECT data FROM slots WHERE slot = vectors)"
KEY_OF = "(SELECT key FROM collections WHERE name = ?)"

_COLUMNS = {
    "id": str,
    "sequence": int,
    "origin": str,
    "importance": str,
    "session": str,
    "position": int,
    "replaced_by": str,
    "expires_at": datetime,
}
# These keep a condition within SQLite's parser stack, its expression depth and its 32,766 parameters.
_DEEPEST = 16
_MOST_BRACKETS = 700
_MOST_PARAMETERS = 24_000
_BRACKET = re.compile("[()]")
_MOST_LISTED = 500


def decode(body: bytes) -> Record:
    try:
        return codec.decode(body)
    except (ValueError, TypeError):
        raise sqlite3.DataError("a record is damaged; restore the file from a backup") from None


def matrix(data: bytes | None, dimensions: int) -> vectors.Vectors:
    try:
        return vectors.from_bytes(data, dimensions)
    except (ValueError, TypeError):
        raise sqlite3.DataError("a vector is damaged; restore the file from a backup") from None


def select_in(
    db: sqlite3.Connection, query: str, parameters: Sequence[Any], values: Collection[Any]
) -> Iterator[tuple[Any, ...]]:
    """Run a query that ends in `IN`, over any number of values."""
    listed = list(values)
    for start in range(0, len(listed), 500):
        some = listed[start : start + 500]
        yield from db.execute(f"{query} ({'?,' * (len(some) - 1)}?)", [*parameters, *some]).fetchall()


def by_row(db: sqlite3.Connection, rows: Sequence[int]) -> list[Record | None]:
    found = dict(select_in(db, f"SELECT row, {BODY} FROM records WHERE row IN", (), rows))
    return [decode(found[row]) if row in found else None for row in paced(rows)]


def insert(db: sqlite3.Connection, collection: int, entries: Collection[Entry]) -> None:
    listed = list(entries)
    if len(listed) > 2000:  # room for the indexes' pages, which would otherwise be written again and again
        db.execute("PRAGMA cache_size = -65536")
    for start in range(0, len(listed), 2000):
        page = listed[start : start + 2000]
        bodies = slots.fill(db, [slots.padded(codec.encode(entry.record)) for entry in page])
        matrices = slots.fill(db, [vectors.to_bytes(entry.vectors) for entry in page])
        db.executemany(
            f"INSERT INTO records (collection, body, vectors, {', '.join(_COLUMNS)}) VALUES (?,?,?,?,?,?,?,?,?,?,?)",
            [(collection, *slot, *_cells(entry.record)) for entry, *slot in zip(page, bodies, matrices, strict=True)],
        )
    if len(listed) > 2000:
        db.execute("PRAGMA cache_size = -2000")


def remove(db: sqlite3.Connection, found: Sequence[tuple[Any, ...]]) -> None:
    """Remove rows, each given as (row, body, vectors, staged)."""
    slots.erase(db, [slot for _, *held in found for slot in held])
    db.executemany("DELETE FROM records WHERE row = ?", [(row,) for row, *_ in found])


class Condition(NamedTuple):
    """SQL for a filter's records or, unless it `is_exact`, for more than those."""

    text: str
    parameters: list[Any]
    is_exact: bool
    order: str


def condition(where: Filter) -> Condition:
    relaxed = relax(where, _supported)
    text, parameters = sql.condition(relaxed, _translate)
    brackets = _BRACKET.findall(text)
    depth = max(accumulate(1 if bracket == "(" else -1 for bracket in brackets), default=0)
    fits = len(brackets) <= 2 * _MOST_BRACKETS and depth <= _DEEPEST and len(parameters) <= _MOST_PARAMETERS
    order = _order(where)
    return Condition(text, parameters, relaxed == where, order) if fits else Condition("TRUE", [], False, order)


def _order(where: Filter) -> str:
    """What to order by. The plus keeps SQLite from walking a whole collection in order to find a few records."""
    tests = [part for part in (where.parts if isinstance(where, And) else [where]) if isinstance(part, Test)]
    narrow = (test.field.name in ("id", "position") or test.operand == {"fact", "summary"} for test in tests)
    return "+sequence" if any(narrow) else "sequence"


def _cells(record: Record) -> tuple[Any, ...]:
    expires_at = record.expires_at and microseconds(record.expires_at)
    turn = (record.session, record.position)
    return record.id, record.sequence, record.origin, record.importance, *turn, record.replaced_by, expires_at


def _supported(test: Test) -> bool:
    return sql.has_column(test, _COLUMNS) and (test.operator != "in" or len(test.operand) <= _MOST_LISTED)


def _translate(test: Test) -> tuple[str, list[Any]]:
    column = test.field.name
    if test.operator == "exists":
        return f"{column} IS NOT NULL", []
    if column == "importance" and test.operand == {"high"}:
        return "importance = 'high'", []  # spelled out, to meet the partial index
    operands = test.operand if test.operator == "in" else [test.operand]
    values = [microseconds(value) if isinstance(value, datetime) else value for value in operands]
    if test.operator == "in":
        return f"{column} IN ({','.join('?' * len(values))})", values
    return f"{column} {sql.SIGNS[test.operator]} ?", values
