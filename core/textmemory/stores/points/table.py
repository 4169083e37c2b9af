"""The little that is asked of an engine: tables of points, each of which is written whole or not at all."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from textmemory.filters.tree import Filter
from textmemory.support.vectors import NO_VECTORS, Vectors

T = TypeVar("T")


class Point(NamedTuple):
    """A point as it is written."""

    id: str
    body: str
    fields: Mapping[str, str | int | list[str]]
    vectors: Vectors = NO_VECTORS
    text: str = ""
    """For keyword search."""


class Row(NamedTuple):
    """A point as it is read."""

    id: str
    body: str
    vectors: Vectors = NO_VECTORS


class Found(NamedTuple):
    scored: list[tuple[str, float]]
    """Bodies with their scores."""
    complete: bool
    """Whether a higher limit would find nothing more."""


class Table(ABC):
    """Ids are made by `digest`, and conditions are as `fields.condition` describes. Failures are StoreErrors."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def create(self, dimensions: int) -> None:
        """Make whatever is missing. Others may be doing the same."""

    @abstractmethod
    def drop(self) -> None:
        """Remove the table, if it is there."""

    @abstractmethod
    def put(self, points: Sequence[Point]) -> None: ...

    @abstractmethod
    def add(self, point: Point) -> None:
        """Write a point with no vectors, unless its id is taken."""

    @abstractmethod
    def delete(self, ids: Collection[str]) -> None: ...

    @abstractmethod
    def fetch(self, ids: Collection[str], *, vectors: bool = False) -> list[Row]: ...

    @abstractmethod
    def ids(self, condition: Filter) -> list[str]: ...

    @abstractmethod
    def find(self, condition: Filter, limit: int | None = None) -> list[Row]:
        """Points in no particular order."""

    @abstractmethod
    def count(self, condition: Filter) -> int: ...

    @abstractmethod
    def nearest(self, condition: Filter, vector: Vectors, limit: int, *, exact: bool) -> Found:
        """Points by the dot product with the nearest of their vectors."""


AnyTable = TypeVar("AnyTable", bound=Table)


class Tables(ABC, Generic[AnyTable]):
    """A connection to an engine."""

    label: str
    """Where the engine is, with no credentials."""

    @abstractmethod
    def table(self, name: str) -> AnyTable:
        """A handle, whether or not the table exists."""

    @abstractmethod
    def close(self) -> None: ...


def digest(*parts: object) -> str:
    """32 hexadecimal digits, which any engine takes as an id or a keyword."""
    return blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def requests(items: Iterable[T], size_of: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """Batches of at most `most` items, and of few enough bytes for a server's default limit of 32 MB."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size > 8 << 20 or len(batch) == most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch
