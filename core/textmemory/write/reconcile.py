"""Setting a fact against those that the same speaker has: is it a duplicate, a change, or just new?

A fact is replaced by the first later one that conflicts with it, whether or not that one is still current. So the
result does not depend on the order in which turns arrive.
"""

from collections.abc import Collection, Sequence

from textmemory.filters.tree import Field, Filter, Not, Test, all_of, among, any_of, canonical
from textmemory.language.claims import Claim, Skipped
from textmemory.language.duplicates import differs, identical, same
from textmemory.language.pairs import Effect, Pair, effects, loses_a_limit
from textmemory.lineage import Lineage
from textmemory.records import Record
from textmemory.records.bookkeeping import bookkeeping, changed, text_of
from textmemory.records.origins import Can, origins_that
from textmemory.scope import Scope, now
from textmemory.stores.base import Match
from textmemory.support.vectors import Vectors
from textmemory.text.dates import Span, spans
from textmemory.text.terms import vocabulary, words
from textmemory.write.outcome import Outcome
from textmemory.write.propose import Proposal

_RIVALS, _OF_ITS_CATEGORY = 8, 6
_SHARED = "project"
_WE = vocabulary("we our wir unser unsere nous notre nuestro nuestra nosso nossa nostro nostra")
_SAME_WORDS = 0.6  # no embedder puts two texts further apart than this for their case and punctuation
_LIMIT_STAYS = "the llm's fact would replace a health limit that it names only in part, so both stay"
CURRENT = among("replaced_by", [None])


def facts_of(speaker: str | None, *, and_shared: bool = False) -> Filter:
    """What a speaker's new fact is set against. Notes count as the facts of the user who has no name.

    Facts about a project are shared by all who speak in a collection.
    """
    unexpired, own = Not(Test(Field("expires_at"), "lte", now())), among("speaker", [speaker])
    whose = any_of(own, among("category", [_SHARED])) if and_shared else own
    return all_of(unexpired, among("origin", origins_that(Can.RECONCILE)), whose)


