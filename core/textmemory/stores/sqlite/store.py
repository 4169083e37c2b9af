"""The `Store` on a SQLite file, or in RAM."""

import os
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from textmemory.errors import StoreError
from textmemory.filters.tree import Field, Filter
from textmemory.index.arrays import Rows, Scores
from textmemory.index.catalog import Catalog
from textmemory.index.gather import gather
from textmemory.index.openmp import OneThread
from textmemory.index.pool import Pool, Probe
from textmemory.records import Record
from textmemory.stores.base import FORMAT, Change, Embed, Entry, Match, Model, Store
from textmemory.stores.marks import MarkKind
from textmemory.stores.sqlite import rows, schema, slots
from textmemory.stores.sqlite.cache import CatalogCache
from textmemory.stores.sqlite.database import Database
from textmemory.stores.sqlite.rows import BODY, KEY_OF, VECTORS, Condition
from textmemory.support import vectors
from textmemory.support.pacing import paced
from textmemory.support.vectors import Vectors

_REMOVALS_KEPT = 2000  # versions; an index that is further behind is loaded again
_DIMENSIONS = "(SELECT value + 0 FROM settings WHERE name = 'dimensions')"
_EXACT_BELOW = 20_000  # records
_SLOTS = "SELECT row, body, vectors, staged FROM records"


