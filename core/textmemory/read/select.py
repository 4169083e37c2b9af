"""Choosing what a model is told: what stands, and then whatever it most likely needs, while that is likely enough."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from textmemory.filters.parse import parse
from textmemory.filters.tree import Filter, Predicate, all_of
from textmemory.index.arrays import Mask, Scores
from textmemory.language.query import Query
from textmemory.links import has_expired
from textmemory.options import ContextOptions
from textmemory.read import need
from textmemory.read.block import Block, Choice
from textmemory.read.briefing import Briefing, Reason
from textmemory.read.candidates import Candidate, as_candidate, candidates
from textmemory.read.features import Features, best_in_group, features_of
from textmemory.read.leads import Leads, find
from textmemory.read.notice import Notice, notice
from textmemory.read.profile import FIRST_CATEGORIES, may_stand, standing
from textmemory.read.recall import Request, note_recalled, turn_of, understand
from textmemory.read.surroundings import SHORT_ANSWER, Surroundings
from textmemory.records import Record
from textmemory.records.bookkeeping import bookkeeping, is_quote
from textmemory.scope import Scope, now
from textmemory.text.terms import content_stems, stems, terms

logger = logging.getLogger("textmemory")

LINE_BYTES = 30
"""What a line costs besides its words, as so many bytes of them."""

_TOKENS_PER_LEAD, _FEWEST_LEADS, _MOST_LEADS = 25, 30, 400
_MOST_MISSES = 6  # lines in a row that do not fit
_NEAREST_MISSES = 5  # that are reported, of those that are too unlikely
_OF_THE_BEST = 0.03  # of the chance of the likeliest sentence in the same reply
_ASKED_FOR = 2  # log-odds, for the sessions that a message asks about: "leave off" must not find "leaves"
_MOST_SENTENCES = 12  # of one message or long note
_LATELY = 20  # messages, in which a quoted fact counts as seen


class Weighed(NamedTuple):
    leads: Leads
    around: Surroundings
    found: list[Candidate]
    features: Features


def brief(
    scope: Scope,
    text: str,
    options: ContextOptions,
    at: datetime,
    *,
    recent: Sequence[tuple[str, str]],
    seen: Sequence[str],
    will_observe: bool = True,
) -> Briefing:
    """The block for a message. `recent` has the last turns' roles and texts, and `seen` all that the model has."""
    to_tell = notice(scope, text, at, recent) if will_observe else Notice()
    where, block = parse(options.filter), Block(options, at, to_tell.text)
    if to_tell.forgotten is not None:  # it is given only what stands, as all that matches it is to be forgotten
        ids = {record.id for record in to_tell.forgotten if record.origin != "note"}  # a tool may be about to erase one
        where, text = all_of(where, Predicate(lambda record: record.id not in ids)), ""
    request = understand(scope, text, where, at, earlier=subject(recent), seen=set(seen)) if text.strip() else None
    stands = standing(scope, where, request.query.terms if request else ())[: _depth(options)]
    weighed = weigh(scope, request, options, where, stands)
    selection = _Selection(block, weighed.around, where, request and request.query, seen)
    selection.add_standing(stands, options.max_tokens / 2)
    if request and weighed.found:
        selection.add_needed(_by_need(scope, request, options, weighed))
    briefing = block.briefing()
    note_recalled(scope, (line.record for line in briefing.lines))
    if logger.isEnabledFor(logging.DEBUG):
        given = {line.record.id: line.reason for line in briefing.lines}
        logger.debug("Given: %s. Left out: %s.", given, {each.record.id: each.reason for each in briefing.left_out})
    return briefing


def subject(recent: Sequence[tuple[str, str]]) -> list[str]:
    """What a follow-up follows: the last exchange and, if the user said little in it, their message before."""
    said = [text for role, text in recent if role == "user"]
    said = said[-2:] if said and len(terms(said[-1][:400])) < 2 else said[-1:]
    return [*said, *(text for role, text in recent[-1:] if role != "user")]


def weigh(
    scope: Scope, request: Request | None, options: ContextOptions, where: Filter, stands: Sequence[Record] = ()
) -> Weighed:
    leads = find(scope, request, where, _depth(options), options.min_similarity) if request else Leads()
    around = Surroundings(scope.records, [*leads.records, *stands])
    found = list(candidates(around, where, request)) if request and leads.hits else []
    if options.min_similarity is not None:
        near = {turn_of(each.hit.record) for each in leads.hits}
        found = [each for each in found if turn_of(each.record) in near]
    return Weighed(leads, around, found, features_of(found, request, leads, around) if request and found else {})


