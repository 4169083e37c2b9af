"""Changing the links between records, which `links` describes. No other module writes one.

1. A source exists, or was evicted or never kept. A turn that is forgotten is taken out of every record.
2. A fact goes with its last source, and a summary with any of its sources.
3. When a turn is edited, it is taken out of all that it no longer says. A corrected fact stays in any case.
4. When a fact goes, what it replaced passes to what replaced it, or else is current again.
5. A merged record only repeats its parts. If one of them goes or changes, it goes too, and the others return.
6. A turn is outdated while one of its facts is replaced, corrected or expired. That is worked out, and not stored.
7. Eviction erases whole histories, and takes nothing back.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, get_args

from textmemory.language.repeats import stated_in
from textmemory.links import UNOBSERVED, Links, is_correction, may_share_a_chat, message_hash, occurrences, targets
from textmemory.records import Importance, Record, new_id
from textmemory.records.bookkeeping import Occurrence, bookkeeping, changed, question_of
from textmemory.records.origins import Can, can
from textmemory.scope import now
from textmemory.stores.collection import Transaction
from textmemory.stores.marks import LINKED_FROM
from textmemory.support.vectors import Vectors


def merged_sources(parts: Sequence[Record]) -> tuple[str, ...]:
    """The parts' turns. A note came from no turn, so it is a source itself."""
    notes = (part.id for part in parts if part.origin == "note")
    return tuple(dict.fromkeys([*(source for part in parts for source in part.sources), *notes]))


