"""How a record is shown, so that it does not mislead: whole if it is short, with its question, and with its updates."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime

from textmemory.filters.tree import Filter, turns_at
from textmemory.lineage import Links, has_expired, is_outdated
from textmemory.read.briefing import Excuse, Line, Reason
from textmemory.records import Record
from textmemory.records.bookkeeping import bookkeeping, is_quote, question_of
from textmemory.scope import Scope, now
from textmemory.text.cleaning import spoken
from textmemory.text.passages import last_question, passages, sentences
from textmemory.text.quoting import on_one_line, quoted
from textmemory.text.secrets import masked, masked_answer
from textmemory.text.terms import terms

SHORT_TURN, SHORT_ANSWER = 280, 80  # characters
_SHORT_FILLING = 140
_LONGEST_QUESTION = 240
_MOST_UPDATES = 4
_MAY_HOLD_A_PASTE = re.compile('[:："“„«「<`\n]')

Excerpt = Callable[[Record], str]


class Presenter:
    """`load` fetches what is needed for a batch of records, and `lines` then shows any one of them."""

    def __init__(self, scope: Scope, where: Filter, at: datetime, seen: Collection[str], lately: Sequence[str]) -> None:
        """`seen` has the texts of all the messages that the model is given anyway, and `lately` the last few."""
        self._scope, self._links = scope, Links(scope.records)
        self._where, self._at, self._seen, self._lately = where, at, seen, lately
        self._turns: dict[str, Record | None] = {}
        self._facts: dict[str, list[Record]] = {}
        self._before: dict[str, Record] = {}

    def load(self, records: Iterable[Record]) -> None:
        records = list(records)
        turns = {record.id: record for record in records if record.origin == "turn"}
        sources = {record.sources[-1] for record in records if record.origin == "fact" and record.sources}
        turns |= self._scope.records.get(sources - turns.keys() - self._turns.keys())
        new = [turn for id, turn in turns.items() if id not in self._turns and turn.origin == "turn"]
        if not new:
            return
        self._turns |= {turn.id: turn for turn in new}
        following = {(turn.session, (turn.position or 0) - 1): turn for turn in new if _needs_the_turn_before(turn)}
        earlier = self._scope.records.select(turns_at(following)) if following else []
        self._before |= {following[turn.session, turn.position or 0].id: turn for turn in earlier}
        self._facts |= self._links.facts_of([turn.id for turn in (*new, *earlier) if turn.role == "user"])

    def lasts(self, record: Record) -> bool:
        return record.origin != "turn" or record.id in self._facts

    def excuse(self, record: Record, *, past: bool = False, asked: Collection[str] = ()) -> Excuse | None:
        """Why a record is not shown as it is. Someone else's words are shown only to a query that asks for them."""
        turn = self._turn_of(record)
        if (turn and turn.text in self._seen) or (
            is_quote(record) and any(record.text in each for each in self._lately)
        ):
            return "seen"
        said = self._before.get(record.id, record) if record.role == "assistant" else record  # a reply may repeat it
        if (framing := self._framing(said)) is not None and not _asks_for(asked, framing, said.text):
            return "pasted"
        stale = self._stale(record)
        return "outdated" if stale and (not past or any(has_expired(fact, now()) for fact in stale)) else None

    def completes_its_update(self, turn: Record) -> bool:
        """Whether an outdated turn is needed beside what replaced it, as "it's 920 not 902" names no street."""
        if turn.role != "user" or not (stale := self._stale(turn)):
            return False
        later = self._scope.records.get({fact.replaced_by for fact in stale if fact.replaced_by})
        quotes = {id: fact.text for id, fact in later.items() if is_quote(fact)}  # an LLM's facts stand alone
        pairs = [(fact.text, quotes[fact.replaced_by]) for fact in stale if fact.replaced_by in quotes]
        return len(pairs) == len(stale) and not any(self._scope.options.understanding.restates(pairs))

    def lines(self, record: Record, reason: Reason, *, excerpt: Excerpt | None = None) -> list[Line]:
        """A record, then its updates. It is empty if it cannot be shown with them."""
        turn = self._turn_of(record)
        if turn and reason != "standing" and self._shows_whole(turn, record, reason) and not self.excuse(turn):
            record = turn
        text = excerpt(record) if excerpt and len(record.text) > SHORT_TURN else passages(record.text[:8000], 2000)[0]
        updates = list(self._updates(self._facts.get(record.id, [record])))
        allowed = [fact for fact in updates if self._where.matches(fact)]
        if len(allowed) < len(updates) and reason != "standing":
            return []
        self.load(allowed)
        later = [self._line(fact, fact.text, "update") for fact in allowed if not self.excuse(fact)]
        return [self._line(record, text, reason), *later]

    def still_true(self, turn: Record) -> list[Record]:
        """The current facts of a turn that cannot be shown itself."""
        return [fact for fact in self._facts.get(turn.id, []) if self._where.matches(fact)]

    def _framing(self, record: Record) -> str | None:
        is_users = record.origin == "turn" and record.role == "user" and not record.speaker
        return self._scope.options.understanding.framings([record.text])[0] if is_users else None

    def _turn_of(self, record: Record) -> Record | None:
        return self._turns.get(record.sources[-1] if record.origin == "fact" and record.sources else record.id)

    def _shows_whole(self, turn: Record, record: Record, reason: Reason) -> bool:
        if reason == "profile" and not (record is turn or is_quote(record) or question_of(record)):
            return False
        is_plain = len(turn.text) <= _SHORT_FILLING and not _MAY_HOLD_A_PASTE.search(turn.text)
        return (is_plain if reason == "profile" else len(turn.text) <= SHORT_TURN) and self._where.matches(turn)

    def _stale(self, record: Record) -> list[Record]:
        """A turn's facts that no longer hold or, for a reply, those of the turn that it answers."""
        turn = self._before.get(record.id, record) if record.role == "assistant" else record
        return [fact for fact in self._facts.get(turn.id, []) if is_outdated(fact, now())]

    def _updates(self, facts: Sequence[Record]) -> Iterator[Record]:
        """What replaced the facts, what probably updates them, and what updates that."""
        passed = {fact.id for fact in facts}
        waiting = list(facts)
        while waiting and len(passed) < len(facts) + _MOST_UPDATES:
            fact = waiting.pop(0)
            later = [fact] if fact.replaced_by else self._scope.records.get(bookkeeping(fact).updated_by).values()
            for latest in filter(None, map(self._links.latest, later)):
                if latest.id not in passed and not has_expired(latest, now()):
                    passed.add(latest.id)
                    waiting.append(latest)
                    yield latest

    def _line(self, record: Record, text: str, reason: Reason) -> Line:
        question = self._question(record)
        remarks = [f"asked {quoted(masked(question))}"] if question else []
        remarks += ["outdated, since changed"] * bool(self._stale(record))
        remarks += ["corrected afterwards, not their words"] * bookkeeping(record).corrected
        remarks += ["may quote or play someone else"] * (self._framing(record) is not None)
        remarks += self._timing(self._facts.get(record.id, [record]))
        if record.origin in ("turn", "summary"):
            text = masked_answer(spoken(text, record.role or ""), question)  # format 1 kept reasoning and data
        return Line(record, on_one_line(text), reason, tuple(remarks))

    def _question(self, record: Record) -> str | None:
        """What a short turn answers. A yes or a no needs the offer too, and not only the question after it."""
        before = self._before.get(record.id)
        if not before or record.role != "user" or (before.role, before.speaker) == (record.role, record.speaker):
            return question_of(record)
        if not self._where.matches(before) or not (question := last_question(before.text)):
            return None
        if any(map(question_of, facts := self._facts.get(record.id, []))) or len(record.text.split()) > 3:
            return (
                question if not facts or any(map(question_of, facts)) or len(record.text) < SHORT_ANSWER / 2 else None
            )
        whole = " ".join(sentences(before.text[-1000:])[-2:])
        return question if self._stale(before) else whole[-_LONGEST_QUESTION:]

    def _timing(self, facts: Sequence[Record]) -> list[str]:
        """When a plan is for, as its own words may count from the day when it was told."""
        for fact in facts:
            if fact.happens_at and fact.happens_until and fact.happens_until.date() > fact.local_at.date():
                first, last = fact.happens_at.date(), fact.happens_until.date()
                days = str(first) if first == last else f"{first} to {last}"
                return [f"for {days}" if fact.happens_until >= self._at else f"was for {days}, now past"]
        return []


def _asks_for(asked: Collection[str], framing: str, paste: str) -> bool:
    """Whether a query has a word of the user's request around a paste, or only words of the paste itself."""
    if not set(asked).isdisjoint(terms(framing)):
        return True
    return len(asked) > 1 and all(term[:4] in paste.lower() for term in asked) and set(asked) <= set(terms(paste))


def _needs_the_turn_before(turn: Record) -> bool:
    return bool(turn.position) and (turn.role == "assistant" or len(turn.text) <= SHORT_ANSWER)
