"""Recall: read the query, draw candidates, rank them, and fetch the best."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import islice
from typing import NamedTuple

from textmemory.errors import ModelError
from textmemory.filters.tree import Filter, among
from textmemory.index.pool import Probe
from textmemory.language.query import Query, read_query
from textmemory.links import Links
from textmemory.read.rank import Ranking, rank
from textmemory.read.search import searchable
from textmemory.read.sessions import asked_about, highlights
from textmemory.read.signals import Evidence
from textmemory.records import Hit, Record
from textmemory.records.bookkeeping import bookkeeping
from textmemory.scope import Scope, now
from textmemory.support.vectors import Vectors
from textmemory.text.dates import Span

DEPTH = 160
_RERANKED = 30  # hits that the caller's reranker is given
_ROUNDS = 3  # of searching, for a block
_MOST_VERSIONS = 6  # of a fact, that are followed one by one
_DAYS_BEFORE, _DAYS_AFTER = 1, 7  # that are searched around a date
_ON_SUBJECT = 0.7  # the share of an overview's hits that may be chosen by the query's words
_MOST_DAYS = 24
# From which chance a message wants an overview: if it names no time, if it does, and if it also names a speaker.
_OVERVIEW, _NAMED_OVERVIEW, _OF_A_PERSON = 0.45, 0.35, 0.8
_MOST_TERMS = 7  # a message with more has a subject


class Recalled(NamedTuple):
    """A hit, with the search that found it and its index among that search's candidates."""

    hit: Hit
    evidence: Evidence
    ranking: Ranking
    candidate: int


class Request(NamedTuple):
    """A message, as it is understood."""

    query: Query
    vector: Vectors
    at: datetime
    """On the clock of whoever asks."""
    seen: Collection[str] = ()
    """The texts that the model is given anyway."""
    chats: Sequence[Sequence[Record]] = ()
    """The sessions that it asks about."""

    @property
    def wants_an_overview(self) -> bool:
        """Whether it asks about some sessions or days, and not about a subject."""
        query = self.query
        if query.names_a_time:
            return query.asks("period", "resume") > (_OF_A_PERSON if query.speakers else _NAMED_OVERVIEW)
        return query.asks("period", "resume") > _OVERVIEW and not query.speakers and len(query.terms) <= _MOST_TERMS


def understand(
    scope: Scope, text: str, where: Filter, at: datetime, *, earlier: Sequence[str] = (), seen: Collection[str] = ()
) -> Request:
    scope.embedder.check_embedder()
    embed = cache(scope.embedder.embed_message)
    speakers = scope.store.speakers(scope.collection)
    query = read_query(text, earlier, speakers, at.date(), embed if scope.embedder.is_default else None)
    request = Request(query, embed(query.topic), at, seen)
    if not (request.wants_an_overview or query.sessions):
        return request
    chats = asked_about(scope, query, where, at.date(), {*seen, text})
    if query.sessions:
        query = replace(query, days=tuple(Span(chat[0].at.date(), chat[-1].at.date()) for chat in chats[:_MOST_DAYS]))
    return request._replace(query=query, chats=chats)


def recall(scope: Scope, request: Request, k: int, where: Filter, *, min_similarity: float | None) -> list[Hit]:
    hits: list[Hit] = []
    if request.wants_an_overview and request.chats and min_similarity is None:
        hits = _on_its_subject(scope, request, round(_ON_SUBJECT * k), where)
        hits = _followed_by(hits, _overview(scope, request, k))
    if len(hits) < k:
        found = ranked(scope, request, k, where, min_similarity=min_similarity)
        hits = _followed_by(hits, [each.hit for each in found])
    note_recalled(scope, (hit.record for hit in hits[:k]))
    return hits[:k]


def _followed_by(hits: list[Hit], more: list[Hit]) -> list[Hit]:
    """Join two lists, so that no turn comes twice and no later hit has a higher score."""
    shown = {turn_of(hit.record) for hit in hits}
    ceiling = hits[-1].score if hits else math.inf
    return hits + [_capped(hit, ceiling) for hit in more if turn_of(hit.record) not in shown]


