"""Reading a query: whom and when it asks about, and what kind of answer it wants. The cues are English."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from difflib import SequenceMatcher
from functools import lru_cache

from textmemory.text.dates import spans
from textmemory.text.terms import STOP_WORDS, terms

_LONGEST = 4000  # characters read from each end: a question comes before or after what is pasted with it
_MOST_TERMS = 64

_CUES = {
    "when": r"^when\b|\b(?:what|which) (?:date|day|month|year|time)|how long|how many (?:days|weeks|months|years)",
    "amount": r"how (?:many|much|long|old|often)|what time",
    "advice": r"\b(?:suggest|recommend|should i|help me|tips|advice|ideas|how (?:do|can) i|best\b|good\b)",
    "assistant": r"\byou(?:'ve| have| had)? (?:\w+ly )?(?:\w+ed|said|told|gave|wrote|made)\b|\b(?:did|have) you\b"
    r"|\byour (?:\w+ )?(?:advice|suggestion|recommendation|answer|reply)|remind me"
    r"|(?:previous|last|earlier) (?:conversation|chat)",
    "past": r"\b(?:did|was|were|had|used to|before|earlier|previous(?:ly)?"
    r"|former(?:ly)?|originally|ever|old|history)\b",
    "summary": r"summar|recap|overview",
}
_CUE_PATTERNS = {cue: re.compile(pattern) for cue, pattern in _CUES.items()}
_WORD = re.compile(r"(\w+)(?:['’]s\b)? ?")


@dataclass(frozen=True, slots=True)
class Query:
    topic: str
    """The text without speakers' names, which would match every turn that greets them."""
    terms: list[str]
    speakers: list[str]
    days: list[tuple[int, int]]
    """The dates that it names, each as its first and last ordinal."""
    cues: frozenset[str]

    @property
    def is_about_the_past(self) -> bool:
        return bool(self.cues & {"past", "when"})


def read_query(text: str, speakers: Collection[str], today: date) -> Query:
    if len(text) > 2 * _LONGEST:
        text = f"{text[:_LONGEST]}\n{text[-_LONGEST:]}"
    topic, named = _without_names(text, tuple(speakers)) if speakers else (text, [])
    found = list(dict.fromkeys(terms(topic)))
    if named and not found:
        topic, found = text, list(dict.fromkeys(terms(text)))
    if len(found) > _MOST_TERMS:
        found = found[: _MOST_TERMS // 2] + found[-_MOST_TERMS // 2 :]
    lower = text.lower()
    cues = frozenset(cue for cue, pattern in _CUE_PATTERNS.items() if pattern.search(lower))
    # "Suggest a dinner for tonight" does not ask what was said today.
    dates = [span for span in spans(text, today) if span.last < today or "advice" not in cues]
    return Query(
        topic=topic,
        terms=found,
        speakers=named,
        days=[(span.first.toordinal(), span.last.toordinal()) for span in dates],
        cues=cues,
    )


def _without_names(text: str, speakers: tuple[str, ...]) -> tuple[str, list[str]]:
    bearers = _bearers(speakers)
    named: list[str] = []

    def drop_name(match: re.Match[str]) -> str:
        word = match[1].lower()
        if word in bearers and (word not in STOP_WORDS or (match[1].istitle() and match.start())):  # "Will"
            named.extend(bearers[word])
            return ""
        return match[0]

    topic = _WORD.sub(drop_name, text)
    if not named and len(bearers) <= 50:
        capitalised = [word.lower() for word in re.findall(r"(?<= )[A-Z][a-z]{2,20}", text)[:5]]
        named = [name for part in bearers for word in capitalised if _alike(word, part) for name in bearers[part]]
    return topic, list(dict.fromkeys(named))


@lru_cache(maxsize=256)
def _bearers(speakers: tuple[str, ...]) -> dict[str, list[str]]:
    """The speakers who bear each first name, surname or one-word name."""
    bearers: dict[str, list[str]] = {}
    for speaker in speakers:
        for part in re.findall(r"\w\w+", speaker.lower()):
            bearers.setdefault(part, []).append(speaker)
    return bearers


def _alike(word: str, name: str) -> bool:
    """Whether a word is a short form or another spelling of a name."""
    return word[:2] == name[:2] and SequenceMatcher(None, word, name).ratio() >= 0.74
