"""The `Store` on Postgres with pgvector."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from textmemory.filters.tree import NOTHING, Field, Filter, Test, all_of, among
from textmemory.index.pool import Pool, Probe
from textmemory.records import Record
from textmemory.stores.base import FORMAT, Change, Embed, Entry, Match, Model, Store
from textmemory.stores.marks import MarkKind
from textmemory.stores.postgres import address, indexes, rows, schema, search, writes
from textmemory.stores.postgres.conditions import condition
from textmemory.stores.postgres.database import Database
from textmemory.stores.postgres.digests import key_of
from textmemory.stores.postgres.reembed import reembed
from textmemory.stores.postgres.search import Overview, by_keywords, by_meaning
from textmemory.stores.remote import missing_turns, pool_of_sample, said_on
from textmemory.support.vectors import Vectors

_MOST_ROWS = 2**53


def from_url(url: str, *, create: bool) -> "PostgresStore":
    database = Database(address.parse(url))
    try:
        schema.prepare(database, create=create)
    except BaseException:
        database.close()
        raise
    return PostgresStore(database)


class PostgresStore(Store):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._indexer = indexes.Indexer(database)

    def __repr__(self) -> str:
        return f"PostgresStore({str(self._database.address)!r})"

    @contextmanager
    def lock(self, collection: str) -> Iterator[int]:
        with self._database.transaction():
            yield writes.lock(self._database, key_of(collection))

    def atomic(self) -> AbstractContextManager[object]:
        return self._database.transaction()

    def snapshot(self) -> AbstractContextManager[object]:
        return self._database.transaction("ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def apply(self, change: Change) -> None:
        if writes.apply(self._database, change) >= indexes.LARGE:
            self._indexer.queue(key_of(change.collection))

    def clear(self, collection: str) -> int:
        with self.lock(collection):
            count = writes.clear(self._database, key_of(collection))
        self._indexer.queue_if_indexed(key_of(collection))
        return count

    def scrub(self) -> None:
        self._indexer.start()  # drops the indexes of a collection that was cleared

    def model(self) -> Model | None:
        [(text,)] = self._database.fetch("SELECT model FROM store")
        return Model.from_json(text) if text else None

    def claim_model(self, model: Model) -> Model:
        with self._database.transaction():
            [(text,)] = self._database.fetch("SELECT model FROM store FOR UPDATE")
            if text and not Model.from_json(text).gives_way_to(model):
                return Model.from_json(text)
            self._database.fetch("UPDATE store SET model = %s", [model.to_json()])
            return model

    def reembed(self, model: Model, embed: Embed) -> None:
        reembed(self._database, model, embed)
        for (large,) in self._database.fetch("SELECT collection FROM collections WHERE size >= %s", [indexes.LARGE]):
            self._indexer.queue(large)
        self._indexer.start()

    def collections(
        self, *, marked: MarkKind | None = None, containing: str = "", after: str = "", limit: int | None = None
    ) -> list[str]:
        holding = "collection IN (SELECT collection FROM marks WHERE kind = %s)" if marked else "size > 0"
        lowered = """decode(lower(encode(name, 'escape') COLLATE "C"), 'escape')"""
        query = f"""SELECT name FROM collections WHERE name > %s AND position(%s IN {lowered}) > 0 AND {holding}
                    ORDER BY name LIMIT %s"""
        parameters = [after.encode(), containing.encode().lower(), *([marked] if marked else []), limit]
        return [name.decode() for (name,) in self._database.fetch(query, parameters)]

    def marks(self, collection: str, kind: MarkKind, keys: Collection[str] | None = None) -> dict[str, str]:
        query = "SELECT name, value FROM marks WHERE collection = %s AND kind = %s"
        parameters: list[Any] = [key_of(collection), kind]
        if keys is not None:
            query += " AND key = ANY(%b)"
            parameters.append(list(map(key_of, keys)))
        found = self._database.fetch(query, parameters) if keys is None or keys else []
        return {name.decode(): value.decode() for name, value in found}

    def get(self, collection: str, ids: Collection[str]) -> dict[str, Record]:
        records = (rows.record(body) for (body,) in self._rows("body", collection, among("id", ids)))
        return {record.id: record for record in records}

    def entries(self, collection: str, ids: Collection[str]) -> dict[str, Entry]:
        return self._entries(collection, among("id", ids))

    def _entries(self, collection: str, where: Filter) -> dict[str, Entry]:
        entries = (rows.entry(*row) for row in self._rows(rows.ENTRY, collection, where))
        return {entry.record.id: entry for entry in entries}

    def scan(self, collection: str, where: Filter, *, newest_first: bool = False) -> Iterator[Record]:
        rest, size = where, 128
        while page := self._page(collection, rest, size, 0, newest_first):
            yield from page
            if len(page) < size:
                return
            rest = all_of(where, Test(Field("sequence"), "lt" if newest_first else "gt", page[-1].sequence))
            size = min(4 * size, 2000)

    def select(
        self, collection: str, where: Filter, *, limit: int | None = None, offset: int = 0, newest_first: bool = False
    ) -> list[Record]:
        if not condition(where).exact:
            return super().select(collection, where, limit=limit, offset=offset, newest_first=newest_first)
        return self._page(collection, where, _MOST_ROWS if limit is None else limit, offset, newest_first)

    def _page(self, collection: str, where: Filter, limit: int, offset: int, newest_first: bool) -> list[Record]:
        order = f"ORDER BY sequence {'DESC' if newest_first else ''} LIMIT %(limit)s OFFSET %(offset)s"
        found = self._rows("body", collection, where, f"AND sequence >= 0 {order}", limit=limit, offset=offset)
        return [rows.record(body) for (body,) in found]

    def count(self, collection: str, where: Filter) -> int:
        if not condition(where).exact:
            return super().count(collection, where)
        return sum(count for (count,) in self._rows("count(*)", collection, where))

    def _rows(self, columns: str, collection: str, where: Filter, rest: str = "", **more: int) -> list[tuple[Any, ...]]:
        if where == NOTHING:
            return []
        allowed, parameters, _ = condition(where)
        query = f"SELECT {columns} FROM records AS r WHERE collection = %(collection)s AND {allowed} {rest}"
        return self._database.fetch(query, {"collection": key_of(collection), **parameters, **more})

    def nearest(self, collection: str, vector: Vectors, k: int, where: Filter, *, exact: bool = False) -> list[Match]:
        graph = None if exact else self._overview(collection).graph
        return search.run(self._database, key_of(collection), by_meaning(vector, k, where, graph))[0]

    def matching(self, collection: str, terms: Sequence[str], k: int, where: Filter) -> list[Match]:
        corpus = self._overview(collection, terms).corpus
        return search.run(self._database, key_of(collection), by_keywords(terms, k, where, corpus))[0]

    def speakers(self, collection: str) -> Collection[str]:
        query = "SELECT name FROM speakers WHERE collection = %s ORDER BY name"
        return [name.decode() for (name,) in self._database.fetch(query, [key_of(collection)])]

    def pool(self, collection: str, probe: Probe, where: Filter) -> Pool:
        vector, depth = probe.vector, probe.depth
        _, corpus, graph = self._overview(collection, probe.terms)
        keywords = by_keywords(probe.terms, depth, where, corpus, newest_first=True)
        searches = [by_meaning(vector, depth, where, graph), keywords]
        if probe.days:
            searches.append(by_meaning(vector, depth // 2, all_of(where, said_on(probe.days)), name="then"))
        entries: dict[str, Entry] = {}
        results = search.run(self._database, key_of(collection), *searches, entries=entries)
        entries |= self._entries(collection, all_of(where, missing_turns(*results)))
        return pool_of_sample(entries.values(), results[0], corpus, probe, where)

    def _overview(self, collection: str, terms: Sequence[str] = ()) -> Overview:
        overview = search.overview(self._database, key_of(collection), terms)
        self._indexer.build_if_missing(key_of(collection), overview)
        return overview

    def needs_upgrade(self) -> bool:
        return schema.needs_upgrade(self._database)

    def finish_upgrade(self) -> None:
        self._database.fetch("UPDATE store SET format = %s", [FORMAT])

    def flush(self) -> None:
        self._indexer.wait()

    def close(self) -> None:
        self._indexer.close()
        self._database.close()
