"""Changing the model: new vectors are staged as another generation, which takes over in one small transaction.

The table `unstaged` lists the records that lack them, and writers add to it for as long as a model is staged.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from uuid import UUID

from textmemory.errors import StoreError
from textmemory.stores.base import Embed, Model
from textmemory.stores.postgres import rows, writes
from textmemory.stores.postgres.database import Database
from textmemory.support.vectors import Vectors

_LISTED = "unnest(%b::uuid[], %b::uuid[]) AS listed (collection, key)"
_BODY = "(SELECT body FROM records WHERE collection = listed.collection AND key = listed.key)"


class _Unstaged(NamedTuple):
    collection: UUID
    key: UUID
    body: bytes | None
    """None if the record has been erased."""


def reembed(database: Database, model: Model, embed: Embed) -> None:
    generation = _begin(database, model)
    while page := _next_page(database, generation):
        bodies = {each: each.body for each in page if each.body}
        matrices = embed(list(map(rows.record, bodies.values()))) if bodies else []
        _stage(database, generation, page, dict(zip(bodies, matrices, strict=True)))
    for (collection,) in database.fetch("SELECT collection FROM collections"):
        with database.transaction():
            writes.lock(database, collection)
            database.fetch("DELETE FROM vectors WHERE collection = %s AND generation < %s", [collection, generation])


def _begin(database: Database, model: Model) -> int:
    """Start a generation, or go on with an interrupted one of the same model."""
    with _exclusive(database):
        [(generation,)] = database.fetch(
            """UPDATE store SET staged_model = %(model)s,
                   staged_generation = staged_generation + (staged_model IS DISTINCT FROM %(model)s)::integer
               RETURNING staged_generation""",
            {"model": model.to_json()},
        )
    with database.transaction() as db:
        db.execute(  # which, unlike `fetch`, has no time limit
            """INSERT INTO unstaged SELECT collection, key FROM records
               EXCEPT SELECT collection, key FROM vectors WHERE generation = %s EXCEPT SELECT * FROM unstaged""",
            [generation],
        )
    return int(generation)


def _next_page(database: Database, generation: int) -> list[_Unstaged]:
    """The next records that lack new vectors. If there are none, the new vectors take over."""
    with _exclusive(database, generation):
        listed = "(SELECT DISTINCT collection, key FROM unstaged ORDER BY collection, key LIMIT 256) AS listed"
        page = [_Unstaged(*row) for row in database.fetch(f"SELECT collection, key, {_BODY} FROM {listed}")]
        if not page:
            database.fetch("UPDATE store SET model = staged_model, generation = staged_generation, staged_model = NULL")
        return page


def _stage(database: Database, generation: int, page: list[_Unstaged], matrices: dict[_Unstaged, Vectors]) -> None:
    """Keep the vectors of the records that have not changed meanwhile. The others stay listed."""
    with _exclusive(database, generation):
        now = set(database.fetch(f"SELECT collection, key, {_BODY} FROM {_LISTED}", _columns(page)))
        done = [each for each in page if each in now]
        these = f"(collection, key) IN (SELECT * FROM {_LISTED})"
        database.fetch(f"DELETE FROM unstaged WHERE {these}", _columns(done))
        database.fetch(f"DELETE FROM vectors WHERE {these} AND generation = %s", [*_columns(done), generation])
        staged = ((each.collection, each.key, matrices[each]) for each in done if each.body)
        rows.insert_vectors(database, generation, staged)


def _columns(page: list[_Unstaged]) -> list[list[UUID]]:
    return [[each.collection for each in page], [each.key for each in page]]


@contextmanager
def _exclusive(database: Database, generation: int | None = None) -> Iterator[None]:
    """A transaction with no writer beside it, in which the generation is still the staged one."""
    with database.transaction():
        database.fetch(f"SELECT 1 FROM pg_advisory_xact_lock({writes.MODEL_LOCK})")
        staged = "SELECT 1 FROM store WHERE staged_generation = %s AND staged_model IS NOT NULL"
        if generation is not None and not database.fetch(staged, [generation]):
            raise StoreError("Another reembed of this store has taken over from this one.")
        yield
