"""Who this is: the current facts and notes, by how central they are."""

import math
from collections.abc import Collection, Sequence
from datetime import datetime

from textmemory.filters.tree import Filter, all_of, among
from textmemory.language.tagger import label_chances
from textmemory.read.search import searchable
from textmemory.records import Record
from textmemory.records.bookkeeping import bookkeeping, text_of, updates_of
from textmemory.records.origins import Can, origins_that
from textmemory.scope import Scope
from textmemory.text.terms import terms

LASTING = among("origin", origins_that(Can.RECONCILE))
FIRST_CATEGORIES = ("health", "name")
CORE_CATEGORIES = ("work", "home", "place", "people")

_STANDING = all_of(among("importance", ["high"]), among("origin", origins_that(Can.STAND)))
_STANDING_CATEGORIES = (*FIRST_CATEGORIES, "instruction")
_MOST_STANDING = 500
_BY_CATEGORY = {"name": 3, "work": 2, "home": 2, "place": 2, "people": 1.5, "project": 1.2, "plan": 0, "event": 0}
_BY_IMPORTANCE = {"high": 3, "medium": 0, "low": -1}
_FADES_IN = 180  # days, for a plan or an event


def centrality(record: Record, at: datetime) -> float:
    """How much a record says of who someone is: a name or a job more than a taste, and that more than an old outing."""
    weight = _BY_CATEGORY.get(record.category or "", 1) + _BY_IMPORTANCE[record.importance]
    weight += math.log(max(len(record.sources), 1)) / 2
    if record.happens_until and record.happens_until >= at:
        return weight + 1
    age = max((at - record.at).days, 0) / _FADES_IN
    return weight - min(age, 2) * (0.5 if record.kind == "episodic" else 0.05)


def profile(scope: Scope, where: Filter, at: datetime) -> list[Record]:
    records = scope.records.select(searchable(all_of(LASTING, where)))
    weights = {record.id: centrality(record, at) for record in records}
    for record in sorted(records, key=lambda record: (record.at, record.sequence)):
        for id in weights.keys() & updates_of(record):  # the later of two linked facts comes first
            weights[id] = max(weights[id], weights[record.id] + 1e-6)
    return sorted(records, key=lambda record: (-weights[record.id], -record.sequence))


def may_stand(record: Record, categories: Collection[str] | None) -> bool:
    """Whether its category lets it stand. If none are given, only an LLM's facts are held to the default ones."""
    if record.origin != "fact" or record.category in (_STANDING_CATEGORIES if categories is None else categories):
        return True
    return bookkeeping(record).pinned or (categories is None and not bookkeeping(record).by_llm)


def standing(scope: Scope, where: Filter, asked: Sequence[str]) -> list[Record]:
    """The records of high importance: allergies and the name first, then by the words asked about, and newest first."""
    where = searchable(all_of(_STANDING, where))
    records = scope.records.select(where, limit=_MOST_STANDING, newest_first=True)
    if len(records) == _MOST_STANDING:
        records += scope.records.select(all_of(where, among("category", FIRST_CATEGORIES)), limit=_MOST_STANDING)

    def priority(record: Record) -> tuple[object, ...]:
        chances = label_chances(text_of(record)[:400])
        shared = len(set(asked).intersection(terms(record.text[:1000])))
        urgency = chances["limit"] + chances["name"] + chances["diet"] / 2 + (record.category in FIRST_CATEGORIES)
        return round(urgency), shared, record.at, record.sequence

    return sorted((each for each in records if may_stand(each, scope.options.standing)), key=priority, reverse=True)
