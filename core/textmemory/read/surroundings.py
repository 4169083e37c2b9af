"""What belongs with some records: their turns and facts, what each turn follows, and what has changed since."""

from collections.abc import Iterable

from textmemory.links import Links, has_expired, is_outdated
from textmemory.records import Record
from textmemory.records.bookkeeping import updates_of
from textmemory.scope import now
from textmemory.stores.collection import Records

SHORT_ANSWER = 80  # characters
_MOST_UPDATES = 4


class Surroundings:
    """It is all fetched at once, in a bounded number of queries."""

    def __init__(self, records: Records, found: Iterable[Record]) -> None:
        self.records = {record.id: record for record in found}
        """Those that were found, with the last turn of each fact and the facts of each turn."""
        sources = {each.sources[-1] for each in self.records.values() if each.origin == "fact" and each.sources}
        self.records |= _visible(records, sources - self.records.keys())
        turns = {id: each for id, each in self.records.items() if each.origin == "turn"}
        answers = [turn for turn in turns.values() if turn.role == "assistant" or len(turn.text) <= SHORT_ANSWER]
        answered = {turn.id: turn.reply_to[-1] for turn in answers if turn.reply_to}
        turns |= _visible(records, set(answered.values()) - turns.keys())
        self.before = {id: turns[before] for id, before in answered.items() if before in turns}
        """By the id of a reply or of a short turn, the turn that it answers."""
        self.facts = Links(records).facts_of([turn.id for turn in turns.values() if turn.role == "user"])
        self.records |= {fact.id: fact for id in list(self.records) for fact in self.facts.get(id, ())}

        self._linked = new = {fact.id: fact for some in self.facts.values() for fact in some} | self.records
        for _ in range(_MOST_UPDATES):
            new = records.get({id for record in new.values() for id in _later_ids(record)} - self._linked.keys())
            self._linked |= new
        ids = {*self.records, *(turn.id for turn in self.before.values())}
        self.vectors = records.store.vectors_of(records.name, ids)

    def source_turn(self, record: Record) -> Record | None:
        turn = self.records.get(record.sources[-1]) if record.origin == "fact" and record.sources else record
        return turn if turn and turn.origin == "turn" else None

    def outdated_facts(self, turn: Record) -> list[Record]:
        time = now()
        return [fact for fact in self.facts.get(turn.id, ()) if is_outdated(fact, time)]

    def updates(self, fact: Record) -> list[Record] | None:
        """The current facts that replace or probably update one.

        If the trail is too long to follow: None for an outdated fact and, as any other may be true, its first updates.
        """
        found: list[Record] = []
        waiting, passed = list(_later_ids(fact)), {fact.id}
        while waiting:
            id = waiting.pop(0)
            if id in passed:
                continue
            later = self._linked.get(id)
            if later is None or len(found) == _MOST_UPDATES:
                return found[:2] if found and not is_outdated(fact, now()) else None
            passed.add(id)
            waiting += _later_ids(later)
            if not later.replaced_by and not has_expired(later, now()):
                found.append(later)
        return found


def _visible(records: Records, ids: set[str]) -> dict[str, Record]:
    return {id: record for id, record in records.get(ids).items() if not record.hidden_at}


def _later_ids(record: Record) -> tuple[str, ...]:
    return (record.replaced_by,) if record.replaced_by else updates_of(record)[-_MOST_UPDATES:]