def _depth(options: ContextOptions) -> int:
    return min(max(options.max_tokens // _TOKENS_PER_LEAD, _FEWEST_LEADS), _MOST_LEADS)


def _by_need(
    scope: Scope, request: Request, options: ContextOptions, weighed: Weighed
) -> Iterator[tuple[Candidate, Reason | None]]:
    """The candidates, likeliest for their length first, each with the reason to give it, or None to leave it out."""
    _, around, found, features = weighed
    chances = _chances_of_need(scope, request, weighed)
    has_cutoff = options.min_similarity is not None  # the caller's cut-off then takes the place of ours
    is_likely = _worth_giving(found, chances, features) | has_cutoff
    ignores_length = options.k is not None or scope.options.reranker
    costs = 1 if ignores_length else np.array([len(each.text.encode()) for each in found]) + LINE_BYTES
    worth = np.round(np.log(chances / costs + 1e-12), 3)
    sequences = np.array([each.record.sequence for each in found])
    # The same question asked before answers nothing, and nor does a reply to it that says next to nothing.
    echoes = {each.record.id for each, echo in zip(found, features["echo"], strict=True) if echo}
    replies_to_echoes = {id for id, before in around.before.items() if before.id in echoes}

    for index in np.lexsort((-sequences, -worth, ~is_likely)).tolist():  # the last key counts most
        candidate, id = found[index], found[index].record.id
        is_empty_reply = id in replies_to_echoes and len(terms(candidate.text)) < 3 and not features["digit"][index]
        if not has_cutoff and (id in echoes or is_empty_reply):
            continue
        if not features["coverage"][index] and _would_stand(candidate, scope):
            continue
        reason = _reason(candidate, request, features, index)
        is_pasted = candidate.is_borrowed and not candidate.record.speaker  # people seldom paste to each other
        is_unasked = is_pasted and reason == "match" and not features["turn coverage"][index]
        yield candidate, reason if is_likely[index] and not is_unasked else None


def _chances_of_need(scope: Scope, request: Request, weighed: Weighed) -> Scores:
    odds = need.log_odds(weighed.features, len(weighed.found))
    if request.wants_an_overview:
        odds += _ASKED_FOR * weighed.features["in its sessions"]
    if scope.options.reranker:
        odds = _as_reranked(odds, weighed.found, weighed.leads)
    return np.asarray(0.5 + np.tanh(odds.astype(float) / 2) / 2)


def _worth_giving(found: Sequence[Candidate], chances: Scores, features: Features) -> Mask:
    """Which pass the score's threshold. But a short message is given whole, and a reply without its pleasantries."""
    is_likely = need.worth_giving(chances, need.accepted_risk())
    _, turns = np.unique([turn_of(each.record) for each in found], return_inverse=True)
    is_short = [each.turn and each.turn.role == "user" and len(each.turn.text) <= SHORT_ANSWER for each in found]
    needed_turns = turns[is_likely & (features["stands"] < 0.5)]
    is_likely |= np.array(is_short, bool) & np.isin(turns, needed_turns)
    is_pleasantry = need.is_chatty(features) & (chances < _OF_THE_BEST * best_in_group(chances, turns))
    is_small_talk = (features["chatter"] > 0.9) & (features["lasting"] == 0) & (chances < need.accepted_risk())
    return np.asarray(is_likely & ~is_pleasantry & ~is_small_talk)


def _would_stand(candidate: Candidate, scope: Scope) -> bool:
    """What was denied a place among the standing lines must not get one as filling."""
    record, allowed = candidate.record, scope.options.standing
    if allowed is not None and "instruction" not in allowed and any(tag.label == "rule" for tag in candidate.tags):
        return True
    return record.importance == "high" and (record.category == "instruction" or may_stand(record, allowed))


def _as_reranked(odds: Scores, found: Sequence[Candidate], leads: Leads) -> Scores:
    """The caller's reranker decides which of the hits gets the best score, which the next, and so on."""
    ids = np.array([turn_of(each.record) for each in found])
    reranked = dict.fromkeys(turn_of(each.hit.record) for each in leads.hits)
    groups = [ids == id for id in reranked if id in ids]
    best_scores = sorted((odds[mask].max() for mask in groups), reverse=True)
    for mask, best in zip(groups, best_scores, strict=True):
        odds[mask] += best - odds[mask].max()
    return odds


def _reason(candidate: Candidate, request: Request, features: Features, index: int) -> Reason:
    if features["on its days"][index] or (features["on the agenda"][index] and request.query.asks("agenda") > 0.3):
        return "agenda"
    if features["in its sessions"][index] and request.wants_an_overview:
        return "session"
    is_the_best = features["relevance"][index] == 0
    matches = is_the_best or features["coverage"][index] > 0 or features["meaning"][index] > 2
    is_kept = candidate.record.origin in ("fact", "note")
    return "profile" if is_kept and (not matches or request.query.asks("profile") > 0.5) else "match"


class _Selection:
    """Puts candidates into a block, each with the later statements that it must not be read without."""

    def __init__(
        self, block: Block, around: Surroundings, where: Filter, query: Query | None, seen: Sequence[str]
    ) -> None:
        self._block, self._around, self._where, self._query = block, around, where, query
        self._seen: Collection[str] = set(seen)
        self._lately = seen[-_LATELY:]

    def add_standing(self, records: Sequence[Record], share: float) -> None:
        """Add standing records, up to `share` tokens. If the first is an allergy or a name, it takes all it needs."""
        keep_free = self._block.room - share
        for record in records:
            candidate = as_candidate(self._around, record)
            if self._is_seen(candidate):
                self._block.leave_out(record, "seen")
                continue
            group = [Choice(candidate, "standing"), *self._choices(self._around.updates(record) or [])]
            is_vital = record.category in FIRST_CATEGORIES
            free = 0 if is_vital and not self._block.has_lines else keep_free
            if not self._block.add(group, keep_free=free) and is_vital:
                self._block.add(group[:1], keep_free=free)

    def add_needed(self, found: Iterator[tuple[Candidate, Reason | None]]) -> None:
        """Add candidates in order, until several in a row do not fit or several have been too unlikely."""
        misses, unlikely, taken = 0, 0, Counter[str]()
        for candidate, reason in found:
            if self._block.says(candidate) or taken[candidate.record.id] == _MOST_SENTENCES:
                continue
            taken[candidate.record.id] += 1
            if reason is None and candidate.is_borrowed:
                self._block.leave_out(candidate.record, "pasted")
            elif reason is None:
                self._block.leave_out(candidate.record, "irrelevant")
                unlikely += 1
            elif self._is_seen(candidate):
                self._block.leave_out(candidate.record, "seen")
            elif (updates := self._updates(candidate)) is None:
                self._block.leave_out(candidate.record, "outdated")
            else:
                fits = self._block.add([Choice(candidate, reason), *self._choices(updates)])
                misses = 0 if fits else misses + 1
            if misses == _MOST_MISSES or unlikely == _NEAREST_MISSES:
                return

    def _updates(self, candidate: Candidate) -> list[Record] | None:
        """The later facts that have to be shown with a candidate. None if it would mislead, or is of no more use."""
        updates: list[Record] = []
        for fact in candidate.outdated or [candidate.record]:
            later = self._around.updates(fact)
            if later is None or not all(map(self._where.matches, later)):
                return None
            if candidate.outdated and (has_expired(fact, now()) or not self._still_helps(candidate, later)):
                return None
            updates += later
        return updates

    def _still_helps(self, old: Candidate, later: Sequence[Record]) -> bool:
        """Whether an outdated line is of use: for the past, or if its update leaves a part out ("it's 920 not 902")."""
        if not self._query or self._query.is_about_the_past:
            return True
        if old.record.origin != "fact" or not later or not all(map(is_quote, later)) or bookkeeping(later[0]).corrected:
            return False
        new = stems(" ".join(fact.text for fact in later))
        asked = content_stems(self._query.topic) & (stems(old.text) - new)
        return bool(asked) or any(word.isdigit() for word in stems(old.text) & new)

    def _choices(self, updates: Sequence[Record]) -> list[Choice]:
        shown = (as_candidate(self._around, fact) for fact in updates if self._where.matches(fact))
        return [Choice(each, "update") for each in shown if not self._is_seen(each)]

    def _is_seen(self, candidate: Candidate) -> bool:
        if candidate.turn and candidate.turn.text in self._seen:
            return True
        return is_quote(candidate.record) and any(candidate.record.text in text for text in self._lately)