class SQLiteStore(Store):
    def __init__(self, path: Path | None, *, cache_bytes: int) -> None:
        self._path, self.durable = path, path is not None
        self._database = Database(path)
        self._catalogs = CatalogCache(self._database, cache_bytes)
        self._bulk_written: Counter[str] = Counter()

    def __repr__(self) -> str:
        return f"SQLiteStore({self._database.label!r})"

    @contextmanager
    def lock(self, collection: str) -> Iterator[int]:
        with self._database.writing() as db:
            found = db.execute("SELECT next_sequence FROM collections WHERE name = ?", (collection,)).fetchone()
            yield found[0] if found else 0

    @contextmanager
    def atomic(self) -> Iterator[None]:
        try:
            with self._database.writing():
                yield
        except BaseException:
            self._catalogs.drop()  # a search inside the block may have read what is now undone
            raise

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._database.reading() as db:
            if not db.in_transaction:
                db.execute("BEGIN")
            yield

    def keeps(self, path: Path) -> bool:
        own = self._path and self._path.resolve()
        return own is not None and str(path.resolve()) in (str(own), f"{own}-wal", f"{own}-shm")

    def apply(self, change: Change) -> None:
        with self._database.writing() as db:
            key, version = _advance(db, change)
            ids = [*change.entries, *change.erased]
            old = list(rows.select_in(db, f"{_SLOTS} WHERE collection = ? AND id IN", [key], ids))
            if old:
                rows.remove(db, old)
                db.executemany("INSERT INTO removals VALUES (?, ?, ?)", [(key, version, row) for row, *_ in old])
                horizon = version - _REMOVALS_KEPT
                db.execute("DELETE FROM removals WHERE collection = ? AND version <= ?", (key, horizon))
                db.execute("UPDATE collections SET horizon = max(horizon, ?) WHERE key = ?", (horizon, key))
            rows.insert(db, key, change.entries.values())
            if len(change.entries) >= 100:
                self._bulk_written[change.collection] += len(change.entries)
            for mark, value in change.marks.items():
                if value is None:
                    db.execute("DELETE FROM marks WHERE collection = ? AND kind = ? AND key = ?", (key, *mark))
                else:
                    db.execute("REPLACE INTO marks VALUES (?, ?, ?, ?)", (key, *mark, value))

    def clear(self, collection: str) -> int:
        with self._database.writing() as db:
            found = db.execute(f"{_SLOTS} WHERE collection = {KEY_OF}", (collection,)).fetchall()
            rows.remove(db, found)
            for kind in get_args(MarkKind):
                db.execute(f"DELETE FROM marks WHERE kind = ? AND collection = {KEY_OF}", (kind, collection))
            db.execute(f"DELETE FROM removals WHERE collection = {KEY_OF}", (collection,))
            db.execute("DELETE FROM collections WHERE name = ?", (collection,))
            self._catalogs.drop(collection)
        return len(found)

    def scrub(self) -> None:
        self._database.scrub()

    def model(self) -> Model | None:
        with self._database.reading() as db:
            return _model(db, "model")

    def claim_model(self, model: Model) -> Model:
        with self._database.writing() as db:
            stored = _model(db, "model")
            if stored and not stored.gives_way_to(model):
                return stored
            _set_model(db, model)
            return model

    def reembed(self, model: Model, embed: Embed) -> None:
        with self._database.writing() as db:
            if _model(db, "staged") != model:  # else an interrupted run goes on from where it was
                slots.erase(db, [slot for (slot,) in db.execute("SELECT staged FROM records")])
                db.execute("UPDATE records SET staged = NULL WHERE staged IS NOT NULL")
                db.execute("REPLACE INTO settings VALUES ('staged', ?)", (model.to_json(),))
        last = 0
        while page := self._unstaged(model, last):
            matrices = embed([rows.decode(body) for _, body in page])
            with self._staging(model) as db:
                for (row, _), matrix in zip(page, matrices, strict=True):
                    if db.execute("SELECT 1 FROM records WHERE row = ? AND staged IS NULL", (row,)).fetchone():
                        (slot,) = slots.fill(db, [vectors.to_bytes(matrix)])
                        db.execute("UPDATE records SET staged = ? WHERE row = ?", (slot, row))
            last = page[-1][0]

    def _unstaged(self, model: Model, after: int) -> list[tuple[int, bytes]]:
        """The next rows that lack new vectors. If there are none, the new vectors take over."""
        with self._staging(model) as db:
            query = f"SELECT row, {BODY} FROM records WHERE row > ? AND staged IS NULL ORDER BY row LIMIT 256"
            page = db.execute(query, (after,)).fetchall()
            if not page:
                slots.erase(db, [slot for (slot,) in db.execute("SELECT vectors FROM records")])
                db.execute("UPDATE records SET vectors = staged, staged = NULL")
                db.execute("UPDATE collections SET version = version + 1, horizon = version + 1")
                db.execute("DELETE FROM settings WHERE name = 'staged'")
                _set_model(db, model)
            return page

    @contextmanager
    def _staging(self, model: Model) -> Iterator[sqlite3.Connection]:
        with self._database.writing() as db:
            if _model(db, "staged") != model:
                raise StoreError("Another reembed of this store has taken over from this one.")
            yield db

    def collections(
        self, *, marked: MarkKind | None = None, containing: str = "", after: str = "", limit: int | None = None
    ) -> list[str]:
        holding = "marks WHERE kind = ? AND" if marked else "records WHERE"
        query = f"""SELECT name FROM collections AS c WHERE name > ? AND instr(lower(name), lower(?))
                    AND EXISTS (SELECT 1 FROM {holding} collection = c.key) ORDER BY name LIMIT ?"""
        parameters = [after, containing, *([marked] if marked else []), -1 if limit is None else limit]
        with self._database.reading() as db:
            return [name for (name,) in db.execute(query, parameters)]

    def marks(self, collection: str, kind: MarkKind, keys: Collection[str] | None = None) -> dict[str, str]:
        query = f"SELECT key, value FROM marks WHERE kind = ? AND collection = {KEY_OF}"
        with self._database.reading() as db:
            if keys is None:
                return dict(db.execute(query, (kind, collection)))
            return dict(rows.select_in(db, f"{query} AND key IN", (kind, collection), keys))

    def get(self, collection: str, ids: Collection[str]) -> dict[str, Record]:
        query = f"SELECT id, {BODY} FROM records WHERE collection = {KEY_OF} AND id IN"
        with self._database.reading() as db:
            return {id: rows.decode(body) for id, body in rows.select_in(db, query, [collection], ids)}

    def entries(self, collection: str, ids: Collection[str]) -> dict[str, Entry]:
        query = f"SELECT id, {BODY}, {VECTORS}, {_DIMENSIONS} FROM records WHERE collection = {KEY_OF} AND id IN"
        with self._database.reading() as db:
            found = paced(list(rows.select_in(db, query, [collection], ids)))
            return {id: Entry(rows.decode(body), rows.matrix(data, size)) for id, body, data, size in found}

    def vectors_of(self, collection: str, ids: Collection[str]) -> dict[str, Vectors]:
        query = f"SELECT id, {VECTORS}, {_DIMENSIONS} FROM records WHERE collection = {KEY_OF} AND id IN"
        with self._database.reading() as db:
            return {id: rows.matrix(data, size) for id, data, size in rows.select_in(db, query, [collection], ids)}

    def scan(self, collection: str, where: Filter, *, newest_first: bool = False) -> Iterator[Record]:
        condition = rest = rows.condition(where)
        size = 32
        while page := self._page(collection, rest, newest_first, size):
            yield from page
            if len(page) < size:
                return
            after = f"({condition.text}) AND sequence {'<' if newest_first else '>'} ?"
            rest = condition._replace(text=after, parameters=[*condition.parameters, page[-1].sequence])
            size = min(4 * size, 2000)

    def select(
        self, collection: str, where: Filter, *, limit: int | None = None, offset: int = 0, newest_first: bool = False
    ) -> list[Record]:
        if not (condition := rows.condition(where)).is_exact:
            return super().select(collection, where, limit=limit, offset=offset, newest_first=newest_first)
        return self._page(collection, condition, newest_first, -1 if limit is None else limit, offset)

    def _page(self, collection: str, where: Condition, newest_first: bool, limit: int, offset: int = 0) -> list[Record]:
        query = f"""SELECT {BODY} FROM records WHERE collection = {KEY_OF} AND ({where.text})
                    ORDER BY {where.order} {"DESC" if newest_first else ""} LIMIT ? OFFSET ?"""
        with self._database.reading() as db:
            found = db.execute(query, [collection, *where.parameters, limit, offset]).fetchall()
            return [rows.decode(body) for (body,) in paced(found)]

    def count(self, collection: str, where: Filter) -> int:
        if self._database.is_writing and self._catalogs.has(collection) and Catalog.always_knows(where):
            with self._catalogs.use(collection) as catalog:
                return len(catalog.rows(where))
        condition, parameters, exact, _ = rows.condition(where)
        if not exact:
            return super().count(collection, where)
        query = f"SELECT count(*) FROM records WHERE collection = {KEY_OF} AND ({condition})"
        with self._database.reading() as db:
            return int(db.execute(query, [collection, *parameters]).fetchone()[0])

    def earliest(self, collection: str, where: Filter, field: str) -> Iterator[Record]:
        done, size = 0, 16
        while True:
            with self._catalogs.use(collection) as catalog:
                page = catalog.records(catalog.earliest(where, Field(field), done + size)[done:])
            yield from filter(where.matches, filter(None, page))
            if len(page) < size:
                return
            done, size = done + size, 4 * size

    def prepare(self, collection: str, where: Filter) -> None:
        with self._catalogs.use(collection) as catalog:
            catalog.allowed(where)

    def nearest(self, collection: str, vector: Vectors, k: int, where: Filter, *, exact: bool = False) -> list[Match]:
        with self._catalogs.use(collection) as catalog:
            exact = exact or len(catalog) < _EXACT_BELOW
            return _matches(catalog, *catalog.nearest(vector, k, catalog.allowed(where), exact=exact))

    def matching(self, collection: str, terms: Sequence[str], k: int, where: Filter) -> list[Match]:
        with self._catalogs.use(collection, words=True) as catalog:
            return _matches(catalog, *catalog.matching(terms, k, where))

    def speakers(self, collection: str) -> Collection[str]:
        with self._catalogs.use(collection, words=True) as catalog:
            return tuple(catalog.features().speakers)

    def pool(self, collection: str, probe: Probe, where: Filter) -> Pool:
        with self._catalogs.use(collection, words=True) as catalog:
            return gather(catalog, probe, where)

    def needs_upgrade(self) -> bool:
        with self._database.reading() as db:
            is_older = schema.format_of(db, self._database.label) < FORMAT
        path = self._path
        return is_older and path is not None and os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)

    def finish_upgrade(self) -> None:
        with self._database.writing() as db:
            db.execute(f"PRAGMA user_version = {FORMAT}")

    def flush(self) -> None:
        for collection, count in self._bulk_written.most_common(4):
            if count >= _EXACT_BELOW:  # get what was loaded in bulk ready for its first search
                with self._catalogs.use(collection) as catalog, OneThread():
                    catalog.flat.prepare()
        self._bulk_written.clear()
        self._catalogs.wait()

    def close(self) -> None:
        self._database.close()
        self._catalogs.wait(stop=True)
        self._catalogs.drop()


def _matches(catalog: Catalog, found: Rows, scores: Scores) -> list[Match]:
    pairs = zip(catalog.records(found), scores.tolist(), strict=True)
    return [Match(record, score) for record, score in pairs if record]


def _advance(db: sqlite3.Connection, change: Change) -> tuple[int, int]:
    """Count the change, and return the collection's key and its new version."""
    name, sequence = change.collection, change.next_sequence
    db.execute(f"INSERT INTO collections (name) SELECT ? WHERE {KEY_OF} IS NULL", (name, name))
    db.execute("UPDATE collections SET version = version + 1, next_sequence = ? WHERE name = ?", (sequence, name))
    key, version = db.execute("SELECT key, version FROM collections WHERE name = ?", (name,)).fetchone()
    return key, version


def _model(db: sqlite3.Connection, name: str) -> Model | None:
    found = db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
    return Model.from_json(found[0]) if found else None


def _set_model(db: sqlite3.Connection, model: Model) -> None:
    db.execute("REPLACE INTO settings VALUES ('model', ?), ('dimensions', ?)", (model.to_json(), model.dimensions))
