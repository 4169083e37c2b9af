"""Setting a new fact against those that the same speaker has: is it a duplicate, a change, or just new?"""

from datetime import datetime
from typing import get_args

import numpy as np

from textmemory.filters.tree import Field, Filter, Test, all_of, among, any_of, current
from textmemory.index.arrays import largest
from textmemory.language.changes import supersedes
from textmemory.language.claims import Claim, Skipped
from textmemory.language.duplicates import differs, identical, same
from textmemory.read.search import nearest
from textmemory.records import Importance, Record
from textmemory.scope import Scope, now
from textmemory.stores.base import Change, Match
from textmemory.support.vectors import Vectors
from textmemory.text.dates import spans
from textmemory.write.outcome import Outcome
from textmemory.write.propose import Proposal

_RIVALS = 12


def facts_of(speaker: str | None) -> Filter:
    """What a speaker's new fact is set against. Notes count as the facts of the user who has no name."""
    return all_of(current(now()), among("origin", ["fact", "note"]), among("speaker", [speaker]))


class Reconciler:
    """Adds facts to one change, in the order in which they were said."""

    def __init__(self, scope: Scope, change: Change, outcome: Outcome) -> None:
        self._scope, self._change, self._outcome = scope, change, outcome
        self._added: list[str] = []
        self._added_vectors = np.empty((0, 0), np.float32)

    def add(self, proposal: Proposal, vectors: Vectors, turn: Record) -> None:
        fact, claim = proposal.fact.model_copy(update={"position": turn.position}), proposal.claim
        rivals = self._rivals(fact, claim, vectors[0])
        if twin := next((rival.record for rival in rivals if self._repeats(fact, claim, rival)), None):
            self._confirm(twin, fact)
            return
        for rival, _ in sorted(rivals, key=lambda match: match.record.at):
            earlier, later = (rival, fact) if rival.at <= fact.at else (fact, rival)
            if rival.id not in claim.replaces and not supersedes(earlier.text, later.text):
                continue
            if later is fact:
                self._outcome.replaced.append(self._edit(rival, replaced_by=fact.id))
                self._mark_outdated(rival)
            elif fact.replaced_by is None:
                fact = fact.model_copy(update={"replaced_by": rival.id})
                self._mark_outdated(fact)
        fact = fact.model_copy(update={"sequence": self._change.take_sequence()})
        self._change.put(fact, vectors)
        (self._outcome.replaced if fact.replaced_by else self._outcome.added).append(fact)
        self._note_added(fact, vectors[0])

    def _rivals(self, fact: Record, claim: Claim, vector: Vectors) -> list[Match]:
        """The speaker's current facts that are near, that share a topic, or that the extractor named."""
        scope, where = self._scope, facts_of(fact.speaker)
        topics = fact.extra.get("topics", [])
        topical = any_of(*(Test(Field("extra", "topics"), "contains", topic) for topic in topics))
        found = nearest(scope, vector, _RIVALS, where)
        if topics:
            found += nearest(scope, vector, _RIVALS, all_of(where, topical))
        if self._added:
            cosines = np.einsum("ij,j->i", self._added_vectors[: len(self._added)], vector)
            near = set(largest(cosines, 2 * _RIVALS).tolist())
            for place, id in enumerate(self._added if topics else ()):
                if topical.matches(self._change.entries[id].record):
                    near.add(place)
            found += [Match(self._change.entries[self._added[place]].record, cosines[place]) for place in sorted(near)]
        named = {*claim.replaces, claim.same_as or ""} - {"", *(match.record.id for match in found)}
        for record, rows in scope.store.entries(scope.collection, named).values() if named else ():
            found.append(Match(record, float((rows @ vector).max())))
        latest = {record.id: Match(self._latest(record), cosine) for record, cosine in found}
        return [match for id, match in latest.items() if id not in self._change.erased and where.matches(match.record)]

    def _repeats(self, fact: Record, claim: Claim, rival: Match) -> bool:
        threshold, old = self._scope.options.dedup_threshold, rival.record
        if threshold == 0 or _days_named(fact.text, fact.at) != _days_named(old.text, old.at):
            return False
        if identical(old.text, fact.text):
            return True
        if threshold == 1 or old.id in claim.replaces:
            return False
        if claim.same_as == old.id:
            return not differs(old.text, fact.text)
        return rival.score >= threshold and same(old.text, fact.text)

    def _confirm(self, twin: Record, fact: Record) -> None:
        """The stored fact gains the new source, so that forgetting it reaches every turn that said it."""
        self._outcome.skipped.append(Skipped("duplicate", fact.text, twin.id))
        lasts_longer = twin.expires_at and fact.expires_at and max(twin.expires_at, fact.expires_at)
        self._edit(
            twin,
            sources=tuple(dict.fromkeys([*twin.sources, *fact.sources])),
            at=max(twin.at, fact.at),
            importance=max(twin.importance, fact.importance, key=get_args(Importance).index),
            expires_at=lasts_longer if twin.origin == "fact" else twin.expires_at,
        )

    def _latest(self, record: Record) -> Record:
        entry = self._change.entries.get(record.id)
        return entry.record if entry else record

    def _edit(self, record: Record, **fields: object) -> Record:
        store, id = self._scope.store, record.id
        entry = self._change.entries.get(id) or store.entries(self._scope.collection, [id])[id]
        edited = record.model_copy(update={**fields, "updated_at": now()})
        self._change.put(edited, entry.vectors)
        return edited

    def _mark_outdated(self, fact: Record) -> None:
        for turn in fact.sources:
            self._change.marks["outdated", turn] = fact.id

    def _note_added(self, fact: Record, vector: Vectors) -> None:
        if len(self._added) == len(self._added_vectors):
            self._added_vectors = np.resize(self._added_vectors, (2 * len(self._added) + 8, len(vector)))
        self._added_vectors[len(self._added)] = vector
        self._added.append(fact.id)


def _days_named(text: str, at: datetime) -> object:
    """The words "I ran 5 km yesterday" are another fact on another day."""
    return spans(text[:1000], at.date())[:1]
