"""The little that is asked of an engine: tables of points, each of which is written whole or not at all."""

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from hashlib import blake2b
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from textmemory.errors import StoreError
from textmemory.filters.tree import Filter
from textmemory.stores.points.access import explaining, lock_for
from textmemory.support.vectors import NO_VECTORS, Vectors

REQUEST_BYTES = 8 << 20  # well within a server's default limit of 32 MB

Guard = Callable[[], AbstractContextManager[None]]


class Point(NamedTuple):
    """Its `fields`, for conditions, and its `text`, for keyword search, are written but never read back."""

    id: str
    body: str
    vectors: Vectors = NO_VECTORS
    fields: Mapping[str, str | int | list[str]] = {}
    text: str = ""


class Found(NamedTuple):
    scored: list[tuple[str, float]]
    """Bodies with their scores."""
    complete: bool
    """Whether a higher limit would find nothing more."""


class Table(Protocol):
    """Ids are made by `digest`, and conditions are as `fields.condition` describes. Failures are StoreErrors."""

    def exists(self) -> bool: ...

    def create(self, dimensions: int) -> None:
        """Make whatever is missing. Others may be doing the same."""

    def drop(self) -> None:
        """Remove the table, if it is there."""

    def put(self, points: Sequence[Point]) -> None: ...

    def add(self, point: Point) -> None:
        """Write a point with no vectors, unless its id is taken."""

    def delete(self, ids: Collection[str]) -> None: ...

    def fetch(self, ids: Collection[str], *, vectors: bool = False) -> list[Point]: ...

    def ids(self, condition: Filter) -> list[str]: ...

    def find(self, condition: Filter, limit: int | None = None) -> list[Point]:
        """Points in no particular order."""

    def count(self, condition: Filter) -> int: ...

    def nearest(self, condition: Filter, vector: Vectors, limit: int, *, exact: bool) -> Found:
        """Points by the dot product with the nearest of their vectors."""


AnyTable = TypeVar("AnyTable", bound=Table)


class Tables(Generic[AnyTable]):
    """A connection to an engine. `label` says where that is, with no credentials."""

    def __init__(
        self, client: Any, table_type: Callable[..., AnyTable], label: str, key: str | None, *, embedded: bool
    ) -> None:
        self.label = label
        self.owned = ExitStack()
        """What to close with the store."""
        self._client, self._table_type = client, table_type
        lock = lock_for("engine", id(client)) if embedded else nullcontext()
        self._guard = partial(_guard, label, key, os.getpid(), lock)
        self._tables: dict[str, AnyTable] = {}

    def table(self, name: str) -> AnyTable:
        """A handle, whether or not the table exists."""
        if name not in self._tables:
            self._tables[name] = self._table_type(self._client, name, self._guard)
        return self._tables[name]


@contextmanager
def _guard(label: str, key: str | None, process: int, lock: AbstractContextManager[object]) -> Iterator[None]:
    """Goes around each call to an engine. Calls to an embedded one take turns."""
    if os.getpid() != process:
        raise StoreError(f"{label} was opened before a fork. Open it in the process that uses it.")
    with explaining(label, key), lock:
        yield


def digest(*parts: object) -> str:
    """32 hexadecimal digits, which any engine takes as an id or a keyword."""
    return blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()
