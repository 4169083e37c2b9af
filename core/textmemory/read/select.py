"""Choosing what a model is told, in order of need: what stands, what was asked for, and then who is asking."""

import logging
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice

from textmemory.filters.parse import parse
from textmemory.filters.tree import all_of, among, turns_at
from textmemory.options import ContextOptions
from textmemory.read.agenda import Agenda
from textmemory.read.block import FIRST_CATEGORIES, Block
from textmemory.read.briefing import Briefing, Reason
from textmemory.read.excerpts import excerpt
from textmemory.read.gate import relevant
from textmemory.read.lines import SHORT_ANSWER, Excerpt, Presenter
from textmemory.read.profile import CORE_CATEGORIES, LASTING, centrality, standing
from textmemory.read.recall import Recalled, Request, note_recalled, on_its_subject, ranked, understand
from textmemory.read.search import searchable
from textmemory.read.sessions import highlights
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.text.passages import PASSAGE_BYTES, last_question, passages
from textmemory.text.terms import terms

logger = logging.getLogger("textmemory")

_NOT_STANDING = among("importance", ["low", "medium"])
_BATCH = 12
_TOKENS_PER_LINE = 30
_MOST_CANDIDATES, _MOST_DATED = 400, 80
_MOST_MISSES = 4  # lines in a row that do not fit
_IN_FULL = 5  # matches; later ones get a shorter excerpt
_SHORT_EXCERPT = 200  # bytes
_ROOMY = 500  # tokens; in a smaller budget every excerpt is short
_FOR_THE_PROFILE = 200  # tokens that a long list of standing facts must leave
_FIRST_SHARE, _VITAL_SHARE = 0.25, 0.35  # of the budget, for standing facts before anything else is added
_LIKELY = 10  # matches, among which the answer to a question usually is
_LATELY = 20  # messages
_LASTING_BONUS = 2  # in log-odds, for a turn that states a fact
_NEAR_THE_BEST = 4.5  # in log-odds
_KEPT_FOR_THE_PROFILE = 0.6  # of the room, when a message asks about nothing in particular
_KEPT_FROM_A_MENTIONED_DAY = 0.8  # of the room, when a message names a day and does not ask what is on
_CENTRALITY = 0.35  # against relevance, which is in standard deviations


def brief(
    scope: Scope,
    text: str,
    options: ContextOptions,
    at: datetime,
    *,
    recent: Sequence[tuple[str, str]],
    seen: Sequence[str],
) -> Briefing:
    """`recent` has the role and text of the last turns and `seen` all that the model is given anyway."""
    selection = _Selection(scope, options, at, set(seen), seen[-_LATELY:])
    request = (
        understand(scope, text, selection.where, at, earlier=_subject(recent), seen=selection.seen)
        if text.strip()
        else None
    )
    selection.choose(request)
    briefing = selection.block.briefing()
    note_recalled(scope, (line.record for line in briefing.lines))
    if logger.isEnabledFor(logging.DEBUG):
        given, missed = ({each.record.id: each.reason for each in some} for some in (briefing.lines, briefing.left_out))
        logger.debug("Given: %s. Left out: %s.", given, missed)
    return briefing


def _subject(recent: Sequence[tuple[str, str]]) -> list[str]:
    """What a follow-up follows: the last exchange and, if the user said little in it, their message before."""
    said = [text for role, text in recent if role == "user"]
    said = said[-2:] if said and len(terms(said[-1][:400])) < 2 else said[-1:]
    return [*said, *(text for role, text in recent[-1:] if role != "user")]


