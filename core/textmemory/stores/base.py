"""The one seam for storage, shaped for an engine with no transactions and weak filters."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from textmemory.filters.tree import Filter
from textmemory.index.pool import Pool, Probe
from textmemory.records import Record
from textmemory.support.vectors import Vectors

MarkKind = Literal["closed", "outdated", "pending", "recalled", "session"]
"""Marks are a collection's small notes to itself, each a string under a key.

closed    a message id that must not be observed again
outdated  a turn that stated a fact which has been replaced: that fact's id
pending   a turn whose facts have yet to be extracted: the number of failed tries
recalled  when a record was last recalled
session   the position of a session's next turn
"""


class Model(NamedTuple):
    """What made a store's vectors. With no name, the caller supplied them."""

    name: str | None
    dimensions: int
    probe: tuple[float, ...] = ()

    def __str__(self) -> str:
        return f"{self.name or 'an external model'} ({self.dimensions} dimensions)"

    def to_json(self) -> str:
        return json.dumps(self._asdict())

    @staticmethod
    @lru_cache(maxsize=16)
    def from_json(text: str) -> "Model":
        fields = json.loads(text)
        return Model(fields["name"], fields["dimensions"], tuple(fields["probe"]))


class Entry(NamedTuple):
    """A record with its vectors: one row, several or none."""

    record: Record
    vectors: Vectors


class Match(NamedTuple):
    record: Record
    score: float


@dataclass
class Change:
    """What one transaction does to one collection."""

    collection: str
    next_sequence: int
    entries: dict[str, Entry] = field(default_factory=dict)
    """To be stored, in this order, each in the place of any record with its id."""
    erased: set[str] = field(default_factory=set)
    marks: dict[tuple[MarkKind, str], str | None] = field(default_factory=dict)
    """None removes a mark."""

    def take_sequence(self, at_least: int = 0) -> int:
        sequence = max(self.next_sequence, at_least)
        self.next_sequence = sequence + 1
        return sequence

    def put(self, record: Record, vectors: Vectors) -> None:
        self.erased.discard(record.id)
        self.entries[record.id] = Entry(record, vectors)

    def erase(self, ids: Iterable[str]) -> None:
        for id in ids:
            self.entries.pop(id, None)
            self.erased.add(id)


class Store(ABC):
    """Keeps records and proposes candidates. Any thread may call any method.

    `scan`, `nearest` and `matching` may return records that the filter does not match, so long as they leave out
    none that it does. `select` and `finish` then apply the rest of it.
    """

    durable = True

    # Writing

    @contextmanager
    def change(self, collection: str) -> Iterator[Change]:
        """Hold off the collection's other writers, and apply the change when the block ends without an error.

        Reads inside the block do not see the change. No model may be called there.
        """
        with self.lock(collection) as next_sequence:
            change = Change(collection, next_sequence)
            yield change
            if change.entries or change.erased or change.marks:
                self.apply(change)

    @abstractmethod
    def lock(self, collection: str) -> AbstractContextManager[int]:
        """Begin a write, and give the collection's next sequence number."""

    @abstractmethod
    def apply(self, change: Change) -> None:
        """Under `lock`. With no transactions, write new records, then changed ones, then marks, and erase last."""

    def atomic(self) -> AbstractContextManager[object]:
        """Make the changes inside the block one transaction, if the engine has them."""
        return nullcontext()

    @abstractmethod
    def clear(self, collection: str) -> int:
        """Erase a collection's records and marks, and say how many records there were."""

    def scrub(self) -> None:  # noqa: B027
        """Remove what erased records have left in files, if the engine can."""

    # The model

    @abstractmethod
    def model(self, *, lock: bool = False) -> Model | None:
        """What made the vectors. With `lock`, keep that from changing until the present write ends."""

    @abstractmethod
    def claim_model(self, model: Model) -> Model:
        """Set the model unless the store has a named one, and return the one that it then has."""

    @abstractmethod
    def reembed(self, model: Model, embed: Callable[[Sequence[Record]], list[Vectors]]) -> None:
        """Give every record new vectors. Until that is done, the old ones stay in use."""

    # Reading

    def snapshot(self) -> AbstractContextManager[object]:
        """Make the reads inside the block see one state of the store, if the engine can."""
        return nullcontext()

    def keeps(self, path: Path) -> bool:
        """Whether a file is one of the store's own."""
        return False

    @abstractmethod
    def collections(self, *, marked: MarkKind | None = None) -> list[str]:
        """The sorted names of the collections that have records, or that have a mark of one kind."""

    @abstractmethod
    def marks(self, collection: str, kind: MarkKind, keys: Collection[str] | None = None) -> dict[str, str]: ...

    @abstractmethod
    def get(self, collection: str, ids: Collection[str]) -> dict[str, Record]: ...

    @abstractmethod
    def entries(self, collection: str, ids: Collection[str]) -> dict[str, Entry]: ...

    @abstractmethod
    def scan(self, collection: str, where: Filter, *, newest_first: bool = False) -> Iterator[Record]:
        """Records in order of sequence, fetched a page at a time."""

    def select(
        self, collection: str, where: Filter, *, limit: int | None = None, offset: int = 0, newest_first: bool = False
    ) -> list[Record]:
        found = filter(where.matches, self.scan(collection, where, newest_first=newest_first))
        return list(islice(found, offset, None if limit is None else offset + limit))

    def count(self, collection: str, where: Filter) -> int:
        return sum(1 for _ in filter(where.matches, self.scan(collection, where)))

    # Searching

    @abstractmethod
    def nearest(self, collection: str, vector: Vectors, k: int, where: Filter, *, exact: bool = False) -> list[Match]:
        """The k records with the highest cosine, best first. Fewer than k means that there are no more."""

    @abstractmethod
    def matching(self, collection: str, terms: Sequence[str], k: int, where: Filter) -> list[Match]:
        """The k records that match the terms best, best first. Fewer than k means that there are no more."""

    @abstractmethod
    def speakers(self, collection: str) -> Collection[str]:
        """The names on the collection's turns."""

    @abstractmethod
    def pool(self, collection: str, probe: Probe, where: Filter) -> Pool:
        """The candidates for a recall."""

    # Life cycle

    def flush(self) -> None:  # noqa: B027
        """Wait for the store's background work."""

    @abstractmethod
    def close(self) -> None: ...


def finish(fetch: Callable[[int], list[Match]], k: int, where: Filter) -> list[Match]:
    """Ask a search for more and more, until k of its matches pass the whole filter or it has no more."""
    wanted = k
    while True:
        matches = fetch(wanted)
        passed = [match for match in matches if where.matches(match.record)]
        if len(passed) >= k or len(matches) < wanted:
            return passed[:k]
        wanted = 4 * wanted + 16
