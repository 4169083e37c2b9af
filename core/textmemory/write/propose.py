"""From an extractor's claims to the facts that are worth adding."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from textmemory.errors import InvalidInputError
from textmemory.language.claims import Claim, Exchange, Skipped
from textmemory.language.statements import COMMITMENT
from textmemory.lineage import Lineage
from textmemory.links import is_correction
from textmemory.read.agenda import dated
from textmemory.records import Record, new_id
from textmemory.records.bookkeeping import ZONE, bookkeeping, changed, is_quote, question_of, text_of, unhidden
from textmemory.scope import Scope, now
from textmemory.support import checks
from textmemory.text.terms import content_stems, stems
from textmemory.write.fields import checked_fields, screened

_LABELS = ("kind", "importance", "category", "happens_at", "happens_until")


class Proposal(NamedTuple):
    fact: Record
    claim: Claim


def propose(
    scope: Scope, extracted: Iterable[tuple[Exchange, Iterable[Claim | Skipped | str]]], skipped: list[Skipped]
) -> defaultdict[str, list[Proposal]]:
    """By turn id, the facts that were extracted, dated and as `before_store` leaves them."""
    facts, claims, zones = [], {}, {}
    for exchange, items in extracted:
        zone = checks.optional(checks.zone, exchange.turn.extra.get(ZONE), "A turn's zone")
        for item in items:
            if isinstance(item, Skipped):
                skipped.append(item)
                continue
            claim = Claim(item) if isinstance(item, str) else item
            fact = _fact(claim, exchange)
            facts.append(fact)
            claims[fact.id], zones[fact.id] = claim, zone or scope.options.context.timezone
    proposals = defaultdict(list)
    for fact in screened(scope, facts, skipped):
        proposals[fact.sources[0]].append(Proposal(dated(fact, zones[fact.id]), claims[fact.id]))
    if proposals:
        scope.embedder.scale()  # the reconciler needs it, and cannot call the embedder under its lock
    return proposals


def refresh_facts(lineage: Lineage, turn: Record, proposals: Sequence[Proposal], *, built_in: bool) -> list[Proposal]:
    """Set new facts against those that the turn already has, and return the ones to add.

    An old fact that nothing rests on is removed, unless it is found again. Any other stays, and is not added again in
    other words. What the `built_in` model finds removes only facts that are in the user's own words.
    """
    new = {proposal.fact.text: proposal for proposal in proposals}
    facts = [each for each in lineage.dependants([turn.id]) if turn.id in each.sources and each.origin != "summary"]
    kept, dropped = [], []
    for fact in facts:
        again = new.pop(fact.text, None)
        if not _is_removable(lineage, fact, built_in):
            kept.append(content_stems(text_of(fact)))
        elif again:
            lineage.annotate(fact, **{name: getattr(again.fact, name) for name in _LABELS})
            lineage.unsettled[fact.id] = None
        else:
            dropped.append(fact)
    lineage.remove(dropped)
    if any(bookkeeping(fact).corrected and not any(is_correction(old, fact) for old in facts) for fact in facts):
        return []  # format 1 did not keep what was corrected, so any of these may be it
    return [each for each in new.values() if not _is_covered(text_of(each.fact), kept)]


def _is_removable(lineage: Lineage, fact: Record, only_quotes: bool) -> bool:
    if fact.origin != "fact" or fact.edited or fact.hidden_at or fact.replaced_by or len(fact.sources) > 1:
        return False
    if asked_in := bookkeeping(fact).asked_in:
        question = lineage.records.one(asked_in)
        if question is None or question.hidden_at:  # without it, the fact could not be found again
            return False
    return not only_quotes or is_quote(fact) or question_of(fact) is not None


def _is_covered(text: str, kept: Sequence[set[str]]) -> bool:
    """Whether a text has all the stems of a kept fact, or the kept facts have most of its own."""
    own, known = content_stems(text), set[str]().union(*kept)
    return any(fact and fact <= stems(text) for fact in kept) or 2 * len(own & known) > len(own)


def _fact(claim: Claim, exchange: Exchange) -> Record:
    turn, before, earlier = exchange.turn, exchange.before, exchange.earlier
    if not isinstance(claim, Claim):
        raise InvalidInputError(f"An extractor must return Claim objects or strings, not {checks.brief(claim)}.")
    fields = checked_fields({name: getattr(claim, name) for name in ("text", "kind", "importance", "category")})
    time, question = now(), checks.optional(checks.text, claim.question, "question")
    fact = Record(
        id=new_id(),
        origin="fact",
        sources=(turn.id,),
        created_at=time,
        updated_at=time,
        description=question,
        embedded=(f"{question} {fields['text']}",) if question else None,
        **fields,
        **{name: getattr(turn, name) for name in ("speaker", "role", "session", "metadata", "at", "utc_offset")},
        expires_at=unhidden(turn).expires_at if turn.hidden_at else turn.expires_at,
    )
    if claim.by_llm and claim.category == COMMITMENT and exchange.reply:  # it goes with the reply that promised it
        return changed(fact, role="assistant", by_llm=True, asked_in=exchange.reply.id)
    before = earlier if question and earlier and question in earlier.text else before
    return changed(
        fact,
        quote=claim.text.rstrip(".") in turn.text and not question,
        asked_in=question and before and before.id,
        by_llm=claim.by_llm,
    )
