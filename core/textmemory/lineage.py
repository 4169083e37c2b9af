"""The links between records. No other module writes one.

source       A fact or a summary points to each turn that it came from. A turn that repeats a fact becomes another
             source, of that fact or note. The fact has the session and metadata of its first source, and the date of
             its latest.
replacement  A fact points to the later one that made it untrue. It is then not current, and stays in the history.
update       A fact points to later ones that probably change it. It stays current, and is never shown without them.
merge        Each part points to the merged record, as if replaced. That record has all its parts' turns as sources.
question     A short answer points to the turn that asked for it, and holds the question. It goes with that turn.
statement    Facts that say the same under different metadata are stored apart, so that each filter finds its own.
             They share a key, and are forgotten together.

1. A source exists, or was evicted or never kept. A turn that is forgotten or edited is taken out of every record.
2. A fact goes with its last source, and a summary with any of its sources.
3. When a fact goes, what it replaced passes to what replaced it, or else is current again.
4. A merged record only repeats its parts. If one of them goes or changes, it goes too, and the others return.
5. A turn is outdated while one of its facts is replaced, corrected or expired. That is worked out, and not stored.
6. Eviction erases whole histories, and takes nothing back.

Links are followed backwards through marks, so no operation reads a whole collection. A collection from format 1 gets
its marks at its first write.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, get_args

from textmemory.filters.tree import among
from textmemory.records import Importance, Record, new_id
from textmemory.records.bookkeeping import Saying, bookkeeping, changed
from textmemory.records.origins import Can, can, origins_that
from textmemory.scope import now
from textmemory.stores.collection import Records, Transaction
from textmemory.stores.marks import LINKED_FROM, OUTDATED_BY
from textmemory.support.vectors import Vectors

_COMPLETE = ""  # the key of the mark which says that the others are all there; no record has this id


class Links:
    """Follows links."""

    def __init__(self, records: Records) -> None:
        self.records = records

    def dependants(self, ids: Collection[str]) -> list[Record]:
        """The records that point to any of these, in order of sequence."""
        if not (wanted := set(ids)):
            return []
        marks = self.records.marks(LINKED_FROM, [_COMPLETE, *wanted])
        found = self.records.get({id for some in marks.values() for id in some}).values()
        linked = (each for each in (found if _COMPLETE in marks else self._unindexed()) if wanted & _targets(each))
        return sorted(linked, key=lambda record: record.sequence)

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
        found: dict[str, Record] = {}
        new = {record.id: record for record in records}
        while new:
            found |= new
            linked = [record for record in new.values() if can(record, Can.LINK)]
            keys = {key for record in linked if statements and (key := bookkeeping(record).statement)}
            reached = self.records.get({record.replaced_by for record in linked if record.replaced_by})
            for each in self.dependants({*keys, *(record.id for record in linked)}):
                if each.replaced_by in new or bookkeeping(each).statement in keys:
                    reached[each.id] = each
            new = {id: record for id, record in reached.items() if id not in found}
        return list(found.values())

    def sayings(self, record: Record) -> list[Saying]:
        """Each time that a fact or a note was said."""
        if kept := bookkeeping(record).sayings:
            return [Saying(*fields) for fields in kept]
        own = Saying(None, record.at, record.session)
        if record.origin == "fact" and len(record.sources) <= 1:
            return [own._replace(turn=next(iter(record.sources), None))]
        stored = self.records.get(record.sources)  # format 1 kept no sayings, and listed merged parts as sources
        sources = ((id, stored.get(id, record)) for id in record.sources)
        said = [Saying(id, each.at, each.session) for id, each in sources if each is record or each.origin == "turn"]
        return said if record.origin == "fact" else [own, *said]

    def _unindexed(self) -> Iterator[Record]:
        return self.records.scan(among("origin", origins_that(Can.LINK)))


def merged_sources(parts: Sequence[Record]) -> tuple[str, ...]:
    """The parts' turns. A note came from no turn, so it is a source itself."""
    notes = (part.id for part in parts if part.origin == "note")
    return tuple(dict.fromkeys([*(source for part in parts for source in part.sources), *notes]))


def is_outdated(fact: Record, at: datetime) -> bool:
    """Whether the turns that stated a fact now mislead."""
    return fact.replaced_by is not None or bookkeeping(fact).corrected or has_expired(fact, at)


def has_expired(record: Record, at: datetime) -> bool:
    return record.expires_at is not None and record.expires_at <= at


