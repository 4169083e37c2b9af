"""A large collection's own indexes, built in the background. Searches are right without them, only slower."""

import logging
import threading
import time
from contextlib import suppress
from uuid import UUID

import psycopg

from textmemory.errors import StoreError
from textmemory.stores.postgres.database import Connection, Database, disown
from textmemory.stores.postgres.search import Overview, index_prefix, overview
from textmemory.support.forks import ForkAware

logger = logging.getLogger("textmemory")

LARGE = 10_000  # records
_MOST_DIMENSIONS = 4000  # of a halfvec in HNSW
_RETRY_AFTER = 600  # seconds
_BUILDING = """SELECT 1 FROM pg_stat_progress_create_index JOIN pg_class ON oid = relid
               WHERE relnamespace = quote_ident(current_schema)::regnamespace"""
_EXISTING = """SELECT relname::text, indisvalid FROM pg_class JOIN pg_index ON indexrelid = oid
               WHERE relnamespace = quote_ident(current_schema)::regnamespace AND starts_with(relname, %s)"""


class Indexer(ForkAware):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._closed = False
        self._reset()
        self.watch_forks()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._queued: set[UUID] = set()
        self._next_try: dict[UUID, float] = {}
        self._thread: threading.Thread | None = None
        self._db: Connection | None = None
        self._working = False

    def queue(self, collection: UUID) -> None:
        """Have a collection's indexes made or dropped at the next `start`."""
        with self._lock:
            self._queued.add(collection)

    def queue_if_indexed(self, collection: UUID) -> None:
        if self._database.fetch(_EXISTING, [index_prefix(collection)]):
            self.queue(collection)

    def build_if_missing(self, collection: UUID, seen: Overview) -> None:
        """Start on a collection that a search has found to be large and without its graph."""
        is_missing = seen.size >= LARGE and not (seen.graph and seen.graph.is_built)
        if is_missing and time.monotonic() >= self._next_try.get(collection, 0):
            self._next_try[collection] = time.monotonic() + _RETRY_AFTER
            self.queue(collection)
            self.start()

    def start(self) -> None:
        with self._lock:
            if self._queued and not self._working and not self._closed:
                self._thread = threading.Thread(target=self._work, name="textmemory-postgres", daemon=True)
                self._thread.start()
                self._working = True

    def wait(self) -> None:
        self.start()
        if self._thread:
            self._thread.join()

    def close(self) -> None:
        self._closed = True
        while self._thread and self._thread.is_alive():
            with self._lock, suppress(psycopg.Error):
                if self._db:
                    self._db.cancel_safe(timeout=4)
            self._thread.join(0.1)

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            disown(self._db)
            self._reset()

    def _work(self) -> None:
        while collection := self._take():
            try:
                with self._database.explaining(), self._database.connect() as db:
                    self._db = db
                    try:
                        if not self._database.fetch(_BUILDING):
                            self._update(db, collection)
                    finally:
                        with self._lock:
                            self._db = None
            except StoreError as error:
                if not self._closed:
                    logger.warning("A large collection could not be indexed, so its searches are slower. %s", error)

    def _take(self) -> UUID | None:
        with self._lock:
            self._working = bool(self._queued) and not self._closed
            return self._queued.pop() if self._working else None

    def _update(self, db: Connection, collection: UUID) -> None:
        """These statements cannot be in a transaction, so they have no search path, and name their schemas."""
        schema = f'"{self._database.address.schema}"'
        wanted = _wanted(collection, overview(self._database, collection), db.vector_schema)
        for name, valid in self._database.fetch(_EXISTING, [index_prefix(collection)]):
            if not (valid and wanted.pop(name, None)):
                db.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {schema}.{name}")
        for name, (table, definition) in wanted.items():
            # Only a partition itself can be indexed without holding off writers.
            query = f"SELECT tableoid::regclass::text FROM {table} WHERE collection = %s LIMIT 1"
            for (partition,) in self._database.fetch(query, [collection]):
                db.execute(f"CREATE INDEX CONCURRENTLY IF NOT EXISTS {name} ON {schema}.{partition} USING {definition}")
                db.execute(f"ANALYZE {schema}.{partition}")


def _wanted(collection: UUID, seen: Overview, vector_schema: str) -> dict[str, tuple[str, str]]:
    """By name, each index's table and definition."""
    if seen.size < LARGE:
        return {}
    wanted = {f"{index_prefix(collection)}terms": ("records", f"gin (terms) WHERE collection = '{collection}'")}
    if (graph := seen.graph) and graph.dimensions <= _MOST_DIMENSIONS:
        halved = f"(embedding::{vector_schema}.halfvec({graph.dimensions})) {vector_schema}.halfvec_ip_ops"
        wanted[graph.name] = ("vectors", f"hnsw ({halved}) WHERE {graph.covers}")
    return wanted
