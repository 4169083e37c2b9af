"""From an extractor's claims to records that could be stored."""

from collections.abc import Sequence
from typing import NamedTuple

from textmemory.errors import InvalidInputError
from textmemory.language.claims import Claim, Exchange, Extractor, Skipped
from textmemory.records import Record
from textmemory.scope import Scope, now
from textmemory.support import checks
from textmemory.write.notes import checked_fields, new_id
from textmemory.write.screen import screened
from textmemory.write.versions import topics_of


class Proposal(NamedTuple):
    fact: Record
    claim: Claim


def exchanges(turns: Sequence[Record]) -> list[Exchange]:
    """One for each user turn in a run of turns."""
    return [
        Exchange(turn, before, after if after and after.role == "assistant" else None)
        for before, turn, after in zip([None, *turns], turns, [*turns[1:], None], strict=False)
        if turn.role == "user"
    ]


def propose(scope: Scope, extractor: Extractor, said: Sequence[Exchange], skipped: list[Skipped]) -> list[Proposal]:
    claims: dict[str, Claim] = {}
    facts = []
    for exchange in said:
        for item in checks.many(extractor(exchange), "What an extractor returns"):
            claim = Claim(item) if isinstance(item, str) else item
            if isinstance(claim, Skipped):
                skipped.append(claim)
            else:
                facts.append(_fact(claim, exchange.turn))
                claims[facts[-1].id] = claim
    return [
        Proposal(fact.model_copy(update={"extra": fact.extra | topics_of(fact.text)}), claims[fact.id])
        for fact in screened(scope, facts, skipped)
    ]


def _fact(claim: Claim, turn: Record) -> Record:
    if not isinstance(claim, Claim):
        raise InvalidInputError(f"An extractor must return Claim objects or strings, not {checks.brief(claim)}.")
    fields = checked_fields({name: getattr(claim, name) for name in ("text", "kind", "importance", "category")})
    # The first word may be a subject that was repeated when a sentence was split.
    is_quote = claim.text.partition(" ")[2].rstrip(".") in turn.text and " " in claim.text
    time = now()
    return Record(
        id=new_id(),
        origin="fact",
        sources=(turn.id,),
        created_at=time,
        updated_at=time,
        extra={"quote": True} if is_quote else {},
        **fields,
        **{name: getattr(turn, name) for name in ("speaker", "role", "session", "metadata", "at", "expires_at")},
    )
