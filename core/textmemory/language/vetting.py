"""Checking an LLM's facts. It decides what lasts and what has changed, unless it plainly invents something."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from textmemory.language.claims import HOLDS_A_SECRET, Claim, Exchange, Skipped
from textmemory.language.pairs import is_limit, items_of
from textmemory.language.statements import COMMITMENT, asks_to_remember, question_before
from textmemory.language.tagger import label_chances
from textmemory.records import Record
from textmemory.text.date_words import MONTHS, WEEKDAYS, in_english
from textmemory.text.passages import last_question, sentences
from textmemory.text.secrets import MASK, has_secret, masked_answer
from textmemory.text.terms import stems

Nearness = Callable[[str, Sequence[str]], float]
"""From 0 to 1: how near in meaning a text is to the nearest of some others."""

_LONGEST = 500  # characters of a fact that the tagger reads
_OWN_LIMIT = 0.7  # a relative's limit, in an LLM's words, often has a chance near 0.5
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
    limits = [own for own in built_in if _is_standing_health(own)]
    claims, skipped, has_invented = [], [], False
    for claim in found:
        if isinstance(claim, Skipped):
            skipped.append(claim)
        elif _repeats_a_secret(claim, exchange):
            skipped.append(Skipped(HOLDS_A_SECRET, "", exchange.turn.id))
        elif _is_invented(claim, exchange, nearness):
            skipped.append(Skipped("the turn does not support the llm's fact", claim.text, exchange.turn.id))
            has_invented = True
        else:
            named = [old for old in exchange.known if old.id in claim.replaces]
            if refused := {old.id for old in named if not _is_on_its_subject(claim, old, nearness)}:
                skipped.append(Skipped("the llm's fact would replace one on another subject", claim.text))
            replaces = tuple(id for id in claim.replaces if id not in refused)
            claims.append(_rated(replace(claim, replaces=replaces), limits))
    if not claims and (has_invented or asks_to_remember(exchange.turn)):
        return [*skipped, *built_in]
    return [*claims, *skipped, *(limit for limit in limits if _is_missed(limit, claims, nearness))]


def _is_standing_health(claim: Claim) -> bool:
    return claim.category == "health" and claim.importance == "high"


def _rated(claim: Claim, limits: Sequence[Claim]) -> Claim:
    """A fact on health stands if the LLM calls it important or the tagger finds a limit in it or in the user's words.

    If it restates the user's limit, or the tagger finds one in both, it stands even where the LLM took it for a taste
    or gave it no category.
    """
    if claim.category not in ("health", "preference", None):
        return claim
    own = stems(claim.text)
    shares = [len(items & own) / len(items) for limit in limits if (items := items_of(limit.text))]
    said_as_limit, reads_as_limit = any(shares), _chance_of_limit(claim) > _OWN_LIMIT
    if 1 in shares or (said_as_limit and reads_as_limit):
        return replace(claim, category="health", importance="high")
    if claim.category == "health" and not (said_as_limit or reads_as_limit):
        return replace(claim, importance=claim.llm_importance or claim.importance)
    return claim


def _chance_of_limit(claim: Claim) -> float:
    return label_chances(claim.text[:_LONGEST])["limit"]


def _is_missed(limit: Claim, claims: Sequence[Claim], nearness: Nearness) -> bool:
    """The LLM may have put it in other words. Of a list, it may have given only a part."""
    standing = [claim.text for claim in claims if _is_standing_health(claim)]
    items = items_of(limit.text)
    if items <= stems(" ".join(claim.text for claim in claims)):
        return not standing and not items
    return not standing or _chance_of_limit(limit) > 0.5 or nearness(limit.text, standing) < _UNRELATED


def _repeats_a_secret(claim: Claim, exchange: Exchange) -> bool:
    """The turn must have one too, as an LLM's own wording may only look like one: "their password was changed"."""
    question = question_before(exchange.turn, exchange.before)
    return has_secret(claim.text) and MASK in masked_answer(exchange.turn.text, question)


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
    if (stems(claim.text) - {"user"}) & stems(source):
        return False
    # A small model copies from the reply and from the known facts.
    own = nearness(claim.text, [source[:1000], *sentences(source)[:20]])
    elsewhere = [*sentences(reply)[:10], *(fact.text for fact in exchange.known if fact.id not in claim.replaces)]
    return own < _UNRELATED or (bool(elsewhere) and nearness(claim.text, elsewhere) > own + _COPIED)


def _is_on_its_subject(claim: Claim, old: Record, nearness: Nearness) -> bool:
    if is_limit(old):
        return not items_of(old.text).isdisjoint(stems(claim.text))
    return bool(stems(old.text) & stems(claim.text)) or nearness(claim.text, [old.text]) >= _UNRELATED
