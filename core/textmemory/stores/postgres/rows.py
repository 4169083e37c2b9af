"""Records and vectors to table rows and back."""

import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from textmemory.errors import StoreError
from textmemory.filters.tree import Field, canonical
from textmemory.index.columns import microseconds
from textmemory.index.keywords import MOST_COUNTED
from textmemory.records import Record, codec
from textmemory.records.bookkeeping import is_quote
from textmemory.stores.base import Entry
from textmemory.stores.postgres.database import Database
from textmemory.stores.postgres.digests import field_tag, key_of, raw, term_code, value_tag
from textmemory.support.vectors import NO_VECTORS, Vectors
from textmemory.text.terms import terms

FIELDS: dict[str, type] = {
    **dict.fromkeys(["sequence", "position"], int),
    **dict.fromkeys(["at", "created_at", "updated_at", "expires_at"], datetime),
    **dict.fromkeys(["origin", "kind", "importance", "category", "speaker", "role", "session", "replaced_by"], str),
}
"""The fields of a record that have a column of the same name."""

OWN_VECTORS = """vectors AS v WHERE v.collection = %(collection)s AND v.key = r.key
                 AND v.generation = (SELECT generation FROM store)"""
ENTRY = f"r.body, ARRAY(SELECT vector_send(embedding) FROM {OWN_VECTORS} ORDER BY passage)"
"""What `entry` takes, for the row `r` of records."""

# A binary copy sends bytes as they are, so jsonb and vectors are given in their wire formats.
_COLUMNS = {
    "collection": "uuid",
    "key": "uuid",
    **{name: "bytea" if kind is str else "int8" for name, kind in FIELDS.items()},
    "counted": "bool",
    "length": "int4",
    "terms": "int8[]",
    "counts": "int2[]",
    "tags": "int8[]",
    "numbers": "bytea",
    "body": "bytea",
}
_COPY_RECORDS = f"COPY records ({', '.join(_COLUMNS)}) FROM STDIN (FORMAT BINARY)"
_JSONB_VERSION = b"\x01"
_VECTOR_HEADER = struct.Struct(">HH")


class Tally(NamedTuple):
    """What one record adds to its collection's statistics."""

    counted: bool
    length: int
    speaker: bytes | None


def cell(value: str | int | datetime | None) -> bytes | int | None:
    if isinstance(value, str):
        return raw(value)
    if isinstance(value, datetime):
        return microseconds(value)
    return None if value is None else int(value)


def record(body: bytes) -> Record:
    try:
        return codec.decode(body)
    except (ValueError, TypeError):
        raise StoreError("A record in Postgres is damaged. Restore the database from a backup.") from None


def entry(body: bytes, vectors: Sequence[bytes]) -> Entry:
    if not vectors:
        return Entry(record(body), NO_VECTORS)
    sent = np.frombuffer(b"".join(vectors), ">f4").reshape(len(vectors), -1)
    return Entry(record(body), sent[:, 1:].astype(np.float32))  # the header is as wide as one number


def insert_records(database: Database, collection: UUID, records: Iterable[Record]) -> list[Tally]:
    tallies = []
    with database.connection() as db, db.cursor().copy(_COPY_RECORDS) as copy:
        copy.set_types(list(_COLUMNS.values()))
        for each in records:
            counts = Counter(map(term_code, terms(each.text)))
            tally = Tally(not is_quote(each), counts.total(), raw(each.speaker) if each.speaker else None)
            fields = [cell(getattr(each, name)) for name in FIELDS]
            keywords = tally.counted, tally.length, list(counts), [min(n, MOST_COUNTED) for n in counts.values()]
            copy.write_row((collection, key_of(each.id), *fields, *keywords, *_filterable(each), codec.encode(each)))
            tallies.append(tally)
    return tallies


def insert_vectors(database: Database, generation: int, matrices: Iterable[tuple[UUID, UUID, Vectors]]) -> None:
    """Each matrix comes after its record's collection and key."""
    with database.connection() as db, db.cursor().copy("COPY vectors FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["uuid", "uuid", "int4", "int4", "bytea"])
        for collection, key, matrix in matrices:
            for passage, row in enumerate(matrix.astype(">f4")):
                copy.write_row((collection, key, generation, passage, _VECTOR_HEADER.pack(len(row), 0) + row.tobytes()))


def is_number(value: Any) -> bool:
    """Whether it is a number that Postgres holds exactly."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 10**400


def _filterable(record: Record) -> tuple[list[int], bytes | None]:
    """The tags of the record's `metadata` and `extra`, and their numbers as a JSON object."""
    tags, numbers = [], []
    for name in ("metadata", "extra"):
        for key, value in getattr(record, name).items():
            field = Field(name, key)
            tags += [tag := field_tag(field), value_tag(field, canonical(value))]
            if is_number(value):
                numbers.append(f'"{tag}":{Decimal(value)}')
    return tags, _JSONB_VERSION + f"{{{','.join(numbers)}}}".encode() if numbers else None
