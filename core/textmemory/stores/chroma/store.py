"""The `Store` on Chroma."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import chromadb
import httpx
from chromadb.config import DEFAULT_DATABASE, DEFAULT_TENANT, Settings

from textmemory.errors import StoreError
from textmemory.filters.tree import Filter
from textmemory.index.keywords import CorpusStats
from textmemory.stores.base import Match
from textmemory.stores.chroma.keywords import Keywords
from textmemory.stores.chroma.table import ChromaTable
from textmemory.stores.points.access import CONNECT_SECONDS, Address, explaining, parse_address, shared_client
from textmemory.stores.points.derived import Derived
from textmemory.stores.points.store import PointStore
from textmemory.stores.points.table import Tables

_CACHE_MB = 256


class ChromaStore(PointStore[ChromaTable]):
    def __init__(self, tables: Tables[ChromaTable], name: str, *, cache_bytes: int, create: bool) -> None:
        super().__init__(tables, name, create=create)
        self._indexes: Derived[Keywords] = Derived(cache_bytes)

    def _keywords(self, collection: str) -> AbstractContextManager[Keywords]:
        def refresh(old: Keywords | None) -> Keywords:
            return (old if old and not old.needs_rebuilding else Keywords()).catch_up(self._records(), collection)

        return self._indexes.use(collection, self._version(collection), refresh)

    def matching(
        self, collection: str, terms: Sequence[str], k: int, where: Filter, *, newest_first: bool = False
    ) -> list[Match]:
        with self._keywords(collection) as keywords:
            catalog = keywords.catalog
            every_score = catalog.features().keywords.match(terms, catalog.alive).scores
            rows, scores = catalog.best(every_score, k, catalog.allowed(where), newest_first=newest_first)
            # Copies, as callers may change the `metadata` of what they are given.
            records = (keywords.records[row].model_copy(deep=True) for row in rows.tolist())
            return list(map(Match, records, scores.tolist()))

    def corpus_stats(self, collection: str, terms: Sequence[str]) -> CorpusStats:
        with self._keywords(collection) as keywords:
            return keywords.catalog.features().keywords.corpus_stats(terms, keywords.catalog.alive)

    def speakers(self, collection: str) -> Collection[str]:
        with self._keywords(collection) as keywords:
            return tuple(keywords.catalog.features().speakers)

    def clear(self, collection: str) -> int:
        self._indexes.drop(collection)
        return super().clear(collection)


def from_url(url: str, *, create: bool) -> ChromaStore:
    address = parse_address(url, port=8000, options=("tenant", "database"), everywhere=("cache_mb",))
    cache_bytes = (address.number("cache_mb") or _CACHE_MB) << 20
    if address.folder and not create and not (address.folder / "chroma.sqlite3").is_file():
        raise StoreError(f"There is no store at {address.label}.")
    with ExitStack() as owned, explaining(address.label, address.key):
        client = owned.enter_context(shared_client(address.folder, _embedded) if address.folder else _remote(address))
        tables = Tables(client, ChromaTable, address.label, address.key, embedded=address.folder is not None)
        store = ChromaStore(tables, address.name, cache_bytes=cache_bytes, create=create)
        tables.owned.push(owned.pop_all())
        return store


@contextmanager
def _embedded(folder: Path) -> Iterator[Any]:
    """Two processes on one folder would miss each other's vectors, and Chroma does not prevent it."""
    # SQLite's file lock works on every platform, and ends with the process.
    with closing(sqlite3.connect(folder / "textmemory.lock", timeout=0, check_same_thread=False)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise StoreError(f"Another process has {folder} open. To share a store, use a Chroma server.") from None
        client: Any = chromadb.PersistentClient(folder, Settings(anonymized_telemetry=False))
        with closing(client):
            yield client


@contextmanager
def _remote(address: Address) -> Iterator[Any]:
    timeout = httpx.Timeout(address.timeout, connect=CONNECT_SECONDS)
    address.reach("/api/v2/heartbeat")
    client: Any = chromadb.HttpClient(
        address.root,
        address.port,
        ssl=address.tls,
        headers={"Authorization": f"Bearer {address.key}", "X-Chroma-Token": address.key} if address.key else None,
        settings=Settings(anonymized_telemetry=False),
        tenant=address.options.get("tenant", DEFAULT_TENANT),
        database=address.options.get("database", DEFAULT_DATABASE),
    )
    # Closing the client leaves both of its HTTP sessions open.
    with closing(client), closing(client._admin_client._server._session), closing(client._server._session) as session:
        session.timeout = timeout  # Chroma would wait for ever, and has no setting for it
        yield client
