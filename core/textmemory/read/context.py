"""Choosing what a model is told: standing facts, then what is relevant, each in its shortest useful form."""

from collections.abc import Collection, Sequence
from datetime import datetime

import numpy as np

from textmemory.embedding.records import texts_of
from textmemory.filters.parse import parse
from textmemory.filters.tree import Call, Filter, all_of, among, any_of
from textmemory.options import ContextOptions
from textmemory.read.gate import relevant
from textmemory.read.pack import Memory, estimate_tokens, pack
from textmemory.read.recall import Recalled, recall
from textmemory.read.search import searchable
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.text.passages import passages, sentences
from textmemory.text.terms import terms

_STANDING = all_of(among("importance", ["high"]), among("origin", ["note", "fact", "summary"]))
_FIRST_CATEGORIES = ("health", "name")
_MOST_STANDING = 500
_SHORT_ANSWER = 80  # characters
_LONGEST_QUESTION = 200


def context(scope: Scope, query: str, options: ContextOptions, *, at: datetime, seen: Collection[str]) -> str:
    where = parse(options.filter)
    found: list[Recalled] = []
    if query.strip():
        unseen = Call(lambda record: not _is_seen(record, seen))
        found = recall(scope, query, options.k, all_of(where, unseen), min_similarity=options.min_similarity, at=at)
    if options.min_similarity is None:
        found = _through_gate(found)
    turns = _turns_around(scope, [each.hit.record for each in found], searchable(where))
    return pack(
        [Memory(record, passages(record.text, 2000)[0]) for record in _standing(scope, where, query, found)],
        [Memory(each.hit.record, _excerpt(scope, each), _question(each.hit.record, turns)) for each in found],
        header=options.header,
        max_tokens=options.max_tokens,
        count=options.count_tokens or estimate_tokens,
    )


def _through_gate(found: list[Recalled]) -> list[Recalled]:
    """The hits that are relevant by themselves, or that directly follow a turn that is."""
    if not found:
        return []
    evidence = found[0].evidence
    passing, places = relevant(evidence), evidence.pool.profiles["place"]
    passing |= np.isin(places - 1, places[passing])
    return [each for each in found if passing[each.candidate]]


def _standing(scope: Scope, where: Filter, query: str, found: Sequence[Recalled]) -> list[Record]:
    """Health and name first; then by relevance, and newest first."""
    where = searchable(all_of(_STANDING, where))
    records = scope.store.select(scope.collection, where, limit=_MOST_STANDING, newest_first=True)
    if len(records) == _MOST_STANDING:
        vital = all_of(where, among("category", _FIRST_CATEGORIES))
        records += scope.store.select(scope.collection, vital, limit=_MOST_STANDING, newest_first=True)
    recalled, asked = {each.hit.record.id for each in found}, set(terms(query[:4000]))

    def priority(record: Record) -> tuple[bool, bool, int, datetime, int]:
        shared = len(asked.intersection(terms(record.text[:1000])))
        return record.category in _FIRST_CATEGORIES, record.id in recalled, shared, record.at, record.sequence

    return sorted(records, key=priority, reverse=True)


_Turns = dict[tuple[str | None, int | None], Record]


def _turns_around(scope: Scope, records: Sequence[Record], where: Filter) -> _Turns:
    """By session and position: the turns that the records are or came from, and the one before each."""
    places = [
        all_of(among("session", [record.session]), among("position", [record.position, record.position - 1]))
        for record in records[:200]
        if record.position is not None
    ]
    if not places:
        return {}
    turns = scope.store.select(scope.collection, all_of(among("origin", ["turn"]), any_of(*places), where))
    return {(turn.session, turn.position): turn for turn in turns}


def _is_seen(record: Record, seen: Collection[str]) -> bool:
    """Whether it is a turn that the model is given anyway, or a fact in that turn's own words."""
    return (
        record.text in seen
        if record.origin == "turn"
        else record.origin == "fact" and any(record.text in text for text in seen)
    )


def _question(record: Record, turns: _Turns) -> str | None:
    """What a short turn answers."""
    if record.origin != "turn" or record.position is None or len(record.text) > _SHORT_ANSWER:
        return None
    before = turns.get((record.session, record.position - 1))
    if before is None or (before.role, before.speaker) == (record.role, record.speaker):
        return None
    asked = [sentence for sentence in sentences(before.text[-1000:]) if sentence[-1] in "?？"]
    return asked[-1][-_LONGEST_QUESTION:] if asked else None


def _excerpt(scope: Scope, found: Recalled) -> str:
    """A long text's passage that best matches the query, by meaning and by words."""
    record, evidence = found.hit.record, found.evidence
    if len(passages(record.text[:2000])) == 1:
        return record.text
    texts = texts_of(record)
    entry = scope.store.entries(scope.collection, [record.id]).get(record.id)
    nearness = np.zeros(len(texts))
    if entry and len(entry.vectors) == len(texts):
        nearness = np.einsum("ij,j->i", entry.vectors, evidence.pool.vector) / evidence.chance.spread
    shares = dict(zip(evidence.query.terms, evidence.term_shares.tolist(), strict=True))
    _, best = max(
        (near + 6 * sum(shares[term] for term in shares.keys() & terms(passage)), passage)
        for text, near in zip(texts or [record.text], nearness.tolist() or [0], strict=True)
        for passage in passages(text)
    )
    text = record.text.strip()
    return f"{'' if text.startswith(best) else '… '}{best}{'' if text.endswith(best) else ' …'}"