class Lineage(Links):
    """Changes links, within one transaction."""

    records: Transaction

    def __init__(self, records: Transaction) -> None:
        super().__init__(records)
        self.unsettled: dict[str, str | None] = {}
        """The facts that must be compared with others again, each with any fact that had replaced it."""
        if not records.marks(LINKED_FROM, [_COMPLETE]):
            self._index_all()

    def _index_all(self) -> None:
        linked_from = defaultdict(list)
        for record in () if self.records.is_first else self._unindexed():
            for target in _targets(record):
                linked_from[target].append(record.id)
        for target, ids in linked_from.items():
            self.records.mark(LINKED_FROM, target, ids)
        self.records.mark(LINKED_FROM, _COMPLETE, [])
        self.adopt_corrections(self.records.marks(OUTDATED_BY).values())

    def adopt_corrections(self, outdated_by: Iterable[str]) -> None:
        """In format 1, the one sign of a corrected fact is that it outdates a turn and has not been replaced."""
        for fact in self.records.get(set(outdated_by)).values():
            if fact.origin == "fact" and fact.replaced_by is None:
                self.edit(fact, corrected=True)

    # Making links

    def add(self, record: Record, vectors: Vectors) -> Record:
        record = changed(record, sequence=self.records.take_sequence())
        self.put(record, vectors, old=None)
        return record

    def put(self, record: Record, vectors: Vectors, *, old: Record | None) -> None:
        self.records.put(record, vectors)
        self._index(record.id, _targets(old), _targets(record))

    def edit(self, record: Record, **fields: Any) -> Record:
        return self.annotate(record, updated_at=now(), **fields)

    def annotate(self, record: Record, **fields: Any) -> Record:
        """An edit that does not count as a change to the record."""
        old, vectors = self.records.entries([record.id])[record.id]
        if (new := changed(old, **fields)) != old:
            self.put(new, vectors, old=old)
        return new

    def confirm(self, known: Record, repeat: Record) -> Record:
        return self.edit(
            known,
            sources=tuple(dict.fromkeys([*known.sources, *repeat.sources])),
            sayings=list(dict.fromkeys([*self.sayings(known), *self.sayings(repeat)])),
            at=max(known.at, repeat.at),
            importance=max(known.importance, repeat.importance, key=get_args(Importance).index),
            expires_at=known.expires_at
            if known.origin == "note"
            else known.expires_at and repeat.expires_at and max(known.expires_at, repeat.expires_at),
        )

    def share_statement(self, known: Record, repeat: Record) -> Record:
        key = bookkeeping(known).statement or bookkeeping(self.annotate(known, statement=new_id())).statement
        return self.annotate(repeat, statement=key)

    def replace(self, old: Record, new: Record) -> Record:
        return self.edit(old, replaced_by=new.id)

    def link_update(self, old: Record, new: Record) -> Record:
        return self.annotate(old, updated_by=list(dict.fromkeys([*bookkeeping(old).updated_by, new.id])))

    def correct(self, old: Record, new: Record, vectors: Vectors) -> Record:
        """Give a fact another text. The old one stays in its history, under a new id."""
        old_vectors = self.records.entries([old.id])[old.id].vectors
        self.add(changed(old, id=new_id(), replaced_by=old.id, statement=None, updated_by=()), old_vectors)
        new = changed(new, quote=False, corrected=True, updated_by=())
        self.put(new, vectors, old=old)
        return new

    def merge(self, parts: Sequence[Record], merged: Record, vectors: Vectors) -> Record:
        sayings = list(dict.fromkeys(saying for part in parts for saying in self.sayings(part)))
        updates = sorted({id for part in parts for id in bookkeeping(part).updated_by})
        merged = self.add(changed(merged, sayings=sayings, updated_by=updates), vectors)
        for part in parts:
            self.edit(part, replaced_by=merged.id, merged=True)
        return merged

    # Undoing them

    def restore(self, record: Record) -> list[Record]:
        """Undo what replaced a record or, for a current one, what it replaced. Returns what is current again."""
        successor = self.records.get([record.replaced_by]).get(record.replaced_by) if record.replaced_by else record
        before = self.predecessors(successor) if successor else [record]
        if record.replaced_by:
            before = [each for each in before if bookkeeping(each).merged] if bookkeeping(record).merged else [record]
        if successor and not successor.replaced_by and before and all(bookkeeping(each).merged for each in before):
            self.remove([successor])
        for turn in self.records.marks(OUTDATED_BY, [turn for each in before for turn in each.sources]):
            self.records.mark(OUTDATED_BY, turn, None)
        restored = [self.edit(each, replaced_by=None, merged=False) for each in before]
        self.unsettled.clear()  # the caller has said that these are current
        return restored

    def retract(self, turns: Collection[str], *, keep_facts: bool = False) -> None:
        """Take turns out of all that came from them. With `keep_facts`, a fact stays even when its last source goes."""
        gone, doomed, redated = set(turns), [], []
        for record in self.dependants(gone):
            if bookkeeping(record).asked_in in gone:
                needed = record.importance == "high"  # "yes" says nothing of an allergy without its question
                self.edit(record, asked_in=None, **({} if needed else {"description": None, "embedded": None}))
                doomed += [] if keep_facts else [record]
            if gone.isdisjoint(record.sources):
                continue
            sources = tuple(id for id in record.sources if id not in gone)
            left = [saying for saying in self.sayings(record) if saying.turn not in gone]
            if record.origin == "summary" or not (left or keep_facts):
                doomed.append(record)
            elif left:
                redated.append(self._restate(record, sources, left))
            else:
                self.edit(record, sources=sources, sayings=(), position=None)
        for record in redated:
            self.unsettled.setdefault(record.id, None)
            for other in self.predecessors(record):
                if other.at > record.at and not bookkeeping(other).merged:
                    self.edit(other, replaced_by=record.replaced_by)
                    self.unsettled[other.id] = record.id
        self.remove(doomed)

    def release(self, record: Record) -> None:
        """Undo what rests on a record's text, which is about to change."""
        if record.origin == "turn":
            self.retract([record.id])
        elif bookkeeping(record).merged and record.replaced_by:
            self.remove(self.records.get([record.replaced_by]).values())

    def remove(self, records: Iterable[Record]) -> None:
        """Erase records, and mend the links of those that stay."""
        gone = self.records.get([record.id for record in records])
        merges = {each.replaced_by for each in gone.values() if each.replaced_by and bookkeeping(each).merged}
        while merges := self.records.get(merges - gone.keys()).keys() - gone.keys():
            gone |= (found := self.records.get(merges))
            merges = {each.replaced_by for each in found.values() if each.replaced_by and bookkeeping(each).merged}
        staying = [each for each in self.dependants(gone) if each.id not in gone and each.replaced_by in gone]
        parts = {each.replaced_by: each for each in reversed(staying) if bookkeeping(each).merged}
        for record in staying:
            successor, passed = record.replaced_by, set()
            heir = None if bookkeeping(record).merged else parts.get(successor)
            while successor in gone and successor not in passed:
                passed.add(successor)
                successor = gone[successor].replaced_by
            self.edit(record, replaced_by=heir.id if heir else None if successor in gone else successor, merged=False)
            self.unsettled.setdefault(record.id, None)
        for id, part in parts.items():  # it takes the turns that repeated the merged record
            known = {turn for each in (*staying, *gone.values()) if each.id != id for turn in each.sources}
            merged = gone[id or ""]
            if later := [each for each in self.sayings(merged) if each.turn and each.turn not in known]:
                said = [*self.sayings(part), *later]
                self._restate(part, (*part.sources, *(each.turn for each in later if each.turn)), said)
        self.erase(gone.values())

    def erase(self, records: Iterable[Record]) -> None:
        """Erase records and take nothing back, as eviction does."""
        gone = {record.id: record for record in records}
        self.records.erase(gone)
        linked = {id: record for id, record in gone.items() if can(record, Can.LINK)}
        self.records.marks(LINKED_FROM, set().union(*map(_targets, linked.values())))  # one read for the loop below
        for record in linked.values():
            self._index(record.id, _targets(record), set())
        for record in self.dependants(linked):
            if linked.keys() & (updates := bookkeeping(record).updated_by):
                self.annotate(record, updated_by=[id for id in updates if id not in linked])

    def _restate(self, record: Record, sources: tuple[str, ...], sayings: Sequence[Saying]) -> Record:
        fields: dict[str, Any] = {"sources": sources, "at": max(saying.at for saying in sayings)}
        if record.origin == "fact" and sources[:1] != record.sources[:1]:
            first = self.records.get(sources[:1]).get(sayings[0].turn or "")
            fields |= {"session": sayings[0].session, "position": first and first.position}
            fields |= {"metadata": first.metadata} if first else {}
        return self.edit(record, sayings=sayings if len(sayings) > 1 else (), **fields)

    def _index(self, id: str, before: set[str], after: set[str]) -> None:
        marks = self.records.marks(LINKED_FROM, before ^ after) if before != after else {}
        for target in before ^ after:
            others = [other for other in marks.get(target, ()) if other != id]
            self.records.mark(LINKED_FROM, target, [*others, id] if target in after else others or None)


def _targets(record: Record | None) -> set[str]:
    if record is None or not (record.sources or record.replaced_by or record.extra):
        return set()
    notes = bookkeeping(record)
    return {*record.sources, *notes.updated_by, *filter(None, (record.replaced_by, notes.statement, notes.asked_in))}
