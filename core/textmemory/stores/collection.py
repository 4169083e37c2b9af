"""One collection of a store, to read and to write."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import TypeVar

import numpy as np

from textmemory.filters.tree import Filter
from textmemory.records import Record
from textmemory.stores.base import Change, Entry, Match, Store
from textmemory.stores.marks import FAILED_TRIES, OUTDATED_BY, RECALLED_AT, Mark, MarkKind
from textmemory.support.vectors import Vectors

T = TypeVar("T")

_IN_ORDER = attrgetter("sequence")


class Records:
    """Reads a collection. Unlike the store's own methods, these apply the whole of a filter."""

    def __init__(self, store: Store, name: str) -> None:
        self.store, self.name = store, name

    def get(self, ids: Collection[str]) -> dict[str, Record]:
        return self.store.get(self.name, ids) if ids else {}

    def one(self, id: str) -> Record | None:
        return self.get([id]).get(id)

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        return self.store.entries(self.name, ids) if ids else {}

    def marks(self, mark: Mark[T], keys: Collection[str] | None = None) -> dict[str, T]:
        found = self.store.marks(self.name, mark.kind, keys) if keys is None or keys else {}
        return {key: mark.read(value) for key, value in found.items()}

    def scan(self, where: Filter, *, newest_first: bool = False) -> Iterator[Record]:
        return filter(where.matches, self.store.scan(self.name, where, newest_first=newest_first))

    def select(
        self, where: Filter, *, limit: int | None = None, offset: int = 0, newest_first: bool = False
    ) -> list[Record]:
        return self.store.select(self.name, where, limit=limit, offset=offset, newest_first=newest_first)

    def count(self, where: Filter) -> int:
        return self.store.count(self.name, where)

    def earliest(self, where: Filter, field: str) -> Iterator[Record]:
        return self.store.earliest(self.name, where, field)

    def nearest(self, vector: Vectors, k: int, where: Filter, *, exact: bool = False) -> list[Match]:
        return _best(lambda wanted: self.store.nearest(self.name, vector, wanted, where, exact=exact), k, where.matches)

    def matching(self, terms: Sequence[str], k: int, where: Filter) -> list[Match]:
        """By keywords. In a transaction, this alone does not see what is pending."""
        return _best(lambda wanted: self.store.matching(self.name, terms, wanted, where), k, where.matches)