class Reconciler:
    def __init__(self, scope: Scope, lineage: Lineage, outcome: Outcome | None = None, *, again: bool = False) -> None:
        """With `again`, the turns are old ones, so they must not overrule what the user has done since."""
        self._again = again
        self._scope, self._lineage, self._records = scope, lineage, lineage.records
        self._outcome = outcome or Outcome()

    def add(self, proposal: Proposal, vectors: Vectors, turn: Record) -> None:
        """Store a fact, or confirm the one that it repeats, and replace or link those that it changes."""
        fact, claim = changed(proposal.fact, position=turn.position), proposal.claim
        rivals = self._rivals(fact, vectors[0], {*claim.replaces, claim.same_as or ""})
        duplicates = self._duplicates(fact, claim, rivals)
        others = [rival for rival in rivals if rival.record not in duplicates]
        known = next((each for each in duplicates if canonical(each.metadata) == canonical(fact.metadata)), None)
        if known:
            self._outcome.skipped.append(Skipped("duplicate", fact.text, known.id))
            confirmed = self._lineage.confirm(known, fact)
            if fact.at >= known.at:
                self._settle(confirmed, others, ())
            return
        fact = self._lineage.add(fact, vectors)
        if duplicates:
            fact = self._lineage.share_statement(duplicates[0], fact)
        fact = self._settle(fact, others, claim.replaces)
        (self._outcome.replaced if fact.replaced_by else self._outcome.added).append(fact)

    def settle_again(self) -> None:
        """Compare the facts that have lost a link or a date with the others, as if they had just come."""
        while self._lineage.unsettled:
            id, former = self._lineage.unsettled.popitem()
            entry = self._records.entries([id]).get(id)
            if entry is None or entry.record.replaced_by or not len(entry.vectors):
                continue
            fact, vectors = entry
            rivals = self._rivals(fact, vectors[0], {former or ""})
            # Two facts that only an LLM knew to conflict still do, though the other is now the earlier.
            known = [(fact, each.record, each.score) for each in rivals if each.record.id == former]
            unexplained = known and self._effects(known) != [Effect.REPLACES]
            rivals = [rival for rival in rivals if rival.record.at != fact.at]
            self._settle(fact, rivals, [former or ""] if unexplained else [])

    def _rivals(self, fact: Record, vector: Vectors, named: set[str]) -> list[Match]:
        """The current or later facts that are near, those of its category, and those that the extractor named."""
        may_be_shared = fact.category == _SHARED or bookkeeping(fact).by_llm or not _WE.isdisjoint(words(fact.text))
        where = facts_of(fact.speaker, and_shared=may_be_shared)
        where = all_of(where, any_of(CURRENT, Test(Field("at"), "gt", fact.at)))
        found = self._records.nearest(vector, _RIVALS, where)
        if fact.category and len(found) == _RIVALS:
            found += self._records.nearest(vector, _OF_ITS_CATEGORY, all_of(where, among("category", [fact.category])))
        for record, rows in self._records.entries(named - {"", *(match.record.id for match in found)}).values():
            if where.matches(record):
                found.append(Match(record, float((rows @ vector).max())))
        rivals = {match.record.id: match for match in found if match.record.id != fact.id}
        return [match for match in rivals.values() if not bookkeeping(match.record).merged]

    def _duplicates(self, fact: Record, claim: Claim, rivals: Sequence[Match]) -> list[Record]:
        """The speaker's current facts that this one repeats. A cosine only nominates them."""
        threshold = self._scope.options.dedup_threshold

        def repeats(old: Record, cosine: float) -> bool:
            is_near = cosine >= min(threshold, _SAME_WORDS) or old.id == claim.same_as
            if not is_near or old.speaker != fact.speaker or old.replaced_by or _days_named(old) != _days_named(fact):
                return False
            texts = text_of(old), text_of(fact)
            if identical(*texts):
                return True
            if threshold == 1 or old.id in claim.replaces:
                return False
            return not differs(*texts) if old.id == claim.same_as else cosine >= threshold and same(*texts)

        return [old for old, cosine in rivals if repeats(old, cosine)] if threshold else []

    def _settle(self, fact: Record, rivals: Sequence[Match], conflicting: Collection[str]) -> Record:
        """Replace or link each rival that the fact changes, or the reverse. `conflicting` ids need no model's word."""
        rivals = sorted(rivals, key=lambda match: (match.record.at, match.record.sequence))
        pairs = [(old, fact, cosine) if old.at <= fact.at else (fact, old, cosine) for old, cosine in rivals]
        for (old, new, _), effect in zip(pairs, self._effects(pairs), strict=True):
            rival, is_earlier = (old, True) if new.id == fact.id else (new, False)
            if rival.id in conflicting and loses_a_limit(old, new):
                self._outcome.skipped.append(Skipped(_LIMIT_STAYS, new.text, old.id))
                effect = Effect.UPDATES
            elif effect is Effect.REPLACES or rival.id in conflicting:
                is_protected = self._again and is_earlier and rival.edited
                effect = Effect.UPDATES if is_protected else Effect.REPLACES
            if effect is Effect.REPLACES:
                if is_earlier and rival.replaced_by is None:
                    self._outcome.replaced.append(self._lineage.replace(rival, fact))
                elif not is_earlier and fact.replaced_by is None:
                    fact = self._insert_before(fact, rival)
            elif effect is Effect.UPDATES and is_earlier:
                self._lineage.link_update(rival, fact)
            elif effect is Effect.UPDATES:
                fact = self._lineage.link_update(fact, rival)
        return fact

    def _insert_before(self, fact: Record, successor: Record) -> Record:
        """Keep a history in order of time, when one of its middle versions comes last."""
        for other in self._lineage.predecessors(successor):
            if other.at < fact.at and self._effects([(other, fact, 1.0)]) == [Effect.REPLACES]:
                self._lineage.replace(other, fact)
        return self._lineage.replace(fact, successor)

    def _effects(self, pairs: Sequence[tuple[Record, Record, float]]) -> list[Effect]:
        scale, is_default = self._scope.embedder.known_scale(), self._scope.embedder.is_default
        entries = self._records.entries({each.id for pair in pairs for each in pair[:2]} if is_default else ())
        rows = {id: vectors[0] for id, (_, vectors) in entries.items() if len(vectors)}
        compared = []
        for old, new, cosine in pairs:
            both = (rows[old.id], rows[new.id]) if old.id in rows and new.id in rows else None
            compared.append(Pair(old, new, scale.nearness(cosine), both))
        return effects(compared)


def _days_named(fact: Record) -> list[Span]:
    """The first date in a fact, as "I ran 5 km yesterday" is another fact on another day."""
    return spans(fact.text[:1000], fact.local_at.date())[:1]
