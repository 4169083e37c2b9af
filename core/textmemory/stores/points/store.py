"""The `Store` on an engine with no transactions: a crash may leave a duplicate, but loses nothing."""

import threading
import time
import uuid
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Generic

from more_itertools import chunked

from textmemory.errors import StoreError
from textmemory.filters.tree import NOTHING, Filter, Not, all_of
from textmemory.index.keywords import CorpusStats
from textmemory.index.pool import Pool, Probe
from textmemory.records import Record, codec
from textmemory.stores.base import Change, Embed, Entry, Match, Model, Store
from textmemory.stores.marks import LINKED_FROM, MarkKind
from textmemory.stores.points.access import checked_name, lock_for
from textmemory.stores.points.fields import bound, condition, point_id, to_point
from textmemory.stores.points.generations import Generations
from textmemory.stores.points.ledger import Ledger, State
from textmemory.stores.points.table import AnyTable, Found, Point, Tables
from textmemory.stores.remote import missing_turns, pool_of_sample, said_on
from textmemory.support.vectors import Vectors

_PAGE = 512
_MOST_TIES = 256  # beyond the k-th match; past that, the engine chooses among equals


class _Pinned(threading.local):
    state: State | None = None


class PointStore(Store, Generic[AnyTable]):
    """Each collection has a "sequence" note, and a "version" note that is empty while its records change."""

    def __init__(self, tables: Tables[AnyTable], name: str, *, create: bool) -> None:
        self._tables, self._name = tables, checked_name(name)
        self._ledger = Ledger(tables.table(name))
        self._generations = Generations(tables, name, self._ledger)
        self._pinned = _Pinned()
        self._ledger.open(name, tables.label, create=create)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._tables.label!r}, name={self._name!r})"

    def needs_upgrade(self) -> bool:
        if not self._ledger.is_older():
            return False
        try:
            self._ledger.write("", {("upgrading", ""): "yes"})
        except StoreError:  # a key may only have the right to read
            return False
        return True

    def finish_upgrade(self) -> None:
        self._ledger.set_state(self._ledger.state())
        self._ledger.write("", {("upgrading", ""): None})

    def close(self) -> None:
        self._tables.owned.close()

    @contextmanager
    def _pin(self) -> Iterator[None]:
        """Read the state once for all that this thread does inside the block."""
        before, self._pinned.state = self._pinned.state, self._state()
        try:
            yield
        finally:
            self._pinned.state = before

    def _state(self) -> State:
        return self._pinned.state or self._ledger.state()

    def _records(self) -> AnyTable:
        return self._tables.table(self._state().table)

    def _version(self, collection: str) -> str:
        return self._ledger.value(collection, "version")

    def _next_sequence(self, collection: str) -> int:
        return int(self._ledger.value(collection, "sequence") or 0)

    # Writing

    @contextmanager
    def lock(self, collection: str) -> Iterator[int]:
        with lock_for("collection", self._tables.label, self._name, collection), self._pin():
            yield self._next_sequence(collection)

    def apply(self, change: Change) -> None:
        collection, sequence = change.collection, str(change.next_sequence)
        marks: dict[tuple[str, str], str | None] = {(kind, key): value for (kind, key), value in change.marks.items()}
        if not (change.entries or change.erased):
            self._ledger.write(collection, {**marks, ("sequence", ""): sequence})
            return
        points = [to_point(collection, *entry) for entry in change.entries.values()]
        turn_ids = {point_id(collection, id) for id, entry in change.entries.items() if entry.record.origin == "turn"}
        erased_turns = {id for id, record in self.get(collection, change.erased).items() if record.origin == "turn"}
        # A record must never be there without the marks by which `forget` finds it. So new links are added before the
        # records come, and old ones are removed after they have gone.
        links = {at: marks.pop(at) for at in list(marks) if at[0] == LINKED_FROM.kind}
        stored = self.marks(collection, LINKED_FROM.kind, [key for _, key in links])
        all_links = {(kind, key): _merged(stored.get(key), ids) for (kind, key), ids in links.items()}
        pruned = {at: ids for at, ids in links.items() if ids != all_links[at]}

        def write(state: State) -> None:
            table = self._tables.table(state.table)
            self._ledger.write(collection, {("sequence", ""): sequence, ("version", ""): "", **all_links})
            there = {row.id for row in table.fetch([point.id for point in points])}

            def put(*, known: bool, turns: bool) -> None:
                table.put([point for point in points if (point.id in there, point.id in turn_ids) == (known, turns)])

            # A turn comes after all that follows from it. Until it is there, observing it again does the rest.
            put(known=False, turns=False)
            put(known=True, turns=False)
            self._ledger.write(collection, marks)
            put(known=False, turns=True)
            for name in filter(None, (state.staged, state.table)):
                for ids in (change.erased - erased_turns, erased_turns):  # a retry finds the rest by the turns
                    self._tables.table(name).delete([point_id(collection, id) for id in ids])
            put(known=True, turns=True)
            self._ledger.write(collection, {**pruned, ("version", ""): uuid.uuid4().hex})

        self._write_checked(write)

    def clear(self, collection: str) -> int:
        erased: set[str] = set()

        def write(state: State) -> None:
            self._ledger.write(collection, {("version", ""): ""})
            for table in map(self._tables.table, filter(None, (state.staged, state.table))):
                table.delete(ids := table.ids(condition(collection)))
            erased.update(ids)
            self._ledger.clear(collection)

        with self.lock(collection):
            self._write_checked(write)
        return len(erased)

    def _write_checked(self, write: Callable[[State], None]) -> None:
        """Write, and then make sure that no change of table has passed the write by."""
        state = self._state()
        if state.frozen_until < time.time():
            write(state)
            after = self._ledger.state() if state.model else self._generations.settled()
            if not state.model and after.model and after.retired == state.table:
                write(state := after)  # the store's first vectors came meanwhile
                self._generations.retire(state)
                after = self._ledger.state()
            if after.table == state.table and after.frozen_until < time.time():
                return
        raise StoreError("A reembed is switching this store to another model, so the write may not be kept. Repeat it.")

    def scrub(self) -> None:
        self._generations.retire(self._state())

    # The model

    def model(self) -> Model | None:
        return self._state().model

    def claim_model(self, model: Model) -> Model:
        state = self._generations.claim(model)
        if self._pinned.state:
            self._pinned.state = state
        return state.model or model

    def reembed(self, model: Model, embed: Embed) -> None:
        self._generations.reembed(model, embed)

    # Reading

    def collections(
        self, *, marked: MarkKind | None = None, containing: str = "", after: str = "", limit: int | None = None
    ) -> list[str]:
        known, wanted = self._ledger.everywhere(marked or "version"), containing.encode().lower()
        names = sorted(name for name in known if name > after and wanted in name.encode().lower())
        if marked:
            return names[:limit]
        table = self._records()
        return list(islice((name for name in names if table.find(condition(name), 1)), limit))

    def marks(self, collection: str, kind: MarkKind, keys: Collection[str] | None = None) -> dict[str, str]:
        return self._ledger.read(collection, kind, keys)

    def get(self, collection: str, ids: Collection[str]) -> dict[str, Record]:
        return {id: entry.record for id, entry in self._fetch(collection, ids, vectors=False).items()}

    def entries(self, collection: str, ids: Collection[str]) -> dict[str, Entry]:
        return self._fetch(collection, ids, vectors=True)

    def _fetch(self, collection: str, ids: Collection[str], *, vectors: bool) -> dict[str, Entry]:
        rows = self._records().fetch({point_id(collection, id) for id in ids}, vectors=vectors) if ids else []
        entries = sorted((Entry(codec.decode(row.body), row.vectors) for row in rows), key=lambda e: _order(e.record))
        return {entry.record.id: entry for entry in entries}

    def scan(self, collection: str, where: Filter, *, newest_first: bool = False) -> Iterator[Record]:
        if (wanted := condition(collection, where)) == NOTHING:
            return
        table = self._records()
        rows = table.find(wanted, _PAGE)
        pages = [rows] if len(rows) < _PAGE else _windows(table, wanted, self._next_sequence(collection), newest_first)
        for page in pages:
            yield from sorted((codec.decode(row.body) for row in page), key=_order, reverse=newest_first)

    def count(self, collection: str, where: Filter) -> int:
        if (wanted := condition(collection, where)) == NOTHING:
            return 0
        table, doubtful = self._records(), all_of(wanted, condition(collection, Not(where)))
        count = table.count(wanted)
        for ids in chunked(table.ids(doubtful) if count and doubtful != NOTHING else [], _PAGE):
            count -= sum(not where.matches(codec.decode(row.body)) for row in table.fetch(ids))
        return max(count, 0)

    # Searching

    def nearest(self, collection: str, vector: Vectors, k: int, where: Filter, *, exact: bool = False) -> list[Match]:
        state, wanted = self._state(), condition(collection, where)
        if state.model is None or wanted == NOTHING:
            return []
        table = self._tables.table(state.table)
        return best(lambda limit: table.nearest(wanted, vector, limit, exact=exact), k)

    @abstractmethod
    def matching(
        self, collection: str, terms: Sequence[str], k: int, where: Filter, *, newest_first: bool = False
    ) -> list[Match]:
        """`newest_first` orders the records with equal scores."""

    @abstractmethod
    def corpus_stats(self, collection: str, terms: Sequence[str]) -> CorpusStats:
        """Count the collection's records, leaving out the facts that quote their turns."""

    def pool(self, collection: str, probe: Probe, where: Filter) -> Pool:
        vector, terms, depth, days = probe.vector, probe.terms, probe.depth, probe.days
        with self._pin():
            nearest = self.nearest(collection, vector, depth, where)
            matching = self.matching(collection, terms, depth, where, newest_first=True) if terms else []
            then = self.nearest(collection, vector, depth // 2, all_of(where, said_on(days))) if days else []
            found = [record for record, _ in (*nearest, *matching, *then)]
            found += self.select(collection, all_of(where, missing_turns(nearest, matching, then)))
            entries = self.entries(collection, {record.id for record in found})
            return pool_of_sample(entries.values(), nearest, self.corpus_stats(collection, terms), probe, where)


def best(search: Callable[[int], Found], k: int, *, newest_first: bool = False) -> list[Match]:
    """The top k, with equals in order of sequence, for which the search has to look past the k-th."""
    spare = 8
    while k:
        scored, complete = search(min(k + spare, 2**31 - 1))
        scores = sorted((round(score, 6) for _, score in scored), reverse=True)
        if complete or (len(scores) > k and (scores[k - 1] > scores[-1] or spare >= _MOST_TIES)):
            matches = [Match(codec.decode(body), score) for body, score in scored]
            matches.sort(key=lambda match: _order(match.record), reverse=newest_first)
            return sorted(matches, key=lambda match: -round(match.score, 6))[:k]
        spare *= 6
    return []


def _merged(*links: str | None) -> str:
    """One mark with all the ids of several."""
    return LINKED_FROM.write(list(dict.fromkeys(id for ids in links if ids for id in LINKED_FROM.read(ids))))


def _order(record: Record) -> tuple[int, str]:
    return record.sequence, record.id  # two processes may give out the same sequence


def _windows(table: AnyTable, wanted: Filter, end: int, newest_first: bool) -> Iterator[list[Point]]:
    """Pages that each cover a run of sequence numbers. The highest run has no end, as the counter may lag."""
    done, width, end = 0, _PAGE // 2, max(end, 1)
    while done < end:
        low, high = (end - done - width, end - done) if newest_first else (done, done + width)
        below = [bound("sequence", "lte", high - 1)] if high < end else []
        rows = table.find(all_of(wanted, bound("sequence", "gte", low), *below), 4 * _PAGE if width > 1 else None)
        if width > 1 and len(rows) == 4 * _PAGE:
            width = max(width // 4, 1)
            continue
        yield rows
        done += width
        width *= 4 if len(rows) < _PAGE else 1
