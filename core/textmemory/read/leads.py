"""Finding the records that a message might need. It takes the same few queries, however long the history is."""

from dataclasses import dataclass, field

import numpy as np

from textmemory.filters.tree import Filter, all_of, among
from textmemory.index.arrays import largest
from textmemory.language.statements import COMMITMENT
from textmemory.links import Links
from textmemory.read.agenda import Agenda
from textmemory.read.profile import CORE_CATEGORIES, LASTING
from textmemory.read.recall import Recalled, Request, ranked, turn_of
from textmemory.read.search import searchable
from textmemory.read.sessions import asked_about, highlights
from textmemory.records import Record
from textmemory.scope import Scope

_FEW = 8  # records, from each of the smaller searches
_LEAST_CHANCE = 0.1  # the chance of an intent from which the agenda or the sessions are looked up


@dataclass(slots=True)
class Leads:
    hits: list[Recalled] = field(default_factory=list)
    """The ranker's, best first."""
    others: list[Record] = field(default_factory=list)
    """The nearest facts, notes and commitments, and some replies."""
    on_its_days: dict[str, Record] = field(default_factory=dict)
    ahead: dict[str, Record] = field(default_factory=dict)
    in_its_sessions: dict[str, Record] = field(default_factory=dict)
    """What mattered most comes first."""

    @property
    def records(self) -> list[Record]:
        by_time = (*self.on_its_days.values(), *self.ahead.values(), *self.in_its_sessions.values())
        return [*(each.hit.record for each in self.hits), *self.others, *by_time]


def find(scope: Scope, request: Request, where: Filter, depth: int, min_similarity: float | None) -> Leads:
    """About `depth` records from each of the main searches."""
    leads = Leads(ranked(scope, request, depth, where, min_similarity=min_similarity, for_a_block=True))
    if not leads.hits or min_similarity is not None:
        return leads
    records, vector, allowed = scope.records, request.vector, searchable(where)
    most_facts = 3 * depth // 2
    matches = records.nearest(vector, most_facts, all_of(allowed, LASTING))
    if len(matches) == most_facts:  # there are more, and the job, home and family may not be among these
        matches += records.nearest(vector, 2 * _FEW, all_of(allowed, LASTING, among("category", CORE_CATEGORIES)))
    matches += records.nearest(vector, 2 * _FEW, all_of(allowed, among("category", [COMMITMENT])))
    leads.others = [match.record for match in matches] + _replies(scope, leads.hits, allowed)
    _look_up_times(scope, request, where, depth, leads)
    return leads


def _replies(scope: Scope, hits: list[Recalled], allowed: Filter) -> list[Record]:
    """The best replies, and those to the best hits. The ranker puts them low, but one sentence may be just right."""
    evidence = hits[0].evidence
    replies = np.flatnonzero(evidence.by_assistant)
    found = evidence.pool.records(replies[largest(evidence.match[replies], _FEW)])
    links = Links(scope.records)
    responses = links.responses([turn_of(each.hit.record) for each in hits[:_FEW]])[-2 * _FEW :]
    responses += links.responses([turn.id for turn in responses])[-2 * _FEW :]
    return [record for record in (*found, *responses) if record and allowed.matches(record)]


def _look_up_times(scope: Scope, request: Request, where: Filter, most: int, leads: Leads) -> None:
    query, today = request.query, request.at.date()
    wants_agenda = query.asks("agenda") > _LEAST_CHANCE
    if query.dates or wants_agenda:
        agenda = Agenda(scope, where, request.at.tzinfo)
        nearest = [min(each.readings, key=lambda span: abs(span.first - today)) for each in query.dates]
        coming = [span for each in query.dates for span in sorted(s for s in each.readings if s.last >= today)[:1]]
        days = coming if coming and query.asks("agenda") > query.asks("period", "past") else nearest
        on_its_days = agenda.on(days, most=2 * most if wants_agenda else 2 * _FEW)
        leads.on_its_days = {record.id: record for record in on_its_days}
        if wants_agenda:
            ahead = [*agenda.ahead(request.at, most=most), *agenda.undated_plans(request.at)[-most:]]
            leads.ahead = {record.id: record for record in ahead}
    if query.sessions or query.asks("period", "resume") > _LEAST_CHANCE:
        chats = request.chats or asked_about(scope, query, where, today, {*request.seen, query.text})
        turns = highlights(scope, chats, ending=not query.names_a_time)[:most]
        leads.in_its_sessions = {turn.id: turn for turn in turns}
