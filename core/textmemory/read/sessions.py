"""A collection's conversations, and what mattered in some of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import zip_longest
from operator import itemgetter

from textmemory.filters.tree import Filter, all_of, among
from textmemory.language.query import Query
from textmemory.links import Links
from textmemory.read.search import searchable
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.stores.remote import said_on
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
        chats = _without_current(_chats(scope.records.scan(where)), seen)
        return [chats[index] for index in query.sessions if -len(chats) <= index < len(chats)]
    if not query.dates:
        latest = scope.records.select(where, limit=_LATEST_TURNS + len(seen), newest_first=True)
        return sorted(_without_current(_chats(latest, by_pauses=True), seen), key=lambda chat: chat[-1].at)[-1:]
    found: list[Record] = []
    for mention in query.dates:
        for first, last in (span for span in mention.readings if span.first <= today):
            around = said_on([(first.toordinal() - 1, last.toordinal() + 1)])  # in any time zone
            turns = scope.records.select(all_of(where, around), limit=_MOST_TURNS)
            if turns := [turn for turn in turns if first <= turn.local_at.date() <= last]:
                found += turns
                break
    return _without_current(_chats({turn.id: turn for turn in found}.values()), seen)


def highlights(scope: Scope, chats: Sequence[Sequence[Record]], *, ending: bool) -> list[Record]:
    """The chats' turns: those with facts, then the user's others, then the replies. Within each, the chats alternate.

    With `ending`, the last exchange comes first, as that is where the chat left off.
    """
    with_facts = Links(scope.records).facts_of([turn.id for chat in chats for turn in chat if turn.role == "user"])
    rounds = zip_longest(*(_in_tiers(chat, with_facts, ending) for chat in chats))
    alternating = [entry for entries in rounds for entry in entries if entry]
    return [turn for _, turn in sorted(alternating, key=itemgetter(0))]


def _in_tiers(chat: Sequence[Record], with_facts: Collection[str], ending: bool) -> list[tuple[int, Record]]:
    """A chat without its small talk, each turn with its tier, sorted by that. Tier 0 matters most."""
    sizes = {turn.id: len(set(terms(turn.text[:400]))) for turn in chat}
    ids = {id for id, size in sizes.items() if id in with_facts or size >= _LEAST_TERMS}
    replies = [turn for turn in chat if turn.role != "user" and turn.id in ids]
    ids |= {id for reply in replies for id in reply.reply_to if sizes.get(id, 0) > 1}  # "descale a kettle?"
    turns = [turn for turn in chat if turn.id in ids]
    last_by_role = {turn.role: turn for turn in turns}

    def tier(turn: Record) -> int:
        is_last = ending and turn is last_by_role[turn.role]
        if is_last and turn.role == "user":
            return 0
        if turn.id in with_facts or turn.role == "tool":
            return 1
        return 2 if turn.role == "user" or (is_last and turn.role == "assistant") else 3

    turns = turns[::-1] if ending else sorted(turns, key=lambda turn: -min(sizes[turn.id], 12))
    return sorted(((tier(turn), turn) for turn in turns), key=itemgetter(0))


def _chats(turns: Iterable[Record], *, by_pauses: bool = False) -> list[list[Record]]:
    """Group turns into chats, oldest first. A long pause ends an unnamed session and, `by_pauses`, a named one too."""
    by_name: dict[str | None, list[list[Record]]] = defaultdict(list)
    for turn in sorted(turns, key=lambda turn: (turn.at, turn.sequence)):
        chats = by_name[turn.session]
        if not chats or ((by_pauses or turn.session is None) and turn.at - chats[-1][-1].at >= LONG_PAUSE):
            chats.append([])
        chats[-1].append(turn)
    return sorted((chat for chats in by_name.values() for chat in chats), key=lambda c: (c[0].at, c[0].sequence))


def _without_current(chats: list[list[Record]], seen: Collection[str]) -> list[list[Record]]:
    """Without the chat that is going on, which is known by its last turns."""
    return [chat for chat in chats if not all(turn.text in seen for turn in chat[-2:])]
