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
from textmemory.read.briefing import Briefing, LeftOutReason, Reason
from textmemory.read.candidates import Candidate, candidates, whole
from textmemory.read.features import Features, features_of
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
_LATELY = 20  # messages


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
    """`recent` has the role and text of the last turns and `seen` all that the model is given anyway."""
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
        given, missed = ({each.record.id: each.reason for each in some} for some in (briefing.lines, briefing.left_out))
        logger.debug("Given: %s. Left out: %s.", given, missed)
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
    """The likeliest for their length first. The reason is None if it is too unlikely, or is an unasked-for paste."""
    leads, around, found, features = weighed
    echoes = {each.record.id for each, echo in zip(found, features["echo"], strict=True) if echo}  # asked before
    odds = need.log_odds(need.matrix(features, len(found)), need.model().layers)
    odds += _ASKED_FOR * features["in its sessions"] * request.wants_an_overview
    odds = _as_reranked(odds, found, leads) if scope.options.reranker else odds
    chances = 0.5 + np.tanh(odds.astype(float) / 2) / 2
    is_likely = _worth_giving(found, chances, features) | (options.min_similarity is not None)
    is_by_order = options.k is not None or scope.options.reranker
    costs = 1 if is_by_order else np.array([len(each.text.encode()) for each in found]) + LINE_BYTES
    latest_first = np.array([-each.record.sequence for each in found])
    for index in np.lexsort((latest_first, -np.round(np.log(chances / costs + 1e-12), 3), ~is_likely)).tolist():
        candidate, reason = found[index], _reason(found[index], request, features, index)
        before = around.before.get(candidate.record.id)
        is_an_empty_reply = (
            before and before.id in echoes and len(terms(candidate.text)) < 3 and not features["digit"][index]
        )
        if options.min_similarity is None and (candidate.record.id in echoes or is_an_empty_reply):
            continue
        if not features["coverage"][index] and _would_stand(candidate, scope):
            continue
        is_pasted = (
            candidate.is_borrowed and not candidate.record.speaker
        )  # people seldom paste in talk with each other
        is_unasked = is_pasted and reason == "match" and not features["turn coverage"][index]
        yield candidate, reason if is_likely[index] and not is_unasked else None


def _worth_giving(found: Sequence[Candidate], chances: Scores, features: Features) -> Mask:
    """By the score's threshold. But a short message is given whole, and a reply without its pleasantries."""
    is_likely = need.worth_giving(chances, need.model().risk)
    turns = np.unique([turn_of(each.record) for each in found], return_inverse=True)[1]
    is_short = [each.turn and each.turn.role == "user" and len(each.turn.text) <= SHORT_ANSWER for each in found]
    is_likely |= np.array(is_short, bool) & np.isin(turns, turns[is_likely & (features["stands"] < 0.5)])
    np.maximum.at(best := np.zeros(len(found)), turns, chances)
    return np.asarray(is_likely & ~(need.is_chatty(features) & (chances < _OF_THE_BEST * best[turns])))


def _would_stand(candidate: Candidate, scope: Scope) -> bool:
    """What was denied a place among the standing lines must not get one as filling."""
    record, allowed = candidate.record, scope.options.standing
    if allowed is not None and "instruction" not in allowed and any(tag.label == "rule" for tag in candidate.tags):
        return True
    return record.importance == "high" and (record.category == "instruction" or may_stand(record, allowed))


def _as_reranked(odds: Scores, found: Sequence[Candidate], leads: Leads) -> Scores:
    """The caller's reranker decides which of the hits gets the best score, which the next, and so on."""
    ids = np.array([turn_of(each.record) for each in found])
    groups = [
        mask for id in dict.fromkeys(turn_of(each.hit.record) for each in leads.hits) if (mask := ids == id).any()
    ]
    for mask, best in zip(groups, sorted((odds[mask].max() for mask in groups), reverse=True), strict=True):
        odds[mask] += best - odds[mask].max()
    return odds


def _reason(candidate: Candidate, request: Request, features: Features, index: int) -> Reason:
    if features["on its days"][index] or (features["on the agenda"][index] and request.query.asks("agenda") > 0.3):
        return "agenda"
    if features["in its sessions"][index] and request.wants_an_overview:
        return "session"
    matches = features["coverage"][index] > 0 or features["meaning"][index] > 2 or not features["relevance"][index]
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
        """They take up to their share, but the first allergy or name takes all that it needs."""
        keep_free = self._block.room - share
        for record in records:
            if self._is_seen(candidate := whole(self._around, record)):
                self._block.leave_out(record, "seen")
                continue
            group = [Choice(candidate, "standing"), *self._choices(self._around.updates(record) or [])]
            is_vital = record.category in FIRST_CATEGORIES
            free = 0 if is_vital and not self._block.has_lines else keep_free
            if not self._block.add(group, keep_free=free) and is_vital:
                self._block.add(group[:1], keep_free=free)

    def add_needed(self, found: Iterator[tuple[Candidate, Reason | None]]) -> None:
        misses, unlikely, taken = 0, 0, Counter[str]()
        for candidate, reason in found:
            if self._block.says(candidate) or taken[candidate.record.id] == _MOST_SENTENCES:
                continue
            taken[candidate.record.id] += 1
            if reason is None:
                self._block.leave_out(candidate.record, "pasted" if candidate.is_borrowed else "irrelevant")
                unlikely += not candidate.is_borrowed
            elif isinstance(updates := self._updates(candidate), str):
                self._block.leave_out(candidate.record, updates)
            else:
                misses = 0 if self._block.add([Choice(candidate, reason), *self._choices(updates)]) else misses + 1
            if misses == _MOST_MISSES or unlikely == _NEAREST_MISSES:
                return

    def _updates(self, candidate: Candidate) -> list[Record] | LeftOutReason:
        """What has to be shown with a candidate, or why it cannot be shown."""
        if self._is_seen(candidate):
            return "seen"
        updates: list[Record] = []
        for fact in candidate.outdated or [candidate.record]:
            later = self._around.updates(fact)
            if later is None or not all(map(self._where.matches, later)):
                return "outdated"
            if candidate.outdated and (has_expired(fact, now()) or not self._still_helps(candidate, later)):
                return "outdated"
            updates += later
        return updates

    def _still_helps(self, old: Candidate, later: Sequence[Record]) -> bool:
        """For a question about the past, or beside a correction that leaves something out: "it's 920 not 902"."""
        if not self._query or self._query.is_about_the_past:
            return True
        if old.record.origin != "fact" or not later or not all(map(is_quote, later)) or bookkeeping(later[0]).corrected:
            return False
        new = stems(" ".join(fact.text for fact in later))
        asked = content_stems(self._query.topic) & (stems(old.text) - new)
        return bool(asked) or any(word.isdigit() for word in stems(old.text) & new)

    def _choices(self, updates: Sequence[Record]) -> list[Choice]:
        shown = (whole(self._around, fact) for fact in updates if self._where.matches(fact))
        return [Choice(each, "update") for each in shown if not self._is_seen(each)]

    def _is_seen(self, candidate: Candidate) -> bool:
        turn, record = candidate.turn, candidate.record
        return bool(turn and turn.text in self._seen) or (
            is_quote(record) and any(record.text in each for each in self._lately)
        )
