"""Checking an LLM's facts. It decides what lasts and what has changed, unless it plainly invents something."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from textmemory.language.claims import Claim, Exchange, Skipped
from textmemory.language.pairs import is_limit, items_of
from textmemory.language.statements import COMMITMENT, asks_to_remember
from textmemory.language.tagger import kinds
from textmemory.records import Record
from textmemory.text.date_words import MONTHS, WEEKDAYS, in_english
from textmemory.text.passages import last_question, sentences
from textmemory.text.terms import stems, telling

Nearness = Callable[[str, Sequence[str]], float]
"""From 0 to 1: how near in meaning a text is to the nearest of some others."""

_UNRELATED = 0.15
_COPIED = 0.3  # how much nearer to something else than to the turn
_NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-Ý]\w{2,}(?: [A-ZÀ-Ý]\w+)*")
_DATE = re.compile(
    rf"\b(?:19|20)\d\d\b(?:-\d\d){{0,2}}|(?:\d\d?\w* )?(?:{'|'.join([*MONTHS, *WEEKDAYS])})s?(?: \d\d?\w*)?|\d\d?:\d\d",
    re.I,
)


def vetted(
    found: Iterable[Claim | Skipped], exchange: Exchange, built_in: Sequence[Claim], nearness: Nearness
) -> list[Claim | Skipped]:
    """The LLM's facts, and any health limit that it missed.

    The built-in facts stand in if it invented them all, or gave none where the user asked to have one remembered.
    """
    found = list(found)
    checked = [
        each for item in found for each in (_checked(item, exchange, nearness) if isinstance(item, Claim) else [item])
    ]
    claims = [item for item in checked if isinstance(item, Claim)]
    if not claims and (asks_to_remember(exchange.turn) or any(isinstance(item, Claim) for item in found)):
        return [*checked, *built_in]
    of_health = [claim for claim in claims if claim.category == "health"]
    told = stems(" ".join(claim.text for claim in claims))
    limits = [own for own in built_in if (own.category, own.importance) == ("health", "high")]
    return [*checked, *(own for own in limits if _is_missed(own, told, of_health, nearness))]


def _is_missed(limit: Claim, told: set[str], of_health: Sequence[Claim], nearness: Nearness) -> bool:
    """The LLM may have put it in other words. Of a list, it may have told only a part."""
    items = items_of(limit.text)
    if items <= told:
        return not of_health and not items
    return (
        not of_health
        or kinds(limit.text)["limit"] > 0.5
        or nearness(limit.text, [c.text for c in of_health]) < _UNRELATED
    )


def _checked(claim: Claim, exchange: Exchange, nearness: Nearness) -> Iterator[Claim | Skipped]:
    if _is_invented(claim, exchange, nearness):
        yield Skipped("the turn does not support the llm's fact", claim.text, exchange.turn.id)
        return
    doubtful = {old.id for old in exchange.known if old.id in claim.replaces and not _may_replace(claim, old, nearness)}
    if doubtful:
        yield Skipped("the llm's fact would replace a health limit, or a fact on another subject", claim.text)
    yield replace(claim, replaces=tuple(id for id in claim.replaces if id not in doubtful))


def _is_invented(claim: Claim, exchange: Exchange, nearness: Nearness) -> bool:
    """It has a name or a number that the LLM was never shown, or it has nothing to do with the turn."""
    turn, before, reply = (each.text if each else "" for each in (exchange.turn, exchange.before, exchange.reply))
    everything = " ".join([turn, before, reply, exchange.turn.speaker or "", "User", *(f.text for f in exchange.known)])
    undated = _DATE.sub(" ", claim.text)  # the model is asked to work dates out
    shown = f"{everything.lower()} {in_english(everything)}".replace(",", "").replace(" ", "")
    if any(number not in shown for number in re.findall(r"\d{3,}", undated.replace(",", ""))):
        return True
    for name in _NAME.findall(undated):  # one word of it will do, as the LLM may know a car's make
        if not any(word[:5] in shown for word in re.findall(r"\w+", in_english(name))):
            return True
    source = f"{turn} {reply if claim.category == COMMITMENT else last_question(before)}"
    if telling(undated) & stems(source):
        return False
    # A small model copies from the reply and from the known facts.
    own = nearness(claim.text, [source[:1000], *sentences(source)[:20]])
    elsewhere = [*sentences(reply)[:10], *(fact.text for fact in exchange.known if fact.id not in claim.replaces)]
    return own < _UNRELATED or (bool(elsewhere) and nearness(claim.text, elsewhere) > own + _COPIED)


def _may_replace(claim: Claim, old: Record, nearness: Nearness) -> bool:
    if is_limit(old):  # only by a fact that names all of it, to deny it or to add to it
        return items_of(old.text) <= stems(claim.text)
    return bool(stems(old.text) & stems(claim.text)) or nearness(claim.text, [old.text]) >= _UNRELATED