class Lineage(Links):
    """Changes links, within one transaction."""

    records: Transaction

    def __init__(self, records: Transaction) -> None:
        super().__init__(records)
        self.unsettled: dict[str, str | None] = {}
        """The facts that must be compared with others again, each with any fact that had replaced it."""

    # Making links

    def add(self, record: Record, vectors: Vectors) -> Record:
        record = changed(record, sequence=self.records.take_sequence())
        self.put(record, vectors, old=None)
        return record

    def put(self, record: Record, vectors: Vectors, *, old: Record | None) -> None:
        self.records.put(record, vectors)
        self._index(record.id, targets(old), targets(record))

    def adopt(self, record: Record, **fields: Any) -> None:
        """Give a record from an older format the fields and the marks that it lacks."""
        self._index(record.id, set(), targets(self.annotate(record, **fields) if fields else record))

    def edit(self, record: Record, **fields: Any) -> Record:
        return self.annotate(record, updated_at=now(), **fields)

    def annotate(self, record: Record, **fields: Any) -> Record:
        """An edit that does not count as a change to the record."""
        old, vectors = self.records.entries([record.id])[record.id]
        if (new := changed(old, **fields)) != old:
            self.put(new, vectors, old=old)
        return new

    def confirm(self, known: Record, repeat: Record) -> Record:
        """Note that a fact or a note was said again. A fact then lasts as long as the later of the two would."""
        later_expiry = known.expires_at and repeat.expires_at and max(known.expires_at, repeat.expires_at)
        return self.edit(
            known,
            sources=tuple(dict.fromkeys([*known.sources, *repeat.sources])),
            occurrences=list(dict.fromkeys([*occurrences(known), *occurrences(repeat)])),
            at=max(known.at, repeat.at),
            importance=max(known.importance, repeat.importance, key=get_args(Importance).index),
            expires_at=known.expires_at if known.origin == "note" else later_expiry,
        )

    def share_statement(self, known: Record, repeat: Record) -> Record:
        key = bookkeeping(known).statement or bookkeeping(self.annotate(known, statement=new_id())).statement
        return self.annotate(repeat, statement=key)

    def replace(self, old: Record, new: Record) -> Record:
        return self.edit(old, replaced_by=new.id)

    def link_update(self, old: Record, new: Record) -> Record:
        return self.annotate(old, updated_by=list(dict.fromkeys([*bookkeeping(old).updated_by, new.id])))

    def link_summaries(self, turns: Sequence[Record]) -> None:
        """Make turns sources of the summaries that were written before they were observed."""
        by_hash = {message_hash(turn): turn for turn in turns}
        self.records.marks(LINKED_FROM, set(by_hash).union(*map(targets, turns)))  # one read, for `put` too
        for summary in self.dependants(by_hash):
            sources, unobserved = list(summary.sources), []
            for key in summary.extra[UNOBSERVED]:
                turn = by_hash.get(key)
                if turn and may_share_a_chat(turn, summary):
                    sources.append(turn.id)
                else:
                    unobserved.append(key)
            self.annotate(
                summary, sources=tuple(dict.fromkeys(sources)), extra=summary.extra | {UNOBSERVED: unobserved}
            )

    def correct(self, old: Record, new: Record, vectors: Vectors) -> Record:
        """Give a fact another text. The old one stays in its history, under a new id."""
        old_vectors = self.records.entries([old.id])[old.id].vectors
        self.add(changed(old, id=new_id(), replaced_by=old.id, statement=None, updated_by=()), old_vectors)
        new = changed(new, quote=False, corrected=True, updated_by=())
        self.put(new, vectors, old=old)
        return new

    def merge(self, parts: Sequence[Record], merged: Record, vectors: Vectors) -> Record:
        said = list(dict.fromkeys(occurrence for part in parts for occurrence in occurrences(part)))
        updates = sorted({id for part in parts for id in bookkeeping(part).updated_by})
        merged = self.add(changed(merged, occurrences=said, updated_by=updates), vectors)
        for part in parts:
            self.edit(part, replaced_by=merged.id, merged=True)
        return merged

    # Undoing them

    def restore(self, record: Record) -> list[Record]:
        """Undo what replaced a record or, for a current one, what it replaced. Returns what is current again."""
        successor = self.records.one(record.replaced_by) if record.replaced_by else record
        before = self.predecessors(successor) if successor else [record]
        if record.replaced_by:
            before = [each for each in before if bookkeeping(each).merged] if bookkeeping(record).merged else [record]
        if successor and not successor.replaced_by and before and all(bookkeeping(each).merged for each in before):
            self.remove([successor])
        restored = [self.edit(each, replaced_by=None, merged=False, edited=True) for each in before]
        self.unsettled.clear()  # the caller has said that these are current
        return restored

    def retract(self, turns: Collection[str], *, keep_facts: bool = False, keep_corrections: bool = False) -> None:
        """Take turns that are about to go out of all that points to them.

        With `keep_facts`, a fact stays even when its last source goes. An answer never outlives its question.
        """
        gone = set(turns)
        for turn in self.responses(gone):
            if turn.id not in gone:
                self.annotate(turn, reply_to=tuple(id for id in turn.reply_to if id not in gone))
        self._take_out([(record, gone) for record in self.dependants(gone)], keep_facts, keep_corrections)

    def reword(self, edits: Mapping[str, tuple[Record, Record]], *, keep_paraphrases: bool = False) -> None:
        """Take turns out of all that they no longer say. By id, `edits` has each as it was and as it will be."""
        found, losses = self.dependants(edits), []
        for record in found:
            said_as = [each for each in found if is_correction(each, record)] or [record]
            ids = edits.keys() & {*record.sources, bookkeeping(record).asked_in}
            lost = {id for id in ids if not any(_still_says(*edits[id], each, keep_paraphrases) for each in said_as)}
            losses += [(record, lost)] if lost else []
        self._take_out(losses, keep_facts=False, keep_corrections=True)

    def _take_out(self, links: Iterable[tuple[Record, set[str]]], keep_facts: bool, keep_corrections: bool) -> None:
        """Each record loses some of its turns."""
        to_remove, redated = [], []
        for record, gone in links:
            notes = bookkeeping(record)
            is_kept = notes.corrected and (keep_facts or keep_corrections)
            sources = tuple(id for id in record.sources if id not in gone)
            left = [occurrence for occurrence in occurrences(record) if occurrence.turn not in gone]
            if notes.asked_in in gone and is_kept:
                record = self.edit(record, asked_in=None, description=None, embedded=None)
            elif notes.asked_in in gone:
                to_remove.append(record)
            if sources == record.sources:
                continue
            if record.origin == "summary" or not (left or keep_facts or is_kept):
                to_remove.append(record)
            elif left:
                redated.append(self._set_sources(record, sources, left))
            else:
                self.edit(record, sources=sources, occurrences=(), position=None)
        for record in redated:
            self.unsettled.setdefault(record.id, None)
            for other in self.predecessors(record):
                if other.at > record.at and not bookkeeping(other).merged:
                    self.edit(other, replaced_by=record.replaced_by)
                    self.unsettled[other.id] = record.id
        self.remove(to_remove)

    def release(self, record: Record, *, becomes: Record | None = None) -> None:
        """Undo what rests on a record, which is about to become another."""
        if record.origin == "turn" and becomes:
            self.reword({record.id: (record, becomes)})
        elif record.origin == "turn":
            self.retract([record.id])
        elif bookkeeping(record).merged and record.replaced_by:
            self.remove(self.records.get([record.replaced_by]).values())

    def remove(self, records: Iterable[Record]) -> None:
        """Erase records, and mend the links of those that stay."""
        gone = self.records.get([record.id for record in records])
        found = gone
        while found:  # a merged record goes with any of its parts
            merges = {each.replaced_by for each in found.values() if each.replaced_by and bookkeeping(each).merged}
            found = self.records.get(merges - gone.keys())
            gone |= found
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
            if later := [each for each in occurrences(merged) if each.turn and each.turn not in known]:
                said = [*occurrences(part), *later]
                self._set_sources(part, (*part.sources, *(each.turn for each in later if each.turn)), said)
        self.erase(gone.values())

    def erase(self, records: Iterable[Record]) -> None:
        """Erase records and take nothing back, as eviction does."""
        gone = {record.id: record for record in records}
        self.records.erase(gone)
        self.records.marks(LINKED_FROM, set().union(*map(targets, gone.values())))  # one read for the loop below
        for record in gone.values():
            self._index(record.id, targets(record), set())
        linked = {id: record for id, record in gone.items() if can(record, Can.LINK)}
        for record in self.dependants(linked):
            if linked.keys() & (updates := bookkeeping(record).updated_by):
                self.annotate(record, updated_by=[id for id in updates if id not in linked])

    def _set_sources(self, record: Record, sources: tuple[str, ...], said: Sequence[Occurrence]) -> Record:
        """Give a record other sources, with the date, session and metadata that follow from them."""
        fields: dict[str, Any] = {"sources": sources, "at": max(occurrence.at for occurrence in said)}
        if record.origin == "fact" and sources[:1] != record.sources[:1]:
            first = self.records.get(sources[:1]).get(said[0].turn or "")
            fields |= {"session": said[0].session, "position": first and first.position}
            fields |= {"metadata": first.metadata} if first else {}
        return self.edit(record, occurrences=said if len(said) > 1 else (), **fields)

    def _index(self, id: str, before: set[str], after: set[str]) -> None:
        """Update the marks by which links are followed backwards, as a record's targets change."""
        marks = self.records.marks(LINKED_FROM, before ^ after) if before != after else {}
        for target in before ^ after:
            others = [other for other in marks.get(target, ()) if other != id]
            self.records.mark(LINKED_FROM, target, [*others, id] if target in after else others or None)


def _still_says(old: Record, new: Record, record: Record, keep_paraphrases: bool) -> bool:
    if record.origin == "summary" or (old.at, old.metadata) != (new.at, new.metadata):
        return False
    question = question_of(record)
    if question and old.id not in record.sources:
        return question in new.text
    parts = stated_in(record, old.text)
    return all(part in new.text for part in parts) or (keep_paraphrases and record.text.rstrip(".") not in old.text)
