"""The block of text that a model is given."""

from collections.abc import Collection
from datetime import datetime

from textmemory.filters.parse import parse
from textmemory.options import ContextOptions
from textmemory.read.recall import recall
from textmemory.scope import Scope


def context(scope: Scope, query: str, options: ContextOptions, *, at: datetime, seen: Collection[str]) -> str:
    if not query.strip():
        return ""
    hits = recall(scope, query, options.k, parse(options.filter), min_similarity=options.min_similarity, at=at)
    records = [hit.record for hit in hits if hit.record.text not in seen]
    lines = [f"- [{r.at:%Y-%m-%d}] {r.speaker or r.role or r.origin}: {' '.join(r.text.split())}" for r in records]
    count = options.count_tokens or (lambda text: len(text) // 3)
    while lines and count("\n".join([options.header, *lines])) > options.max_tokens:
        lines.pop()
    return "\n".join([options.header, *lines]) if lines else ""
