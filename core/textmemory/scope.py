"""What the reading and writing code works on."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from textmemory.embedding.checked import CheckedEmbedder
from textmemory.options import Options
from textmemory.records.tags import Tag
from textmemory.stores.base import Model, Store
from textmemory.stores.collection import Records, Transaction


def now() -> datetime:
    return datetime.now(UTC)


class Tagged(NamedTuple):
    text: str
    lead: str
    tags: list[Tag]


@dataclass(frozen=True, slots=True)
class Scope:
    """One collection of one store, with the memory's model and settings."""

    records: Records
    embedder: CheckedEmbedder
    options: Options
    recalled: dict[str, dict[str, datetime]]
    """By collection and id, the times of recall that have yet to be written."""
    lately_tagged: deque[Tagged]
    """The messages that the latest blocks were made for."""

    @property
    def store(self) -> Store:
        return self.records.store

    @property
    def collection(self) -> str:
        return self.records.name

    def of(self, collection: str) -> "Scope":
        return replace(self, records=Records(self.store, collection))

    @contextmanager
    def transaction(self, model: Model | None = None) -> Iterator[Transaction]:
        """Committed if the block ends without an error. `model` is what made the vectors that it brings."""
        with self.store.lock(self.collection) as next_sequence:
            transaction = Transaction(self.store, self.collection, next_sequence)
            yield transaction
            if model and transaction.change.entries:
                self.embedder.claim(model)
            transaction.commit()
