"""Changing the store's model."""

from collections.abc import Sequence

from textmemory.embedding.records import Progress, embed_records
from textmemory.embedding.space import Space
from textmemory.filters.tree import EVERYTHING
from textmemory.records import Record
from textmemory.stores.base import Store
from textmemory.vectors import Vectors


def reembed(store: Store, space: Space, progress: Progress | None) -> int:
    """Give every record vectors from the space's embedder, and say how many records there are."""
    total = sum(store.count(collection, EVERYTHING) for collection in store.collections())
    done = 0

    def embed(records: Sequence[Record]) -> list[Vectors]:
        nonlocal done
        matrices = embed_records(space, records)
        done += len(records)
        if progress:
            progress(min(done, total), total)
        return matrices

    store.reembed(space.model(), embed)
    if progress and done < total:  # an interrupted run had done the rest
        progress(total, total)
    return total