class Transaction(Records):
    """Writes that are held until `commit`, and reads that see them. It is committed inside `Store.lock`."""

    def __init__(self, store: Store, name: str, next_sequence: int) -> None:
        super().__init__(store, name)
        self.start = next_sequence
        """Every commit takes a sequence number, so this tells whether the collection has changed since."""
        self.change = Change(name, next_sequence)
        self._pending_vectors = _PendingVectors()
        self._stored: dict[str, Record] = {}
        self._stored_marks: dict[tuple[MarkKind, str], str | None] = {}

    def take_sequence(self, at_least: int = 0) -> int:
        sequence = max(self.change.next_sequence, at_least)
        self.change.next_sequence = sequence + 1
        return sequence

    def put(self, record: Record, vectors: Vectors) -> None:
        self.change.erased.discard(record.id)
        self.change.entries[record.id] = Entry(record, vectors)
        self._pending_vectors.waiting[record.id] = vectors

    def erase(self, ids: Iterable[str]) -> None:
        for id in ids:
            self.change.entries.pop(id, None)
            self.change.erased.add(id)

    def mark(self, mark: Mark[T], key: str, value: T | None) -> None:
        """None removes the mark."""
        self.change.marks[mark.kind, key] = None if value is None else mark.write(value)

    def erased_records(self) -> list[Record]:
        """As they still are in the store."""
        return list(super().get(self.change.erased).values())

    def take_over(self, draft: "Transaction") -> bool:
        """Make another's writes this one's own, unless the collection has changed since that one began."""
        if draft.start == self.start:
            self.change, self._pending_vectors = draft.change, draft._pending_vectors
        return draft.start == self.start

    def commit(self) -> None:
        change = self.change
        for kind in (OUTDATED_BY.kind, FAILED_TRIES.kind, RECALLED_AT.kind) if change.erased else ():
            set_here = [id for id in change.erased if (kind, id) in change.marks]
            for id in (*self.store.marks(self.name, kind, change.erased), *set_here):
                change.marks[kind, id] = None
        if change.entries or change.erased or change.marks:
            change.next_sequence = max(change.next_sequence, self.start + 1)
            self.store.apply(change)

    def get(self, ids: Collection[str]) -> dict[str, Record]:
        pending = {id: entry.record for id in ids if (entry := self.change.entries.get(id))}
        stored = [id for id in ids if self._is_untouched(id)]
        self._stored |= super().get([id for id in stored if id not in self._stored])
        return {id: self._stored[id] for id in stored if id in self._stored} | pending

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        pending = {id: entry for id in ids if (entry := self.change.entries.get(id))}
        return super().entries([id for id in ids if self._is_untouched(id)]) | pending

    def marks(self, mark: Mark[T], keys: Collection[str] | None = None) -> dict[str, T]:
        kind, pending, known = mark.kind, self.change.marks, self._stored_marks
        unread = None if keys is None else [key for key in keys if (kind, key) not in known]
        if unread is None or unread:
            stored = self.store.marks(self.name, kind, unread)
            known.update({(kind, key): stored.get(key) for key in unread or stored})
        keys = {key for other, key in (*known, *pending) if other == kind} if keys is None else keys
        values = {key: pending.get((kind, key), known.get((kind, key))) for key in keys}
        return {key: mark.read(value) for key, value in values.items() if value is not None}

    def scan(self, where: Filter, *, newest_first: bool = False) -> Iterator[Record]:
        pending = sorted(self._pending(where), key=_IN_ORDER, reverse=newest_first)
        stored = (each for each in super().scan(where, newest_first=newest_first) if self._is_untouched(each.id))
        return heapq.merge(stored, pending, key=_IN_ORDER, reverse=newest_first)

    def select(
        self, where: Filter, *, limit: int | None = None, offset: int = 0, newest_first: bool = False
    ) -> list[Record]:
        found = self.scan(where, newest_first=newest_first)
        return list(islice(found, offset, None if limit is None else offset + limit))

    def count(self, where: Filter) -> int:
        before = super().get([*self.change.entries, *self.change.erased]).values()
        return super().count(where) - sum(map(where.matches, before)) + len(self._pending(where))

    def earliest(self, where: Filter, field: str) -> Iterator[Record]:
        order = attrgetter(field, "sequence")
        stored = (each for each in self.store.earliest(self.name, where, field) if self._is_untouched(each.id))
        return heapq.merge(stored, sorted(self._pending(where), key=order), key=order)

    def nearest(self, vector: Vectors, k: int, where: Filter, *, exact: bool = False) -> list[Match]:
        stored = _best(
            lambda wanted: self.store.nearest(self.name, vector, wanted, where, exact=exact),
            k,
            lambda record: self._is_untouched(record.id) and where.matches(record),
        )
        entries = self.change.entries
        ranked = (Match(entries[id].record, score) for id, score in self._pending_vectors.rank(vector) if id in entries)
        pending = islice((match for match in ranked if where.matches(match.record)), k)
        return sorted([*stored, *pending], key=lambda match: -match.score)[:k]

    def _is_untouched(self, id: str) -> bool:
        return id not in self.change.entries and id not in self.change.erased

    def _pending(self, where: Filter) -> list[Record]:
        return [record for record, _ in self.change.entries.values() if where.matches(record)]


class _PendingVectors:
    """Each pending record's first vector. They join the matrix only when a search needs them."""

    def __init__(self) -> None:
        self.waiting: dict[str, Vectors] = {}
        self._rows: dict[str, int] = {}
        self._matrix = np.empty((0, 0), np.float32)

    def rank(self, query: Vectors) -> Iterator[tuple[str, float]]:
        for id, vectors in self.waiting.items():
            row = self._rows.setdefault(id, len(self._rows))
            if row == len(self._matrix):
                self._matrix = np.resize(self._matrix, (2 * row + 8, len(query)))
            self._matrix[row] = vectors[0] if len(vectors) else 0
        self.waiting.clear()
        if self._rows:
            ids, cosines = list(self._rows), np.einsum("ij,j->i", self._matrix[: len(self._rows)], query)
            yield from ((ids[row], float(cosines[row])) for row in np.argsort(-cosines).tolist())


def _best(fetch: Callable[[int], list[Match]], k: int, passes: Callable[[Record], bool]) -> list[Match]:
    """Ask a search for more and more, until k of its matches pass or it has no more."""
    wanted = k
    while wanted:
        matches = fetch(wanted)
        passed = [match for match in matches if passes(match.record)]
        if len(passed) >= k or len(matches) < wanted:
            return passed[:k]
        wanted = 4 * wanted + 16
    return []
