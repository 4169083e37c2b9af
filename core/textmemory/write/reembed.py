"""Changing the store's model."""

from collections.abc import Sequence

from textmemory.embedding.checked import CheckedEmbedder
from textmemory.embedding.records import Progress, embed_records
from textmemory.filters.tree import EVERYTHING
from textmemory.records import Record
from textmemory.stores.base import Store
from textmemory.support.vectors import Vectors


def reembed(store: Store, embedder: CheckedEmbedder, progress: Progress | None) -> int:
    """Give every record vectors from the embedder, and say how many records there are."""
    total = sum(store.count(collection, EVERYTHING) for collection in store.collections())
    done = 0

    def embed(records: Sequence[Record]) -> list[Vectors]:
        nonlocal done
        matrices = embed_records(embedder, records)
        done += len(records)
        if progress:
            progress(min(done, total), total)
        return matrices

    store.reembed(embedder.model(), embed)
    if progress and done < total:  # an interrupted run had done the rest
        progress(total, total)
    return total
