"""From an extractor's claims to records that could be stored."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from textmemory.errors import InvalidInputError
from textmemory.language.claims import Claim, Exchange, Skipped
from textmemory.read.agenda import dated
from textmemory.records import Record, new_id
from textmemory.records.bookkeeping import changed
from textmemory.scope import Scope, now
from textmemory.support import checks
from textmemory.write.fields import checked_fields
from textmemory.write.screen import screened


class Proposal(NamedTuple):
    fact: Record
    claim: Claim


def exchanges(turns: Sequence[Record]) -> list[Exchange]:
    """One for each user turn in a run of turns."""
    turns = [turn for turn in turns if turn.role != "tool"]
    return [
        Exchange(turn, before, after if after and after.role == "assistant" else None)
        for before, turn, after in zip([None, *turns], turns, [*turns[1:], None], strict=False)
        if turn.role == "user"
    ]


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
    facts = dated(scope, screened(scope, facts, skipped))
    if facts:
        scope.embedder.scale()  # the reconciler needs it, and cannot call the embedder under its lock
    topics = scope.options.understanding.topics([fact.text for fact in facts])
    return [Proposal(changed(fact, topics=some), claims[fact.id]) for fact, some in zip(facts, topics, strict=True)]


def _fact(claim: Claim, exchange: Exchange) -> Record:
    turn, before = exchange.turn, exchange.before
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
        **{
            name: getattr(turn, name)
            for name in ("speaker", "role", "session", "metadata", "at", "utc_offset", "expires_at")
        },
    )
    return changed(
        fact, quote=claim.text.rstrip(".") in turn.text and not question, asked_in=question and before and before.id
    )
