"""Who this is: the current facts and notes, by how central they are."""

import math
from collections.abc import Sequence
from datetime import datetime

from textmemory.filters.tree import Filter, all_of, among
from textmemory.read.block import FIRST_CATEGORIES
from textmemory.read.search import searchable
from textmemory.records import Record
from textmemory.records.origins import Can, origins_that
from textmemory.scope import Scope
from textmemory.text.terms import terms

LASTING = among("origin", origins_that(Can.RECONCILE))
CORE_CATEGORIES = ("work", "home", "people")

_STANDING = all_of(among("importance", ["high"]), among("origin", origins_that(Can.STAND)))
_MOST_STANDING = 500
_BY_CATEGORY = {"name": 3, "work": 2, "home": 2, "people": 1.5, "health": 1, "project": 1.2, "plan": 0, "event": 0}
_BY_IMPORTANCE = {"high": 3, "medium": 0, "low": -1}
_FADES_IN = 180  # days, for a plan or an event


def centrality(record: Record, at: datetime) -> float:
    """A name, a job and a family say more of someone than a taste does, and that more than last spring's outing."""
    weight = _BY_CATEGORY.get(record.category or "", 1) + _BY_IMPORTANCE[record.importance]
    weight += math.log(max(len(record.sources), 1)) / 2
    if record.happens_until and record.happens_until >= at:
        return weight + 1
    age = max((at - record.at).days, 0) / _FADES_IN
    return weight - min(age, 2) * (0.5 if record.kind == "episodic" else 0.05)


def profile(scope: Scope, where: Filter, at: datetime) -> list[Record]:
    records = scope.records.select(searchable(all_of(LASTING, where)))
    return sorted(records, key=lambda record: (-centrality(record, at), -record.sequence))


def standing(scope: Scope, where: Filter, asked: Sequence[str]) -> list[Record]:
    """The records of high importance: allergies and the name first, then by the words asked about, and newest first."""
    where = searchable(all_of(_STANDING, where))
    records = scope.records.select(where, limit=_MOST_STANDING, newest_first=True)
    if len(records) == _MOST_STANDING:
        records += scope.records.select(all_of(where, among("category", FIRST_CATEGORIES)), limit=_MOST_STANDING)
    urgencies = scope.options.understanding.urgencies(records)

    def priority(record: Record, urgency: float) -> tuple[object, ...]:
        shared = len(set(asked).intersection(terms(record.text[:1000])))
        return round(urgency + (record.category in FIRST_CATEGORIES)), shared, record.at, record.sequence

    ranked = sorted(zip(records, urgencies, strict=True), key=lambda pair: priority(*pair), reverse=True)
    return [record for record, _ in ranked]
