"""The best ranking that we have."""

from datetime import datetime

from textmemory.filters.tree import Filter
from textmemory.read.search import hybrid
from textmemory.records import Hit
from textmemory.scope import Scope


def recall(scope: Scope, query: str, k: int, where: Filter, *, min_similarity: float | None, at: datetime) -> list[Hit]:
    hits = hybrid(scope, query, None, k, where, alpha=0.7)
    return [hit for hit in hits if min_similarity is None or hit.similarity >= min_similarity]
