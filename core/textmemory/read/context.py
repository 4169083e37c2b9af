"""Choosing what a model is told: standing facts, then what is relevant, each in its shortest useful form."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime

import numpy as np

from textmemory.embedding.records import texts_of
from textmemory.filters.parse import parse
from textmemory.filters.tree import Filter, Predicate, all_of, among
from textmemory.lineage import Links, has_expired, is_outdated
from textmemory.options import ContextOptions
from textmemory.read.gate import relevant
from textmemory.read.pack import FIRST_CATEGORIES, Memory, pack
from textmemory.read.recall import Recalled, recall
from textmemory.read.search import searchable
from textmemory.records import Record
from textmemory.records.origins import Can, origins_that
from textmemory.scope import Scope, now
from textmemory.text.passages import passages, sentences
from textmemory.text.quoting import estimate_tokens
from textmemory.text.terms import terms

_STANDING = all_of(among("importance", ["high"]), among("origin", origins_that(Can.STAND)))
_MOST_STANDING = 500
_SURELY_SHOWN = 5
_SHORT_ANSWER = 80  # characters
_LONGEST_QUESTION = 200


def context(scope: Scope, query: str, options: ContextOptions, *, at: datetime, seen: Collection[str]) -> str:
    where = parse(options.filter)
    found: list[Recalled] = []
    if query.strip():
        unseen = Predicate(lambda record: not _is_seen(record, seen))
        found = recall(scope, query, options.k, all_of(where, unseen), min_similarity=options.min_similarity, at=at)
    if found and options.min_similarity is None:
        passing = relevant(found[0].evidence)
        found = [each for each in found if passing[each.candidate]]
    standing = _standing(scope, where, query, found)
    found = [each for each in found if not _adds_nothing(each.hit.record, standing[:_SURELY_SHOWN])]
    return pack(
        [Memory(record, passages(record.text, 2000)[0]) for record in standing],
        list(_memories(scope, found, searchable(where))),
        header=options.header,
        max_tokens=options.max_tokens,
        count=options.count_tokens or estimate_tokens,
    )


def _memories(scope: Scope, found: Sequence[Recalled], where: Filter) -> Iterator[Memory]:
    """What each hit is shown as. An outdated turn, or the reply to one, is shown only for a question about the past."""
    before = _turns_before(scope, [each.hit.record for each in found], where)
    links = Links(scope.records)
    facts = links.facts_of([turn.id for turn in (*(each.hit.record for each in found), *before.values())])
    outdated = {turn: stale for turn, some in facts.items() if (stale := [f for f in some if is_outdated(f, now())])}
    for each in found:
        record, prompt = each.hit.record, before.get(each.hit.record.id)
        stale = outdated.get(prompt.id if prompt and record.role == "assistant" else record.id, [])
        if not stale or (each.evidence.query.is_about_the_past and not any(has_expired(f, now()) for f in stale)):
            yield Memory(record, _excerpt(scope, each), _question(record, prompt), outdated=bool(stale))
            successors = map(links.latest, outdated.get(record.id, []))
            yield from (Memory(fact, fact.text) for fact in successors if fact and where.matches(fact))
        else:  # its other facts still hold
            yield from (Memory(fact, fact.text) for fact in facts.get(record.id, []) if where.matches(fact))


def _adds_nothing(record: Record, standing: Sequence[Record]) -> bool:
    """Whether it is a turn whose words are all in the standing facts that came from it."""
    told = [term for fact in standing if record.id in fact.sources for term in terms(fact.text)]
    return bool(told) and set(told).issuperset(terms(record.text))


def _standing(scope: Scope, where: Filter, query: str, found: Sequence[Recalled]) -> list[Record]:
    """Health and name first; then by relevance, and newest first."""
    where = searchable(all_of(_STANDING, where))
    records = scope.records.select(where, limit=_MOST_STANDING, newest_first=True)
    if len(records) == _MOST_STANDING:
        vital = all_of(where, among("category", FIRST_CATEGORIES))
        records += scope.records.select(vital, limit=_MOST_STANDING, newest_first=True)
    recalled, asked = {each.hit.record.id for each in found}, set(terms(query[:4000]))

    def priority(record: Record) -> tuple[bool, bool, int, datetime, int]:
        shared = len(asked.intersection(terms(record.text[:1000])))
        return record.category in FIRST_CATEGORIES, record.id in recalled, shared, record.at, record.sequence

    return sorted(records, key=priority, reverse=True)


def _at(records: Sequence[Record], offset: int = 0) -> Filter:
    """At least the records that are `offset` turns from one of these."""
    positions = [(record.position or 0) + offset for record in records]
    return all_of(among("session", [record.session for record in records]), among("position", positions))


def _turns_before(scope: Scope, records: Sequence[Record], where: Filter) -> dict[str, Record]:
    """By the id of each turn among the records, the turn before it."""
    turns = [record for record in records if record.origin == "turn" and record.position]
    if not turns:
        return {}
    found = scope.records.select(all_of(among("origin", ["turn"]), _at(turns, -1), where))
    followed = {(before.session, (before.position or 0) + 1): before for before in found}
    return {turn.id: before for turn in turns if (before := followed.get((turn.session, turn.position or 0)))}


def _is_seen(record: Record, seen: Collection[str]) -> bool:
    """Whether it is a turn that the model is given anyway, or a fact in that turn's own words."""
    return (
        record.text in seen
        if record.origin == "turn"
        else record.origin == "fact" and any(record.text in text for text in seen)
    )


def _question(record: Record, before: Record | None) -> str | None:
    """What a short turn answers."""
    if not before or len(record.text) > _SHORT_ANSWER or (before.role, before.speaker) == (record.role, record.speaker):
        return None
    asked = [sentence for sentence in sentences(before.text[-1000:]) if sentence[-1] in "?？"]
    return asked[-1][-_LONGEST_QUESTION:] if asked else None


def _excerpt(scope: Scope, found: Recalled) -> str:
    """A long text's passage that best matches the query, by meaning and by words."""
    record, evidence = found.hit.record, found.evidence
    if len(passages(record.text[:2000])) == 1:
        return record.text
    texts = texts_of(record)
    entry = scope.records.entries([record.id]).get(record.id)
    nearness = np.zeros(len(texts))
    if entry and len(entry.vectors) == len(texts):
        nearness = np.einsum("ij,j->i", entry.vectors, evidence.pool.vector) / evidence.scale.spread
    shares = dict(zip(evidence.query.terms, evidence.term_shares.tolist(), strict=True))
    _, best = max(
        (near + 6 * sum(shares[term] for term in shares.keys() & terms(passage)), passage)
        for text, near in zip(texts or [record.text], nearness.tolist() or [0], strict=True)
        for passage in passages(text)
    )
    text = record.text.strip()
    return f"{'' if text.startswith(best) else '… '}{best}{'' if text.endswith(best) else ' …'}"
