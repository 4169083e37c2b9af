"""What every store does. It asks so little that an engine with no transactions and weak filters can do it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from textmemory.filters.tree import Filter
from textmemory.index.pool import Pool, Probe
from textmemory.records import Record
from textmemory.stores.marks import MarkKind
from textmemory.support.vectors import Vectors

FORMAT = 3
"""Of every store, and of the export. Since format 1 only the records and the marks have changed, and no table."""

Embed = Callable[[Sequence[Record]], list[Vectors]]


class Model(NamedTuple):
    """What made a store's vectors. With no name, the caller supplied them."""

    name: str | None
    dimensions: int
    probe: tuple[float, ...] = ()

    def __str__(self) -> str:
        return f"{self.name or 'an external model'} ({self.dimensions} dimensions)"

    def gives_way_to(self, other: "Model") -> bool:
        """Whether a store with this model may take the other as its own, and keep its vectors."""
        return not self.name and self.dimensions == other.dimensions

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


class Store(ABC):
    """Keeps records and proposes candidates. Any thread may call any method.

    `scan`, `nearest` and `matching` may return records that the filter does not match, so long as they leave out
    none that it does. `select` and `collection.Records` then apply the rest of it.
    """

    durable = True

    # Writing

    @abstractmethod
    def lock(self, collection: str) -> AbstractContextManager[int]:
        """Hold off the collection's other writers, and give its next sequence number. No model may be called here."""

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
    def model(self) -> Model | None:
        """What made the vectors. Under `lock`, either that stays as it is or the write fails."""

    @abstractmethod
    def claim_model(self, model: Model) -> Model:
        """Set the model if the store has none, or one that gives way to it. Returns the one that it then has."""

    @abstractmethod
    def reembed(self, model: Model, embed: Embed) -> None:
        """Give every record new vectors. Until that is done, the old ones stay in use."""

    # Reading

    def snapshot(self) -> AbstractContextManager[object]:
        """Make the reads inside the block see one state of the store, if the engine can."""
        return nullcontext()

    def keeps(self, path: Path) -> bool:
        """Whether a file is one of the store's own."""
        return False

    @abstractmethod
    def collections(
        self, *, marked: MarkKind | None = None, containing: str = "", after: str = "", limit: int | None = None
    ) -> list[str]:
        """The sorted names of the collections that have records, or that have a mark of one kind.

        Only the first `limit` that come `after` a name, and contain a text with A to Z in either case.
        """

    @abstractmethod
    def marks(self, collection: str, kind: MarkKind, keys: Collection[str] | None = None) -> dict[str, str]: ...

    @abstractmethod
    def get(self, collection: str, ids: Collection[str]) -> dict[str, Record]: ...

    @abstractmethod
    def entries(self, collection: str, ids: Collection[str]) -> dict[str, Entry]: ...

    def vectors_of(self, collection: str, ids: Collection[str]) -> dict[str, Vectors]:
        return {id: entry.vectors for id, entry in self.entries(collection, ids).items()} if ids else {}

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

    def earliest(self, collection: str, where: Filter, field: str) -> Iterator[Record]:
        """The records that match the whole filter, in order of one of their times. Ties go by sequence."""
        return iter(sorted(filter(where.matches, self.scan(collection, where)), key=attrgetter(field, "sequence")))

    # Searching

    def prepare(self, collection: str, where: Filter) -> None:  # noqa: B027
        """Load what a search with such a filter needs, so that it is not loaded under the write lock."""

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

    @abstractmethod
    def needs_upgrade(self) -> bool:
        """Whether its format is older than `FORMAT`, and it may be written to."""

    @abstractmethod
    def finish_upgrade(self) -> None:
        """Note that its records now have `FORMAT`, which older releases refuse."""

    def flush(self) -> None:  # noqa: B027
        """Wait for the store's background work."""

    @abstractmethod
    def close(self) -> None: ...
