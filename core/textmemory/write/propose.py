"""From an extractor's claims to records that could be stored."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from textmemory.errors import InvalidInputError
from textmemory.language.claims import Claim, Exchange, Skipped
from textmemory.language.statements import COMMITMENT
from textmemory.read.agenda import dated
from textmemory.records import Record, new_id
from textmemory.records.bookkeeping import ZONE, changed, unhidden
from textmemory.scope import Scope, now
from textmemory.support import checks
from textmemory.write.fields import checked_fields
from textmemory.write.screen import screened


class Proposal(NamedTuple):
    fact: Record
    claim: Claim


def propose(
    scope: Scope, said: Sequence[Exchange], found: Sequence[Iterable[Claim | Skipped | str]], skipped: list[Skipped]
) -> list[Proposal]:
    """`found` has what was extracted from each exchange."""
    claims: dict[str, Claim] = {}
    facts = []
    for exchange, items in zip(said, found, strict=True):
        for item in items:
            claim = Claim(item) if isinstance(item, str) else item
            if isinstance(claim, Skipped):
                skipped.append(claim)
            else:
                facts.append(_fact(claim, exchange))
                claims[facts[-1].id] = claim
    zones = {each.turn.id: checks.optional(checks.zone, each.turn.extra.get(ZONE), "A turn's zone") for each in said}
    facts = [
        dated(fact, zones[fact.sources[0]] or scope.options.context.zone) for fact in screened(scope, facts, skipped)
    ]
    if facts:
        scope.embedder.scale()  # the reconciler needs it, and cannot call the embedder under its lock
    return [Proposal(fact, claims[fact.id]) for fact in facts]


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