class _Selection:
    def __init__(
        self, scope: Scope, options: ContextOptions, at: datetime, seen: Collection[str], lately: Sequence[str]
    ) -> None:
        self._scope, self._options, self._at = scope, options, at
        self.where, self.seen, self.block = parse(options.filter), seen, Block(options, at.date())
        self._presenter = Presenter(scope, searchable(self.where), at, seen, lately)
        self._asked: Sequence[str] = ()
        self._standing: list[Record] = []  # those that have no line yet
        self._spent_on_standing = 0.0
        self._depth = min(options.max_tokens // _TOKENS_PER_LINE + 8, _MOST_CANDIDATES)

    def choose(self, request: Request | None) -> None:
        """Standing facts take up to half the budget. Of many, some wait until the best matches are in."""
        self._asked, budget = request.query.terms if request else (), self._options.max_tokens
        self._standing = standing(self._scope, self.where, self._asked)
        self._add_standing(budget * _FIRST_SHARE)
        if request and (request.query.asks("chatter") <= 0.6 or self._options.min_similarity is not None):
            self._add_for(request)
        self._add_standing(budget // 2)

    def _add_standing(self, share: float, *, keep_free: float = 0) -> None:
        """Allergies and the name have a share of their own, and the first of them takes all that it needs."""
        waiting, misses = [], 0
        for record in self._standing:
            lines = self._presenter.lines(record, "standing") if misses < _MOST_MISSES else []
            is_vital, before = record.category in FIRST_CATEGORIES, self.block.room
            most = (
                share
                if not is_vital
                else max(share, self._options.max_tokens * _VITAL_SHARE)
                if self.block.has_lines
                else before
            )
            free = max(before - (most - self._spent_on_standing), keep_free)
            if lines and any(self.block.add(some, keep_free=free) for some in (lines, lines[:1])[: 1 + is_vital]):
                self._spent_on_standing += before - self.block.room
                misses = 0
            else:
                self.block.leave_out(record, "budget")
                waiting.append(record)
                misses += 1
        self._standing = waiting

    def _add_for(self, request: Request) -> None:
        query, least = request.query, self._options.min_similarity
        is_general = query.asks("general") > (0.6 if query.is_english else 0.7)
        if not is_general and least is None:
            self._add_by_time(request)
        found = []
        if least is not None or not ((request.wants_an_overview and request.chats) or query.asks("profile") > 0.7):
            found = ranked(self._scope, request, self._depth, self.where, min_similarity=least, rounds=3)
        best, rest = self._divide(found, is_general)
        specific = query.asks("recall", "past", "period")
        keep_free = self.block.room * (1 - specific) * _KEPT_FOR_THE_PROFILE * (not is_general)
        self._add_matches(request, best[:_LIKELY], keep_free=keep_free)
        self._add_standing(self._options.max_tokens // 2, keep_free=_FOR_THE_PROFILE)
        self._add_matches(request, best[_LIKELY:], keep_free=max(keep_free, self.block.room / 2 * (not is_general)))
        if not is_general:
            self._add(self._profile(request, found), "profile")
            self._add_matches(request, [*best, *rest] if specific > 0.5 else best)

    def _add_by_time(self, request: Request) -> None:
        query, today = request.query, self._at.date()
        wants_agenda = query.asks("agenda") > 0.3
        if query.dates or wants_agenda:
            agenda = Agenda(self._scope, self.where)
            days = [min(each.readings, key=lambda span: abs(span.first - today)) for each in query.dates]
            coming = [span for each in query.dates for span in sorted(s for s in each.readings if s.last >= today)[:1]]
            share = (
                query.asks("recall", "past")
                if wants_agenda
                else _KEPT_FROM_A_MENTIONED_DAY * (1 - query.asks("period"))
            )
            self._add(
                agenda.on(coming if wants_agenda and coming else days, most=_MOST_DATED),
                "agenda",
                keep_free=self.block.room * share,
            )
            if wants_agenda and not query.dates:
                ahead = [*agenda.ahead(self._at, most=_MOST_DATED), *agenda.undated_plans(self._at)]
                self._add(ahead, "agenda", keep_free=self.block.room * share)
        if request.wants_an_overview:
            self._add_matches(
                request, on_its_subject(self._scope, request, _IN_FULL, self.where), keep_free=self.block.room / 2
            )
            turns = highlights(self._scope, request.chats, ending=not (query.dates or query.sessions))
            self._add(turns, "session", excerpt=_opening, past=True)

    def _divide(self, found: Sequence[Recalled], is_general: bool) -> tuple[list[Recalled], list[Recalled]]:
        """The best matches, and those that are worth any room which is left."""
        if not found or self._options.min_similarity is not None:
            return list(found), []
        evidence, top = found[0].evidence, _log_odds(found[0])
        passing, best, rest, query = relevant(evidence), [], [], evidence.query
        is_specific, wants_agenda = query.asks("recall", "past", "period") > 0.5, query.asks("agenda") > 0.7
        self._presenter.load(each.hit.record for each in found[: 2 * _LIKELY])
        lasting = {each.candidate for each in found[: 2 * _LIKELY] if self._presenter.lasts(each.hit.record)}
        bonus = 0 if "assistant" in query.cues or query.speakers or self._scope.options.reranker else _LASTING_BONUS
        found = sorted(found, key=lambda each: -_log_odds(each) - bonus * (each.candidate in lasting))
        for rank, each in enumerate(found):
            lasts = each.candidate in lasting
            if (each.hit.explanation or {}).get("echo") or (
                wants_agenda and not (lasts or query.speakers)
            ):  # only an earlier asking
                continue
            has_words = evidence.coverage[each.candidate] > 0 or evidence.among_people[each.candidate]
            is_near = _log_odds(each) >= top - _NEAR_THE_BEST
            is_likely = not is_general and rank < (_LIKELY if is_specific else _IN_FULL) and (has_words or lasts)
            passes = passing[each.candidate] or (len(query.terms) > 1 and evidence.coverage[each.candidate] > 0.99)
            if (is_likely and (is_near or has_words)) or (
                is_near and (passes or (is_specific and (has_words or rank < _IN_FULL)))
            ):
                best.append(each)
            elif not is_general and (passing[each.candidate] or has_words):
                rest.append(each)
            elif rank < _IN_FULL:
                self.block.leave_out(each.hit.record, "irrelevant")
        return best, rest

    def _add_matches(self, request: Request, found: Sequence[Recalled], *, keep_free: float = 0) -> None:
        if all(self.block.has(each.hit.record) for each in found):
            return
        records, query = [each.hit.record for each in found], request.query
        first, is_roomy = {record.id for record in records[:_IN_FULL]}, self._options.max_tokens > _ROOMY
        if query.asks("recall", "past") > 0.3 or "assistant" in query.cues:
            records = list(self._with_replies(records, to_all="assistant" in query.cues or is_roomy))

        def part(record: Record) -> str:
            size = PASSAGE_BYTES if record.id in first and is_roomy else _SHORT_EXCERPT
            return excerpt(self._scope, found[0].evidence, record, size)

        self._add(records, "match", keep_free=keep_free, excerpt=part, past=query.is_about_the_past)

    def _with_replies(self, records: Sequence[Record], *, to_all: bool) -> Iterator[Record]:
        """What is wanted may be the reply that one of the best matches got, or the user's answer to that reply."""
        self._presenter.load(first := [each for each in records[:_IN_FULL] if each.position is not None])
        wanted = turns_at((turn.session, (turn.position or 0) + step) for turn in first for step in (1, 2))
        found = self._scope.records.select(searchable(all_of(wanted, self.where))) if first else []
        after = {(turn.session, (turn.position or 0) - 1): turn for turn in found}
        for record in records:
            yield record
            reply = after.get((record.session, record.position or 0)) if record.role == "user" else record
            if record not in first or not reply or reply.role != "assistant":
                continue
            answer = after.get((reply.session, reply.position or 0))
            if answer and answer.role == "user" and len(answer.text) <= SHORT_ANSWER / 2 and last_question(reply.text):
                yield answer
            is_wanted = to_all or record is records[0] or not self._presenter.lasts(record)
            if reply is not record and is_wanted and len(terms(reply.text[:200])) > 2:
                yield reply

    def _profile(self, request: Request, found: Sequence[Recalled]) -> list[Record]:
        """The facts and notes, the most relevant and central first."""
        if self.block.is_full:
            return []
        records, query, least = self._scope.records, request.query, self._options.min_similarity
        where, scale = searchable(all_of(LASTING, _NOT_STANDING, self.where)), self._scope.embedder.scale()
        near = records.nearest(request.vector, 2 * self._depth, where)
        if len(near) == 2 * self._depth and query.asks("recall", "past") < 0.8:
            near += records.nearest(request.vector, self._depth, all_of(where, among("category", CORE_CATEGORIES)))
        as_a_whole = query.asks("profile", "resume", "period", "agenda")
        ranks = {
            source: rank for rank, each in enumerate(found) for source in (each.hit.record.id, *each.hit.record.sources)
        }

        def worth(record: Record, cosine: float) -> float:
            rank = min((ranks[id] for id in (record.id, *record.sources) if id in ranks), default=None)
            relevance = (cosine - scale.mean) / scale.spread * (1 if query.is_english else 0.4)
            relevance += 0 if rank is None else math.log((len(found) + 1) / (rank + 1))
            return (1 - as_a_whole) * relevance + (_CENTRALITY + as_a_whole) * centrality(record, self._at)

        worths = {
            record.id: (worth(record, cosine), record) for record, cosine in near if least is None or cosine >= least
        }
        return [record for _, record in sorted(worths.values(), key=lambda each: -each[0])]

    def _add(
        self,
        records: Iterable[Record],
        reason: Reason,
        *,
        keep_free: float = 0,
        excerpt: Excerpt | None = None,
        past: bool = False,
    ) -> None:
        presenter, waiting, misses = self._presenter, (each for each in records if not self.block.has(each)), 0
        while misses < _MOST_MISSES and (batch := list(islice(waiting, _BATCH))):
            if self.block.is_full:
                self.block.leave_out(batch[0], "budget")
                return
            presenter.load(batch)
            for record in batch:
                is_needed = past or (reason == "match" and presenter.completes_its_update(record))
                if excuse := presenter.excuse(record, past=is_needed, asked=self._asked):
                    self.block.leave_out(record, excuse)
                for shown in [record] if excuse is None else presenter.still_true(record) if excuse != "seen" else []:
                    fits = self.block.add(presenter.lines(shown, reason, excerpt=excerpt), keep_free=keep_free)
                    misses = 0 if fits else misses + 1


def _log_odds(found: Recalled) -> float:
    return sum((found.hit.explanation or {}).values())


def _opening(record: Record) -> str:
    return f"{passages(record.text[: 2 * _SHORT_EXCERPT + 100].strip(), _SHORT_EXCERPT)[0]} …"
