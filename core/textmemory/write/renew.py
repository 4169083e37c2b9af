"""Extracting from a turn that has facts already."""

from collections.abc import Sequence

from textmemory.lineage import Lineage
from textmemory.links import is_correction
from textmemory.records import Record
from textmemory.records.bookkeeping import bookkeeping, is_quote, question_of, text_of
from textmemory.text.terms import stems, telling
from textmemory.write.propose import Proposal

_LABELS = ("kind", "importance", "category", "happens_at", "happens_until")


def renewed(lineage: Lineage, turn: Record, proposals: Sequence[Proposal], *, only_quotes: bool) -> list[Proposal]:
    """Set new facts against those that the turn has, and return the ones to add.

    A fact that nothing rests on gives way. Any other stays, and is not added again in other words.
    """
    new = {proposal.fact.text: proposal for proposal in proposals}
    facts = [each for each in lineage.dependants([turn.id]) if turn.id in each.sources and each.origin != "summary"]
    kept, dropped = [], []
    for fact in facts:
        if not _gives_way(lineage, fact, only_quotes):
            kept.append(telling(text_of(fact)))
            new.pop(fact.text, None)
        elif same := new.pop(fact.text, None):
            lineage.annotate(fact, **{name: getattr(same.fact, name) for name in _LABELS})
            lineage.unsettled[fact.id] = None
        else:
            dropped.append(fact)
    lineage.remove(dropped)
    if any(bookkeeping(fact).corrected and not any(is_correction(old, fact) for old in facts) for fact in facts):
        return []  # format 1 did not keep what was corrected, so any of these may be it
    return [each for each in new.values() if not _is_told(text_of(each.fact), kept)]


def _gives_way(lineage: Lineage, fact: Record, only_quotes: bool) -> bool:
    if fact.origin != "fact" or fact.edited or fact.hidden_at or fact.replaced_by or len(fact.sources) > 1:
        return False
    asked_in = bookkeeping(fact).asked_in
    if asked_in and not ((asker := lineage.records.one(asked_in)) and not asker.hidden_at):
        return False  # its question has been evicted, so it could not be found again
    return not only_quotes or is_quote(fact) or question_of(fact) is not None


def _is_told(text: str, kept: Sequence[set[str]]) -> bool:
    words, told = telling(text), set[str]().union(*kept)
    return any(fact and fact <= stems(text) for fact in kept) or 2 * len(words & told) > len(words)
