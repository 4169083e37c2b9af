"""The links between records, and how to follow them. Only `lineage` writes one.

reply        A turn points to what it responds to: a reply to the user's messages before it, and a user's message to
             the turn before it.
source       A fact or a summary points to each turn that it came from. A turn that repeats a fact becomes another
             source, of that fact or note. The fact has the session and metadata of its first source, and the date of
             its latest.
replacement  A fact points to the later one that made it untrue. It is then not current, and stays in the history.
update       A fact points to later ones that probably change it. It stays current, and is never shown without them.
merge        Each part points to the merged record, as if replaced. That record has all its parts' turns as sources.
question     A short answer points to the turn that asked for it, and holds the question. It goes with that turn.
statement    Facts that say the same under different metadata are stored apart, so that each filter finds its own.
             They share a key, and are forgotten together.
unobserved   A summary has a hash of each of its messages that is not stored. If one is observed, it becomes a source.

Links are followed backwards through marks, so no operation reads a whole collection.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from hashlib import sha256

from textmemory.records import Record
from textmemory.records.bookkeeping import RESERVED, Occurrence, bookkeeping
from textmemory.records.origins import Can, can
from textmemory.stores.collection import Records
from textmemory.stores.marks import LINKED_FROM

UNOBSERVED = f"{RESERVED}unobserved"
"""The key in a summary's `extra` for the `message_hash` of each message that is not yet stored."""
_REPLY = "reply to "  # before a turn's id, so that its facts can be looked up without its replies


class Links:
    def __init__(self, records: Records) -> None:
        self.records = records

    def dependants(self, ids: Collection[str]) -> list[Record]:
        """The facts, notes and summaries that point to any of these, in order of sequence."""
        wanted = set(ids)
        found = self.records.get({id for some in self.records.marks(LINKED_FROM, wanted).values() for id in some})
        return sorted((each for each in found.values() if wanted & targets(each)), key=lambda each: each.sequence)

    def responses(self, turns: Collection[str]) -> list[Record]:
        """The turns that respond to any of these, in order of sequence."""
        return self.dependants([_REPLY + id for id in turns])

    def replies(self, turns: Collection[str]) -> list[Record]:
        """Those of the responses that are the assistant's or a tool's."""
        return [turn for turn in self.responses(turns) if turn.role != "user"]

    def facts_of(self, turns: Collection[str]) -> dict[str, list[Record]]:
        """By turn, the facts that it stated, current or not. A merged fact stands for its parts."""
        facts = defaultdict(list)
        for record in self.dependants(turns):
            for turn in record.sources if can(record, Can.RECONCILE) and not bookkeeping(record).merged else ():
                facts[turn].append(record)
        return {turn: facts[turn] for turn in turns if turn in facts}

    def predecessors(self, record: Record) -> list[Record]:
        return [each for each in self.dependants([record.id]) if each.replaced_by == record.id]

    def versions(self, records: Iterable[Record], *, statements: bool = False) -> list[Record]:
        """The records, with all that they replaced or were replaced by, however indirectly."""
        return self._joined(records, statements, lambda old, new: True)

    def wordings(self, records: Iterable[Record]) -> list[Record]:
        """The records, with the other forms of the same statements: merged, corrected or under other metadata."""
        return self._joined(records, True, lambda old, new: bookkeeping(old).merged or is_correction(old, new))

    def _joined(
        self, records: Iterable[Record], statements: bool, joins: Callable[[Record, Record], bool]
    ) -> list[Record]:
        found: dict[str, Record] = {}
        new = {record.id: record for record in records}
        while new:
            found |= new
            linked = [record for record in new.values() if can(record, Can.LINK)]
            keys = {key for record in linked if statements and (key := bookkeeping(record).statement)}
            later = self.records.get({record.replaced_by for record in linked if record.replaced_by})
            reached = [each for old in linked if (each := later.get(old.replaced_by or "")) and joins(old, each)]
            for each in self.dependants({*keys, *(record.id for record in linked)}):
                successor = new.get(each.replaced_by or "")
                if (successor and joins(each, successor)) or bookkeeping(each).statement in keys:
                    reached.append(each)
            new = {record.id: record for record in reached if record.id not in found}
        return list(found.values())


def targets(record: Record | None) -> set[str]:
    """The keys of the marks that list a record."""
    if record is None:
        return set()
    if record.origin == "turn":
        return {_REPLY + id for id in record.reply_to}
    notes = bookkeeping(record)
    single = filter(None, (record.replaced_by, notes.statement, notes.asked_in))
    unobserved = record.extra.get(UNOBSERVED, ()) if record.origin == "summary" else ()
    return {*record.sources, *notes.updated_by, *single, *unobserved}


def message_hash(turn: Record) -> str:
    return sha256(f"{turn.role}: {turn.text}".encode()).hexdigest()[:32]


def may_share_a_chat(one: Record, other: Record) -> bool:
    return one.session == other.session or None in (one.session, other.session)


def occurrences(record: Record) -> list[Occurrence]:
    """Each time that a fact or a note was said."""
    turn = record.sources[0] if record.origin == "fact" and record.sources else None
    return [Occurrence(*fields) for fields in bookkeeping(record).occurrences] or [
        Occurrence(turn, record.at, record.session)
    ]


def said_in(records: Iterable[Record]) -> set[str]:
    """The ids of the turns that stated some facts or notes."""
    return {each.turn for record in records if can(record, Can.RECONCILE) for each in occurrences(record) if each.turn}


def is_correction(old: Record, new: Record) -> bool:
    """Whether one is a text that the other had before `update` changed it."""
    return old.replaced_by == new.id and bookkeeping(new).corrected and old.created_at == new.created_at


def is_outdated(fact: Record, at: datetime) -> bool:
    """Whether the turns that stated a fact now mislead."""
    return fact.replaced_by is not None or bookkeeping(fact).corrected or has_expired(fact, at)


def has_expired(record: Record, at: datetime) -> bool:
    return record.expires_at is not None and record.expires_at <= at
