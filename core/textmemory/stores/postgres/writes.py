"""Locking a collection, and changing it."""

from collections import Counter, defaultdict
from uuid import UUID

from textmemory.stores.base import Change
from textmemory.stores.postgres import rows
from textmemory.stores.postgres.database import Database
from textmemory.stores.postgres.digests import key_of, raw
from textmemory.stores.postgres.rows import Tally

MODEL_LOCK = "'store'::regclass::oid::integer, 0"
"""Every write shares this advisory lock, and a reembed takes it for itself."""


def lock(database: Database, collection: UUID) -> int:
    """Hold off the collection's other writers until the transaction ends, and give its next sequence number."""
    query = f"""INSERT INTO collections AS c (collection) SELECT %s FROM pg_advisory_xact_lock_shared({MODEL_LOCK})
                ON CONFLICT (collection) DO UPDATE SET size = c.size RETURNING next_sequence"""
    return int(database.fetch(query, [collection])[0][0])


def apply(database: Database, change: Change) -> int:
    """Under `lock`. Returns how many records the collection then has."""
    collection = key_of(change.collection)
    removed = _remove(database, collection, list(map(key_of, [*change.entries, *change.erased])))
    records = [record for record, _ in change.entries.values()]
    added = rows.insert_records(database, collection, records) if records else []
    _set_marks(database, collection, change)
    _count_speakers(database, collection, added, removed)
    growth = [new - old for new, old in zip(_totals(added), _totals(removed), strict=True)]
    [(size, generation, reembedding)] = database.fetch(
        """UPDATE collections SET name = %s, next_sequence = %s, size = size + %s, counted = counted + %s,
               length = length + %s
           FROM store WHERE collection = %s RETURNING size, generation, staged_model IS NOT NULL""",
        [raw(change.collection), change.next_sequence, *growth, collection],
    )
    if change.entries:
        matrices = {key_of(id): entry.vectors for id, entry in change.entries.items()}
        rows.insert_vectors(database, generation, ((collection, *pair) for pair in matrices.items()))
        if reembedding:
            database.fetch("INSERT INTO unstaged SELECT %s, unnest(%b::uuid[])", [collection, list(matrices)])
    return int(size)


def clear(database: Database, collection: UUID) -> int:
    """Under `lock`. Returns how many records there were."""
    for table in ("records", "vectors", "marks", "speakers", "unstaged"):
        database.fetch(f"DELETE FROM {table} WHERE collection = %s", [collection])
    return int(database.fetch("DELETE FROM collections WHERE collection = %s RETURNING size", [collection])[0][0])


def _remove(database: Database, collection: UUID, keys: list[UUID]) -> list[Tally]:
    these = "collection = %(collection)s AND key = ANY(%(keys)b::uuid[])"
    query = f"""WITH vectors_too AS (DELETE FROM vectors WHERE {these})
                DELETE FROM records WHERE {these} RETURNING counted, length, speaker"""
    return [Tally(*row) for row in database.fetch(query, {"collection": collection, "keys": keys})] if keys else []


def _totals(tallies: list[Tally]) -> tuple[int, int, int]:
    lengths = [tally.length for tally in tallies if tally.counted]
    return len(tallies), len(lengths), sum(lengths)


def _set_marks(database: Database, collection: UUID, change: Change) -> None:
    gone, kept = defaultdict(list), []
    for (kind, name), value in change.marks.items():
        if value is None:
            gone[kind].append(key_of(name))
        else:
            kept.append((kind, key_of(name), raw(name), raw(value)))
    for kind, keys in gone.items():
        query = "DELETE FROM marks WHERE collection = %s AND kind = %s AND key = ANY(%b)"
        database.fetch(query, [collection, kind, keys])
    if kept:
        database.fetch(
            """INSERT INTO marks SELECT %s, * FROM unnest(%s::text[], %b::uuid[], %b::bytea[], %b::bytea[])
               ON CONFLICT (collection, kind, key) DO UPDATE SET value = excluded.value""",
            [collection, *map(list, zip(*kept, strict=True))],
        )


def _count_speakers(database: Database, collection: UUID, added: list[Tally], removed: list[Tally]) -> None:
    counts = Counter(tally.speaker for tally in added)
    counts.subtract(tally.speaker for tally in removed)
    changed = {name: count for name, count in counts.items() if name and count}
    if changed:
        database.fetch(
            """INSERT INTO speakers AS s SELECT %s, * FROM unnest(%s::uuid[], %s::bytea[], %s::bigint[])
               ON CONFLICT (collection, key) DO UPDATE SET records = s.records + excluded.records""",
            [collection, [key_of(name.decode()) for name in changed], list(changed), list(changed.values())],
        )
        if min(changed.values()) < 0:
            database.fetch("DELETE FROM speakers WHERE collection = %s AND records = 0", [collection])
