"""What a store holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from textmemory.filters.tree import Field, Not, Test, all_of, among, current
from textmemory.records import Origin
from textmemory.scope import now
from textmemory.stores.base import Store
from textmemory.stores.marks import FAILED_TRIES


@dataclass(frozen=True, slots=True)
class Stats:
    model: str | None
    """None if there are no vectors yet, or if the caller supplied them."""
    dimensions: int | None
    collections: dict[str, dict[str, int]]
    """Each one's current records by origin, its "replaced" and "expired" ones, and its turns "pending" extraction."""


def stats(store: Store, collections: Iterable[str]) -> Stats:
    model, live, replaced = store.model(), current(now()), Test(Field("replaced_by"), "exists")
    kinds = {origin: all_of(live, among("origin", [origin])) for origin in get_args(Origin)}
    kinds |= {"replaced": replaced, "expired": all_of(Not(replaced), Not(live))}
    counts = {
        name: {kind: store.count(name, where) for kind, where in kinds.items()}
        | {"pending": len(store.marks(name, FAILED_TRIES.kind))}
        for name in collections
    }
    return Stats(model.name if model else None, model.dimensions if model else None, counts)
