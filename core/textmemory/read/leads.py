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
_POSSIBLY = 0.1  # the chance from which a message's days or sessions are looked up


@dataclass(slots=True)
class Leads:
    hits: list[Recalled] = field(default_factory=list)
    """The ranker's, best first."""
    others: list[Record] = field(default_factory=list)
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
    matches = records.nearest(vector, 3 * depth // 2, all_of(allowed, LASTING))
    if len(matches) == 3 * depth // 2:
        matches += records.nearest(vector, 2 * _FEW, all_of(allowed, LASTING, among("category", CORE_CATEGORIES)))
    matches += records.nearest(vector, 2 * _FEW, all_of(allowed, among("category", [COMMITMENT])))
    leads.others = [match.record for match in matches] + _replies(scope, leads.hits, allowed)
    _look_up_times(scope, request, where, depth, leads)
    return leads


def _replies(scope: Scope, hits: list[Recalled], allowed: Filter) -> list[Record]:
    """The ranker puts the assistant's turns low, though one sentence of them may be just what is wanted."""
    evidence = hits[0].evidence
    replies = np.flatnonzero(evidence.by_assistant)
    found = evidence.pool.records(replies[largest(evidence.match[replies], _FEW)])
    links = Links(scope.records)
    responses = links.responses([turn_of(each.hit.record) for each in hits[:_FEW]])[-2 * _FEW :]
    responses += links.responses([turn.id for turn in responses])[-2 * _FEW :]
    return [record for record in (*found, *responses) if record and allowed.matches(record)]


def _look_up_times(scope: Scope, request: Request, where: Filter, most: int, leads: Leads) -> None:
    query, today = request.query, request.at.date()
    wants_agenda = query.asks("agenda") > _POSSIBLY
    if query.dates or wants_agenda:
        agenda = Agenda(scope, where, request.at.tzinfo)
        nearest = [min(each.readings, key=lambda span: abs(span.first - today)) for each in query.dates]
        coming = [span for each in query.dates for span in sorted(s for s in each.readings if s.last >= today)[:1]]
        days = coming if coming and query.asks("agenda") > query.asks("period", "past") else nearest
        leads.on_its_days = {
            record.id: record for record in agenda.on(days, most=2 * most if wants_agenda else 2 * _FEW)
        }
        if wants_agenda:
            ahead = [*agenda.ahead(request.at, most=most)[:most], *agenda.undated_plans(request.at)[-most:]]
            leads.ahead = {record.id: record for record in ahead}
    if query.sessions or query.asks("period", "resume") > _POSSIBLY:
        chats = request.chats or asked_about(scope, query, where, today, {*request.seen, query.text})
        turns = highlights(scope, chats, ending=not (query.dates or query.sessions))[:most]
        leads.in_its_sessions = {turn.id: turn for turn in turns}
