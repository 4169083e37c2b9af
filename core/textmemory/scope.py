"""What the reading and writing code works on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from textmemory.embedding.checked import CheckedEmbedder
from textmemory.options import Options
from textmemory.stores.base import Change, Model, Store


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class Scope:
    """One collection of one store."""

    store: Store
    embedder: CheckedEmbedder
    options: Options
    collection: str
    recalled: dict[str, dict[str, datetime]]
    """By collection and id, the times of recall that have yet to be written."""

    @contextmanager
    def change(self, model: Model | None = None) -> Iterator[Change]:
        """One write. `model` is what made the vectors that it brings."""
        with self.store.change(self.collection) as change:
            yield change
            if model and change.entries:
                self.embedder.claim(model)
            for kind in ("outdated", "pending", "recalled") if change.erased else ():
                for id in self.store.marks(self.collection, kind, change.erased):
                    change.marks[kind, id] = None
