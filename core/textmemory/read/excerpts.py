"""The part of a long text that answers a query."""

from collections.abc import Iterable, Iterator

import numpy as np

from textmemory.embedding.records import texts_of
from textmemory.read.signals import Evidence
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.text.passages import PASSAGE_BYTES, passages
from textmemory.text.terms import terms

_WORDS_WEIGHT = 6


def excerpt(scope: Scope, evidence: Evidence, record: Record, size: int = PASSAGE_BYTES) -> str:
    """The run of sentences, of at most `size` bytes, that best matches the query by meaning and by words."""
    if len(passages(record.text[: 2 * size], size)) == 1:
        return record.text
    texts = texts_of(record)
    entry = scope.records.entries([record.id]).get(record.id) if len(texts) > 1 else None
    nearness = np.zeros(len(texts))
    if entry and len(entry.vectors) == len(texts):
        nearness = np.einsum("ij,j->i", entry.vectors, evidence.pool.vector) / evidence.scale.spread
    shares = dict(zip(evidence.query.terms, evidence.term_shares.tolist(), strict=True))
    parts = list(zip(texts or [record.text], nearness.tolist() or [0], strict=True))
    if sum(map(len, texts)) < 0.9 * len(record.text):
        parts += [(window, float(np.median(nearness))) for window in _around(shares, record.text, size)]
    scored = (
        (near + _WORDS_WEIGHT * sum(shares[term] for term in shares.keys() & terms(passage)), passage)
        for text, near in parts
        for passage in passages(text, size)
    )
    _, best = max(scored, key=lambda each: each[0])
    text = record.text.strip()
    return f"{'' if text.startswith(best) else '… '}{best}{'' if text.endswith(best) else ' …'}"


def _around(wanted: Iterable[str], text: str, size: int) -> Iterator[str]:
    """Whole words around the first and the last place of each term, for the part of a text that has no vectors."""
    lower = text.lower()
    for term in wanted:
        stem = term[: max(len(term) - 1, 4)]  # "happi" stands for "happy"
        for at in sorted({lower.find(stem), lower.rfind(stem)} - {-1}):
            yield " ".join(text[max(at - size // 3, 0) : at + size // 2].split(" ")[1:-1]) or stem
