"""Checking an LLM's facts against their turn, so that a weak model does no worse than none."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from textmemory.language.bearing import is_limit
from textmemory.language.claims import Claim, Exchange, Skipped
from textmemory.language.statements import own_words
from textmemory.records import Record
from textmemory.text.date_words import MONTHS, WEEKDAYS
from textmemory.text.passages import last_question, sentences
from textmemory.text.terms import stems, telling

Nearness = Callable[[str, Sequence[str]], float]
"""From 0 to 1: how near in meaning a text is to the nearest of some others."""

_SHARE = 0.5  # of a fact's words, which then need no support in meaning
_NEAR = 0.35
_RELATED = 0.25
_DATE = re.compile(rf"\d{{4}}(?:-\d\d){{0,2}}|(?:\d\d?\w* )?(?:{'|'.join([*MONTHS, *WEEKDAYS])})(?: \d\d?\w*)?", re.I)


def vetted(
    found: Iterable[Claim | Skipped], exchange: Exchange, built_in: Sequence[Claim], nearness: Nearness
) -> list[Claim | Skipped]:
    """The LLM's facts that the turn supports, and those of the built-in model's that it missed."""
    checked = [
        each for item in found for each in (_checked(item, exchange, nearness) if isinstance(item, Claim) else [item])
    ]
    claims = [item for item in checked if isinstance(item, Claim)]
    for own in built_in:
        words, stands = telling(own.text), own.importance == "high"
        told = [claim for claim in claims if claim.importance == "high" or not stands]
        covered = words.intersection(stem for claim in told for stem in stems(claim.text))
        if not told or len(covered) < len(words) * (1 if stands else _SHARE):
            checked.append(own)
    return checked


def _checked(claim: Claim, exchange: Exchange, nearness: Nearness) -> Iterator[Claim | Skipped]:
    if not _is_supported(claim.text, exchange, nearness):
        yield Skipped("the turn does not support the llm's fact", claim.text, exchange.turn.id)
        return
    doubtful = {old.id for old in exchange.known if old.id in claim.replaces and not _may_replace(claim, old, nearness)}
    if doubtful:
        yield Skipped("the llm's fact would replace a health limit, or a fact on another subject", claim.text)
    yield replace(claim, replaces=tuple(id for id in claim.replaces if id not in doubtful))


def _is_supported(text: str, exchange: Exchange, nearness: Nearness) -> bool:
    turn, question = own_words(exchange.turn), last_question(exchange.before.text) if exchange.before else ""
    said = stems(f"{turn} {question} {exchange.turn.speaker or ''}")
    undated = _DATE.sub(" ", text)  # the model is asked to work dates out
    known = stems(" ".join(fact.text for fact in exchange.known)) | stems(
        exchange.before.text if exchange.before else ""
    )
    details = stems(" ".join(word for word in undated.split()[1:] if word[:1].isupper() or word[:1].isdigit()))
    if {detail for detail in details - said - known - stems("User") if not detail.isdigit() or len(detail) > 2}:
        return False
    words = telling(undated)
    if words and len(words & said) >= _SHARE * len(words):
        return True
    # In other words, it must be nearer to the turn than to anything else that it could have been copied from.
    elsewhere = [*(sentences(exchange.reply.text)[:10] if exchange.reply else ()), *(f.text for f in exchange.known)]
    own = nearness(text, [f"{question} {turn[:1000]}", *sentences(turn)[:20]])
    return own >= _NEAR and (not elsewhere or own >= nearness(text, elsewhere) - 0.1)


def _may_replace(claim: Claim, old: Record, nearness: Nearness) -> bool:
    if is_limit(old):  # only by a fact that names all of it, to deny it or to add to it
        return telling(old.text) <= stems(claim.text)
    return bool(stems(old.text) & stems(claim.text)) or nearness(claim.text, [old.text]) >= _RELATED