def _capped(hit: Hit, ceiling: float) -> Hit:
    if hit.score <= ceiling:
        return hit
    log_odds = math.log(max(ceiling, 1e-300) / max(1 - ceiling, 1e-9))
    return replace(hit, score=ceiling, explanation={"period": log_odds})


def _on_its_subject(scope: Scope, request: Request, k: int, where: Filter) -> list[Hit]:
    """A question about some sessions may also have a subject. These are their best turns that share its words."""
    if not request.query.names_a_time:
        return []
    ids = {turn.id for chat in request.chats for turn in chat}
    found = ranked(scope, request, 3 * k, where, min_similarity=None)
    sharing_words = [each.hit for each in found if each.evidence.coverage[each.candidate]]
    return [hit for hit in sharing_words if turn_of(hit.record) in ids][:k]


def ranked(
    scope: Scope, request: Request, k: int, where: Filter, *, min_similarity: float | None, for_a_block: bool = False
) -> list[Recalled]:
    """The best k. Where a filter leaves too few, the search goes deeper. A block follows changes by itself."""
    if not k:
        return []
    reranker = scope.options.reranker
    wanted = max(k, _RERANKED) if reranker else k
    where = searchable(where)
    found: list[Recalled] = []
    rounds = search_rounds(scope, request, where, max(DEPTH, 2 * wanted))
    for evidence in islice(rounds, _ROUNDS if for_a_block else None):
        found = list(islice(_hits(evidence, where, min_similarity, wanted), wanted))
        if len(found) == wanted or (min_similarity is not None and evidence.pool.beyond < min_similarity):
            break
    if found and not (for_a_block or request.query.is_about_the_past):
        found = _current_first(scope, found, where, min_similarity)
    return (_reranked(reranker, request.query.text, found) if reranker and found else found)[:k]


def note_recalled(scope: Scope, records: Iterable[Record]) -> None:
    if scope.options.eviction == "least_recalled":
        for record in records:
            scope.recalled.setdefault(scope.collection, {})[record.id] = now()


def search_rounds(scope: Scope, request: Request, where: Filter, depth: int) -> Iterator[Evidence]:
    """The query's candidates, then more of them, until the store has no more."""
    query = request.query
    days = [(first.toordinal() - _DAYS_BEFORE, last.toordinal() + _DAYS_AFTER) for first, last in query.days]
    while True:
        probe = Probe(request.vector, query.terms, query.speakers, days, depth, request.seen)
        pool = scope.store.pool(scope.collection, probe, where)
        if len(pool):
            yield Evidence(query, pool, scope.embedder.scale())
        if pool.beyond == -math.inf:
            return
        depth *= 4


def _overview(scope: Scope, request: Request, k: int) -> list[Hit]:
    """The highlights of the sessions asked about, with scores that fall by their place."""
    turns = highlights(scope, request.chats, ending=not request.query.names_a_time)[:k]
    entries = scope.records.entries([turn.id for turn in turns])
    cosines = {id: min(float((rows @ request.vector).max()), 1.0) for id, (_, rows) in entries.items()}
    odds = [(turn, 2 - math.log(place)) for place, turn in enumerate(turns, 1) if turn.id in cosines]
    return [Hit(turn, cosines[turn.id], 1 / (1 + math.exp(-value)), {"period": value}) for turn, value in odds]


def _hits(evidence: Evidence, where: Filter, min_similarity: float | None, page: int) -> Iterator[Recalled]:
    """The candidates that pass the whole filter, best first. A turn and its facts take one place between them."""
    pool, ranking = evidence.pool, rank(evidence)
    order = ranking.order
    if min_similarity is not None:
        order = order[pool.shown_similarity[order] >= min_similarity - 1e-6]
    taken: set[str] = set()
    for start in range(0, len(order), page):
        candidates = order[start : start + page]
        for candidate, record in zip(candidates.tolist(), pool.records(candidates), strict=True):
            if record is None or turn_of(record) in taken or not where.matches(record):
                continue
            if evidence.is_turn[candidate]:  # else it is a fact whose turn is filtered out, like its other facts'
                taken.add(turn_of(record))
            similarity = max(-1.0, min(float(pool.shown_similarity[candidate]), 1.0))
            hit = Hit(record, similarity, float(ranking.scores[candidate]), ranking.explain(candidate))
            yield Recalled(hit, evidence, ranking, candidate)


