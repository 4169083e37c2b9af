"""The loaded collections: brought up to date on each use, and dropped under a memory cap."""

import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from textmemory.index.catalog import Catalog
from textmemory.index.shortlist import Shortlist
from textmemory.records import Record
from textmemory.stores.sqlite import rows
from textmemory.stores.sqlite.database import Database
from textmemory.support.budget import is_over_budget
from textmemory.support.forks import ForkAware
from textmemory.support.pacing import paced

_STATE = """SELECT key, version, horizon, (SELECT value + 0 FROM settings WHERE name = 'dimensions')
            FROM collections WHERE name = ?"""


@dataclass
class _Loaded:
    lock: threading.Lock = field(default_factory=threading.Lock)
    catalog: Catalog | None = None
    identity: tuple[int, int] | None = None  # the collection's key, and the size of its vectors
    version: int = 0
    nbytes: int = 0


class CatalogCache(ForkAware):
    def __init__(self, database: Database, most_bytes: int) -> None:
        self._database = database
        self._most_bytes = most_bytes
        self._loaded: OrderedDict[str, _Loaded] = OrderedDict()
        self._nbytes = 0
        self._lock = threading.Lock()
        self._building: dict[Shortlist, str] = {}
        self.watch_forks()

    @contextmanager
    def use(self, collection: str, *, words: bool = False) -> Iterator[Catalog]:
        """The collection's catalog, for this thread alone, and in step with a snapshot of the database."""
        # The connection comes first: a fork waits for lent connections, and so never copies a held lock.
        with self._database.reading() as db:
            with self._lock:
                loaded = self._loaded.get(collection) or self._loaded.setdefault(collection, _Loaded())
                self._loaded.move_to_end(collection)
            with loaded.lock:
                if not db.in_transaction:
                    db.execute("BEGIN")  # ends when the connection is given back
                # It is held here while in use, so that an interrupted update leaves no half-changed catalog behind.
                catalog, loaded.catalog = loaded.catalog, None
                catalog = self._updated(db, collection, loaded, catalog, words)
                yield catalog
                loaded.catalog = catalog
                self._account(collection, loaded, catalog)

    def has(self, collection: str) -> bool:
        return collection in self._loaded

    def wait(self, *, stop: bool = False) -> None:
        """Wait for the shortlists that are being built."""
        for shortlist in list(self._building):
            shortlist.wait(stop=stop)
            self._building.pop(shortlist, None)

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            self._lock = threading.Lock()
            for shortlist, collection in self._building.items():
                if not shortlist.ready:  # and it never will be, as its thread stayed in the parent
                    self.drop(collection)
            self._building = {}

    def drop(self, collection: str | None = None) -> None:
        with self._lock:
            for name in list(self._loaded) if collection is None else self._loaded.keys() & {collection}:
                self._nbytes -= self._loaded.pop(name).nbytes

    def _updated(
        self, db: sqlite3.Connection, collection: str, loaded: _Loaded, catalog: Catalog | None, words: bool
    ) -> Catalog:
        key, version, horizon, dimensions = db.execute(_STATE, (collection,)).fetchone() or (0, 0, 0, 0)
        if catalog is not None and loaded.identity == (key, dimensions) and horizon <= loaded.version <= version:
            if loaded.version == version:
                return catalog
            removed = db.execute("SELECT row FROM removals WHERE collection = ? AND version > ?", (key, loaded.version))
            catalog.strike([row for (row,) in removed])
        else:
            catalog = None
        if catalog is None or (catalog.struck > max(len(catalog) // 3, 64) and not self._database.is_writing):
            catalog = Catalog(dimensions or 0, self._fetch)
        _add_new_rows(db, catalog, key, dimensions or 1, words)
        loaded.identity, loaded.version = (key, dimensions), version
        return catalog

    def _fetch(self, keys: list[int]) -> Sequence[Record | None]:
        with self._database.reading() as db:
            return rows.by_row(db, keys)

    def _account(self, collection: str, loaded: _Loaded, catalog: Catalog) -> None:
        nbytes, shortlist = catalog.nbytes, catalog.flat.shortlist
        with self._lock:
            if self._building:
                self._building = {other: name for other, name in self._building.items() if not other.ready}
            if shortlist and not shortlist.ready:
                self._building[shortlist] = collection
            if self._loaded.get(collection) is loaded:
                self._nbytes += nbytes - loaded.nbytes
                loaded.nbytes = nbytes
            while is_over_budget(self._nbytes, (each.nbytes for each in self._loaded.values()), self._most_bytes):
                self._nbytes -= self._loaded.popitem(last=False)[1].nbytes


def _add_new_rows(db: sqlite3.Connection, catalog: Catalog, key: int, dimensions: int, words: bool) -> None:
    last = int(catalog.keys.values[-1]) if len(catalog) else 0
    query = f"""SELECT row, {rows.BODY}, coalesce({rows.VECTORS}, x'') FROM records INDEXED BY records_by_row
                WHERE collection = ? AND row > ? ORDER BY row LIMIT 2000"""
    while page := db.execute(query, (key, last)).fetchall():
        keys, bodies, blobs = zip(*page, strict=True)
        matrices = [rows.matrix(blob, dimensions) for blob in blobs]
        vectors = rows.matrix(b"".join(blobs), dimensions)
        catalog.extend(keys, list(map(rows.decode, paced(bodies))), list(map(len, matrices)), vectors, words=words)
        last = keys[-1]
