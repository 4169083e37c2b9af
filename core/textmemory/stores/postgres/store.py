"""The `Store` on Postgres with pgvector."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from textmemory.filters.tree import NOTHING, Field, Filter, Test, all_of, among
from textmemory.index.keywords import CorpusStats
from textmemory.index.pool import SEEDS, Probe
from textmemory.records import Record
from textmemory.stores.base import FORMAT, Change, Entry, Match, Model
from textmemory.stores.marks import MarkKind
from textmemory.stores.postgres import address, indexes, rows, schema, search, writes
from textmemory.stores.postgres.conditions import condition
from textmemory.stores.postgres.database import Database
from textmemory.stores.postgres.digests import key_of
from textmemory.stores.postgres.reembed import reembed
from textmemory.stores.postgres.search import Found, Overview, Search, by_keywords, by_meaning
from textmemory.stores.remote import RemoteStore, Sample, missing_turns, said_on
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


class PostgresStore(RemoteStore):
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
            self._indexer.note(key_of(change.collection))

    def clear(self, collection: str) -> int:
        with self.lock(collection):
            count = writes.clear(self._database, key_of(collection))
        self._indexer.note_if_indexed(key_of(collection))
        return count

    def scrub(self) -> None:
        self._indexer.start()  # drops the indexes of a collection that was cleared

    def model(self, *, lock: bool = False) -> Model | None:
        return self._model("")  # every write holds the lock already

    def claim_model(self, model: Model) -> Model:
        with self._database.transaction():
            stored = self._model("FOR UPDATE")
            if stored and (stored.name or stored.dimensions != model.dimensions):
                return stored
            self._database.fetch("UPDATE store SET model = %s", [model.to_json()])
            return model

    def _model(self, locking: str) -> Model | None:
        [(text,)] = self._database.fetch(f"SELECT model FROM store {locking}")
        return Model.from_json(text) if text else None

    def reembed(self, model: Model, embed: Callable[[Sequence[Record]], list[Vectors]]) -> None:
        reembed(self._database, model, embed)
        for (collection,) in self._database.fetch(
            "SELECT collection FROM collections WHERE size >= %s", [indexes.LARGE]
        ):
            self._indexer.note(collection)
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
        query, parameters = (
            "SELECT name, value FROM marks WHERE collection = %s AND kind = %s",
            [key_of(collection), kind],
        )
        if keys is None:
            found = self._database.fetch(query, parameters)
        else:
            found = (
                self._database.fetch(f"{query} AND key = ANY(%b)", [*parameters, list(map(key_of, keys))])
                if keys
                else []
            )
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
        order = (
            f"AND sequence >= 0 ORDER BY sequence {'DESC' if newest_first else ''} LIMIT %(limit)s OFFSET %(offset)s"
        )
        return [
            rows.record(body) for (body,) in self._rows("body", collection, where, order, limit=limit, offset=offset)
        ]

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
        seen = None if exact else self._overview(collection)
        return _matches(self._near(collection, seen, vector, k, where, vectors=False)[0])

    def matching(self, collection: str, terms: Sequence[str], k: int, where: Filter) -> list[Match]:
        keywords = by_keywords(terms, k, where, self.corpus_stats(collection, terms))
        return _matches(search.run(self._database, key_of(collection), [keywords], vectors=False)[0])

    def speakers(self, collection: str) -> Collection[str]:
        found = self._database.fetch(
            "SELECT name FROM speakers WHERE collection = %s ORDER BY name", [key_of(collection)]
        )
        return [name.decode() for (name,) in found]

    def corpus_stats(self, collection: str, terms: Sequence[str]) -> CorpusStats:
        return self._overview(collection, terms).corpus

    def sample(self, collection: str, probe: Probe, where: Filter) -> Sample:
        seen = self._overview(collection, probe.terms)
        others = [by_keywords(probe.terms, probe.depth, where, seen.corpus)]
        if probe.days:
            others.append(by_meaning(probe.vector, probe.depth // 2, all_of(where, said_on(probe.days)), name="then"))
        results = self._near(collection, seen, probe.vector, probe.depth, where, *others, vectors=True)
        nearest, matching = results[:2]
        entries = {entry.record.id: entry for found in results for entry, _ in found}
        seeds = [entry.record for entry, _ in (*nearest[:SEEDS], *matching[:SEEDS])]
        turns = missing_turns([entry.record for entry in entries.values()], seeds)
        entries |= self._entries(collection, all_of(where, turns))
        beyond = nearest[-1].score if len(nearest) == probe.depth else -math.inf
        return Sample(sorted(entries.values(), key=lambda entry: entry.record.sequence), seen.corpus, beyond)

    def _overview(self, collection: str, terms: Sequence[str] = ()) -> Overview:
        seen = search.overview(self._database, key_of(collection), terms)
        self._indexer.notice(key_of(collection), seen)
        return seen

    def _near(
        self,
        collection: str,
        seen: Overview | None,
        vector: Vectors,
        k: int,
        where: Filter,
        *others: Search,
        vectors: bool,
    ) -> list[list[Found]]:
        """The nearest records, then what the other searches find. If the graph gives fewer than k, it is not used."""
        key, graph = key_of(collection), seen.graph if seen and seen.indexed else None
        results = search.run(self._database, key, [by_meaning(vector, k, where, graph), *others], vectors=vectors)
        if graph and len(results[0]) < k:
            results[:1] = search.run(self._database, key, [by_meaning(vector, k, where)], vectors=vectors)
        return results

    def needs_upgrade(self) -> bool:
        return schema.needs_upgrade(self._database)

    def finish_upgrade(self) -> None:
        self._database.fetch("UPDATE store SET format = %s", [FORMAT])

    def flush(self) -> None:
        self._indexer.wait()

    def close(self) -> None:
        self._indexer.close()
        self._database.close()


def _matches(found: list[Found]) -> list[Match]:
    return [Match(entry.record, score) for entry, score in found]
