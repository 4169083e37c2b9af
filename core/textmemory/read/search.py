"""The plain searches of a vector store: by cosine, by keywords, by both, and for variety."""

from typing import Any, get_args

import numpy as np

from textmemory.filters.tree import And, Filter, Not, all_of, among, current
from textmemory.records import Hit, Origin, Record
from textmemory.records.origins import Can, origins_that
from textmemory.scope import Scope, now
from textmemory.support.display import RecordList
from textmemory.support.vectors import Vectors
from textmemory.text.terms import terms

_ITEMS = among("origin", set(get_args(Origin)) - set(origins_that(Can.BE_SEARCHED)))
_NO_ITEMS = Not(_ITEMS)


def searchable(where: Filter) -> Filter:
    """Narrow a filter to current records. Items are left out, unless it asks for items alone."""
    asks_for_items = _ITEMS in (where.parts if isinstance(where, And) else (where,))
    return all_of(current(now()), where) if asks_for_items else all_of(current(now()), _NO_ITEMS, where)


def search(scope: Scope, query: Any, k: int, where: Filter, *, min_similarity: float | None, exact: bool) -> list[Hit]:
    matches = scope.records.nearest(scope.embedder.query_vector(query), k, searchable(where), exact=exact)
    return RecordList(
        _hit(*match) for match in matches if min_similarity is None or match.score >= min_similarity - 1e-6
    )


def diverse(scope: Scope, query: Any, k: int, where: Filter, *, fetch_k: int, relevance: float) -> list[Hit]:
    """Maximal marginal relevance: each next hit is the most like the query and the least like the hits so far."""
    vector = scope.embedder.query_vector(query)
    matches = scope.records.nearest(vector, max(k, fetch_k), searchable(where))
    passages = _best_passages(scope, [match.record for match in matches], vector)
    matches = [match for match in matches if match.record.id in passages]
    if not matches or k == 0:
        return []
    vectors = np.array([passages[match.record.id] for match in matches])
    gains = relevance * np.array([match.score for match in matches])
    overlaps = np.full(len(matches), -np.inf)
    chosen = [0]
    while len(chosen) < min(k, len(matches)):
        overlaps = np.maximum(overlaps, vectors @ vectors[chosen[-1]])
        gains[chosen[-1]] = -np.inf
        chosen.append(int(np.argmax(gains - (1 - relevance) * overlaps)))
    return RecordList(_hit(*matches[index]) for index in chosen)


def hybrid(scope: Scope, text: str, vector: Any, k: int, where: Filter, *, alpha: float) -> list[Hit]:
    """Score by `alpha` times the cosine, plus the rest times the keyword score as a share of the best one."""
    if k == 0:
        return []
    where, words = searchable(where), terms(text)
    depth = 4 * k if 0 < alpha < 1 else k
    found = scope.records.matching(words, depth, where) if alpha < 1 and words else []
    records = {match.record.id: match.record for match in found}
    shares = {match.record.id: match.score / found[0].score for match in found}
    cosines: dict[str, float] = {}
    if alpha > 0:
        query = scope.embedder.query_vector(text if vector is None else vector)
        records |= {match.record.id: match.record for match in scope.records.nearest(query, depth, where)}
        cosines = {id: float(row @ query) for id, row in _best_passages(scope, list(records.values()), query).items()}
    hits = [_hit(record, cosines.get(id, 0.0)) for id, record in records.items()]
    hits = [Hit(h.record, h.similarity, alpha * h.score + (1 - alpha) * shares.get(h.record.id, 0.0)) for h in hits]
    return RecordList(sorted(hits, key=lambda hit: (-hit.score, hit.record.sequence))[:k])


def _best_passages(scope: Scope, records: list[Record], query: Vectors) -> dict[str, Vectors]:
    entries = scope.records.entries([record.id for record in records])
    return {id: rows[np.argmax(rows @ query)] for id, (_, rows) in entries.items() if len(rows)}


def _hit(record: Record, cosine: float) -> Hit:
    similarity = 1.0 if cosine > 1 - 1e-6 else max(cosine, -1.0)  # float32 sums land just off a perfect match
    return Hit(record, similarity, max(similarity, 0.0))
