"""A collection's conversations, and what mattered in some of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import zip_longest

from textmemory.filters.tree import Filter, all_of, among
from textmemory.language.query import Query
from textmemory.links import Links
from textmemory.read.search import searchable
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.stores.remote import said_on
from textmemory.text.dates import Span
from textmemory.text.terms import terms

LONG_PAUSE = timedelta(hours=2)

_TURNS = among("origin", ["turn"])
_LATEST_TURNS = 200  # besides those of the current chat, among which the last session is looked for
_MOST_TURNS = 5000  # of a period
_LEAST_TERMS = 3  # a turn with fewer, and no fact, is small talk


@dataclass(frozen=True, slots=True)
class Session:
    name: str | None
    """None where `observe` was given none. A pause of two hours then ends it."""
    started: datetime
    ended: datetime
    turns: int

    def _cells(self) -> dict[str, object]:
        return {
            "name": self.name,
            "started": f"{self.started:%Y-%m-%d %H:%M}",
            "ended": f"{self.ended:%Y-%m-%d %H:%M}",
            "turns": self.turns,
        }


def sessions(scope: Scope, where: Filter) -> list[Session]:
    chats = _chats(scope.records.scan(searchable(all_of(_TURNS, where))))
    return [Session(chat[0].session, chat[0].at, chat[-1].at, len(chat)) for chat in chats]


def asked_about(scope: Scope, query: Query, where: Filter, today: date, seen: Collection[str]) -> list[list[Record]]:
    """The turns of each chat that a query names, or of the last one if it names none. Never of the current chat."""
    where = searchable(all_of(_TURNS, where))
    if query.sessions:
        chats = _before_now(_chats(scope.records.scan(where)), seen)
        return [chats[index] for index in query.sessions if -len(chats) <= index < len(chats)]
    if not query.dates:
        latest = scope.records.select(where, limit=_LATEST_TURNS + len(seen), newest_first=True)
        return sorted(_before_now(_chats(latest, by_pauses=True), seen), key=lambda chat: chat[-1].at)[-1:]
    found: list[Record] = []
    for mention in query.dates:
        for first, last in (span for span in mention.readings if span.first <= today):
            around = said_on([(first.toordinal() - 1, last.toordinal() + 1)])  # in any time zone
            turns = scope.records.select(all_of(where, around), limit=_MOST_TURNS)
            if turns := [turn for turn in turns if first <= turn.local_at.date() <= last]:
                found += turns
                break
    return _before_now(_chats({turn.id: turn for turn in found}.values()), seen)


def days_of(chats: Iterable[Sequence[Record]]) -> tuple[Span, ...]:
    return tuple(Span(chat[0].at.date(), chat[-1].at.date()) for chat in chats)


def highlights(scope: Scope, chats: Sequence[Sequence[Record]], *, ending: bool) -> list[Record]:
    """Their turns, taken from each chat in turn: what lasts, then what else was asked, and then the replies.

    With `ending`, the last exchange comes first, as that is where the chat left off.
    """
    lasting = Links(scope.records).facts_of([turn.id for chat in chats for turn in chat if turn.role == "user"])

    def ranked(chat: Sequence[Record]) -> Iterator[tuple[int, Record]]:
        sizes = {turn.id: len(set(terms(turn.text[:400]))) for turn in chat}
        ids = {id for id, size in sizes.items() if id in lasting or size >= _LEAST_TERMS}
        replies = (turn for turn in chat if turn.role != "user" and turn.id in ids)
        ids |= {id for reply in replies for id in reply.reply_to if sizes.get(id, 0) > 1}  # "descale a kettle?"
        substantial = [turn for turn in chat if turn.id in ids]
        last = [next((t for t in reversed(substantial) if t.role == role), None) for role in ("user", "assistant")]
        for turn in reversed(substantial) if ending else sorted(substantial, key=lambda turn: -min(sizes[turn.id], 12)):
            tier = 1 if turn.id in lasting or turn.role == "tool" else 2 if turn.role == "user" else 3
            yield 0 if ending and turn is last[0] else min(tier, 2) if ending and turn is last[1] else tier, turn

    rounds = zip_longest(*(sorted(ranked(chat), key=lambda each: each[0]) for chat in chats))
    return [turn for _, turn in sorted((each for some in rounds for each in some if each), key=lambda each: each[0])]


def _chats(turns: Iterable[Record], *, by_pauses: bool = False) -> list[list[Record]]:
    """Oldest first. With `by_pauses`, a long pause also parts a session that has a name."""
    by_name: dict[str | None, list[list[Record]]] = defaultdict(list)
    for turn in sorted(turns, key=lambda turn: (turn.at, turn.sequence)):
        chats = by_name[turn.session]
        if not chats or ((by_pauses or turn.session is None) and turn.at - chats[-1][-1].at >= LONG_PAUSE):
            chats.append([])
        chats[-1].append(turn)
    return sorted((chat for chats in by_name.values() for chat in chats), key=lambda c: (c[0].at, c[0].sequence))


def _before_now(chats: list[list[Record]], seen: Collection[str]) -> list[list[Record]]:
    """Without the chat that is going on, which is known by its last turns."""
    return [chat for chat in chats if not all(turn.text in seen for turn in chat[-2:])]