def _current_first(scope: Scope, found: list[Recalled], where: Filter, min_similarity: float | None) -> list[Recalled]:
    """Put what is true now ahead of each turn that it has outdated, with that turn's score."""
    facts = Links(scope.records).facts_of([each.hit.record.id for each in found if each.hit.record.origin == "turn"])
    stale = {turn: [f for f in some if f.replaced_by or bookkeeping(f).corrected] for turn, some in facts.items()}
    if not any(stale.values()):
        return found
    vector = found[0].evidence.pool.vector
    latest = _latest(scope, [fact for some in stale.values() for fact in some], vector)
    entries = scope.records.entries({*latest, *(fact.id for fact in latest.values())})
    cosines = {id: float((rows @ vector).max(initial=-1)) for id, (_, rows) in entries.items()}

    by_turn = {turn_of(each.hit.record): each.hit for each in found}
    ordered: dict[str, Recalled] = {}
    for each in found:
        replaced = {fact.id: latest[fact.id] for fact in stale.get(each.hit.record.id, ()) if fact.id in latest}
        hit = _successor(each, replaced, cosines)
        if hit and where.matches(hit.record) and (min_similarity is None or hit.similarity >= min_similarity):
            direct = by_turn.get(turn_of(hit.record))  # the search may have found that turn too, by a better fact
            if direct and not stale.get(direct.record.id):
                hit = replace(hit, record=direct.record, similarity=direct.similarity)
            ordered.setdefault(turn_of(hit.record), each._replace(hit=hit))
        ordered.setdefault(turn_of(each.hit.record), each)
    return list(ordered.values())


def _latest(scope: Scope, facts: Sequence[Record], vector: Vectors) -> dict[str, Record]:
    """By id, the current version of each. Past a few versions, the speaker's fact nearest to the query stands in."""
    reached = {fact.id: fact for fact in facts}
    for _ in range(_MOST_VERSIONS):
        later = scope.records.get({fact.replaced_by for fact in reached.values() if fact.replaced_by})
        reached = {id: later.get(fact.replaced_by or "", fact) for id, fact in reached.items()}
    if unfinished := {id: fact for id, fact in reached.items() if fact.replaced_by}:
        nearest = scope.records.nearest(vector, _MOST_VERSIONS, searchable(among("origin", ["fact"])))
        for id, fact in unfinished.items():
            reached[id] = next((new for new, _ in nearest if new.speaker == fact.speaker and new.at >= fact.at), fact)
    return {id: fact for id, fact in reached.items() if not fact.replaced_by}


def _successor(turn: Recalled, latest: Mapping[str, Record], cosines: Mapping[str, float]) -> Hit | None:
    """The latest version of the replaced fact that the turn was recalled for, unless it was for something else."""
    nearest = {id: max(cosines.get(id, -1), cosines.get(fact.id, -1)) for id, fact in latest.items()}
    if not nearest or max(nearest.values()) < turn.hit.similarity - 2 * turn.evidence.scale.spread:
        return None
    best = latest[max(nearest, key=nearest.__getitem__)]
    return replace(turn.hit, record=best, similarity=min(cosines.get(best.id, 0.0), 1.0))


def turn_of(record: Record) -> str:
    """The id under which a turn and its facts count as one hit."""
    return record.sources[0] if record.origin == "fact" and record.sources else record.id


def _reranked(
    reranker: Callable[[str, list[str]], Sequence[float]], text: str, found: list[Recalled]
) -> list[Recalled]:
    try:
        scores = [float(score) for score in reranker(text, [each.hit.record.text for each in found])]
    except Exception as error:
        raise ModelError(f"The reranker failed: {error!r}") from error
    if len(scores) != len(found) or not all(map(math.isfinite, scores)):
        raise ModelError(f"The reranker must give one finite number for each of the {len(found)} texts.")
    return [
        each._replace(hit=replace(each.hit, score=(1 + math.tanh(score / 2)) / 2, explanation={"reranker": score}))
        for score, each in sorted(zip(scores, found, strict=True), key=lambda pair: -pair[0])
    ]
