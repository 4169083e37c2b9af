"""Reading a message: what it asks for, and whom and when it asks about. Most of the ranker's cues are English."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import product

from textmemory.language import ngrams
from textmemory.language.classifiers import Embed, classifiers, is_english
from textmemory.language.ngrams import Features
from textmemory.text.date_words import in_english
from textmemory.text.dates import Mention, Span, mentions
from textmemory.text.terms import STOP_WORDS, terms

_LONGEST = 4000  # characters read from each end: a question comes before or after what is pasted with it
_MOST_TERMS = 64

CUES = {
    "when": r"^when\b|\b(?:what|which) (?:date|day|month|year|time)|how long|how many (?:days|weeks|months|years)",
    "amount": r"how (?:many|much|long|old|often)|what time",
    "advice": r"\b(?:suggest|recommend|should i|help me|tips|advice|ideas|how (?:do|can) i|best\b|good\b)",
    "assistant": r"\byou(?:'ve| have| had)? (?:\w+ly )?(?:\w+ed|said|told|gave|wrote|made)\b|\b(?:did|have) you\b"
    r"|\byour (?:\w+ )?(?:advice|suggestion|recommendation|answer|reply|idea|tip|fix|plan)|remind me"
    r"|(?:previous|last|earlier) (?:conversation|chat)"
    r"|\b(?:empfohlen|vorgeschlagen|geraten|h(?:as|attes)t du|dein\w* (?:tipp|rat|vorschlag))\b"
    r"|\b(?:recomenda|sugeri|aconseja|diji|di)ste\b|\btu (?:consejo|idea|recomendaci|m.a(?:s|vais)\b)"
    r"|\b(?:conseillée?|recommandée?|recomendou|sugeriu|indicou|sua (?:dica|sugestão)|consigliato|suggerito)\b"
    r"|你.{0,6}(?:推荐|建议|说|给)[的过了我]|(?:教えて|勧めて|すすめて|提案して|言って)(?:くれた|た|いた)",
    "past": r"\b(?:did|was|were|had|used to|before|earlier|previous(?:ly)?"
    r"|former(?:ly)?|originally|ever|old|history)\b",
    "summary": r"summar|recap|overview",
}
_CUE_PATTERNS = {cue: re.compile(pattern) for cue, pattern in CUES.items()}
_WORD = re.compile(r"(\w+)(?:['’]s\b)? ?")


_ORDINAL = r"(\d{1,3})(?:st|nd|rd|th)"
_NUMBERED_SESSIONS = re.compile(
    rf"(?:{_ORDINAL} (?:session )?(?:to|and) (?:the |our )?)?{_ORDINAL} session"
    r"|session #?(\d{1,3})(?: (?:to|and|-) (\d{1,3}))?"
)
_SESSIONS_AGO = re.compile(r"(\d{1,3}) session (?:ago|back)|(?:session|time) before last|last (\d{1,2}) session")
_FOLLOWS_UP = 0.12  # the chance from which a message is read with the exchange before it
_EARLIER_CHARS = 200


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    topic: str
    """What to search for: without speakers' names, which would match every turn that greets them, and for a
    follow-up, with the exchange that it follows."""
    terms: list[str]
    speakers: list[str]
    dates: list[Mention]
    sessions: range
    """The sessions that it names by number, as indexes into a list of them, oldest first."""
    cues: frozenset[str]
    intents: Mapping[str, float]
    """The chance of each label that training/README.md describes."""
    is_english: bool
    days: tuple[Span, ...]
    """When the answer was probably said."""

    def asks(self, *intents: str) -> float:
        return sum(self.intents[intent] for intent in intents)

    @property
    def names_a_time(self) -> bool:
        return bool(self.dates or self.sessions)

    @property
    def is_about_the_past(self) -> bool:
        return bool(self.cues & {"past", "when"}) or self.asks("past") > 0.5


def read_query(text: str, earlier: Sequence[str], speakers: Collection[str], today: date, embed: Embed | None) -> Query:
    if len(text) > 2 * _LONGEST:
        text = f"{text[:_LONGEST]}\n{text[-_LONGEST:]}"
    topic, named = _without_names(text, tuple(speakers)) if speakers else (text, [])
    topic = topic if terms(topic) else text
    english = is_english(text)
    embed = embed if english else None
    features = _features(text, topic, embed)
    intents = classifiers()["intent"].chances(features)
    if earlier and _follows_up(text, features, intents):
        topic = " ".join([*(each[:_EARLIER_CHARS] for each in earlier), topic])
        together = classifiers()["intent"].chances(_features(topic, topic, embed))
        intents = {name: (chance + together[name]) / 2 for name, chance in intents.items()}
    if named:  # a question about someone in the chat is neither general knowledge nor a call for advice
        intents |= {"recall": intents["recall"] + intents["general"] + intents["personal"], "general": 0, "personal": 0}
    found = list(dict.fromkeys(terms(topic)))
    if len(found) > _MOST_TERMS:
        found = found[: _MOST_TERMS // 2] + found[-_MOST_TERMS // 2 :]
    lower, dates = text.lower(), mentions(text, today)
    cues = frozenset(cue for cue, pattern in _CUE_PATTERNS.items() if pattern.search(lower))
    # "Suggest a dinner for tonight" does not ask what was said today.
    days = tuple(span for each in dates for span in each.readings if span.last < today or "advice" not in cues)
    return Query(text, topic, found, named, dates, _sessions(text), cues, intents, english, days)


def _features(text: str, topic: str, embed: Embed | None) -> Features:
    ends = text if len(text) <= 600 else f"{text[:300]} {text[-300:]}"
    return ngrams.with_vector(ngrams.of_text(ends), embed(topic) if embed else None)


def _follows_up(text: str, features: Features, intents: Mapping[str, float]) -> bool:
    """Whether a message takes its subject from the exchange before it."""
    if sum(intents[name] for name in ("profile", "resume", "period", "agenda")) > 0.6:  # these need no subject
        return False
    if classifiers()["follow_up"].chance(features) > _FOLLOWS_UP:
        return True
    return not terms(_CUE_PATTERNS["advice"].sub("", text.lower()))  # "any tips?"


def _sessions(text: str) -> range:
    text = in_english(text[:600])
    if found := _NUMBERED_SESSIONS.search(text):
        numbers = [int(number) for number in found.groups() if number]
        return range(max(min(numbers) - 1, 0), max(numbers))
    if found := _SESSIONS_AGO.search(text):
        if found[2]:  # "the last 3 sessions"
            return range(-int(found[2]), 0)
        ago = int(found[1] or 2)
        return range(-ago, min(1 - ago, 0))
    return range(0)


def _without_names(text: str, speakers: tuple[str, ...]) -> tuple[str, list[str]]:
    """The text without the speakers' names, and the speakers whom it names, even by a short form or a misspelling."""
    by_name = _speakers_by_name(speakers)
    named: list[str] = []

    def drop_name(match: re.Match[str]) -> str:
        word = match[1].lower()
        if word in by_name and (word not in STOP_WORDS or (match[1].istitle() and match.start())):  # "Will"
            named.extend(by_name[word])
            return ""
        return match[0]

    topic = _WORD.sub(drop_name, text)
    if not named and len(by_name) <= 50:
        capitalised = [word.lower() for word in re.findall(r"(?<= )[A-Z][a-z]{2,20}", text)[:5]]
        for name, word in product(by_name, capitalised):
            if word[:2] == name[:2] and SequenceMatcher(None, word, name).ratio() >= 0.74:
                named += by_name[name]
    return topic, list(dict.fromkeys(named))


@lru_cache(maxsize=256)
def _speakers_by_name(speakers: tuple[str, ...]) -> dict[str, list[str]]:
    """The speakers who have each first name, surname or one-word name."""
    by_name: dict[str, list[str]] = {}
    for speaker in speakers:
        for part in re.findall(r"\w\w+", speaker.lower()):
            by_name.setdefault(part, []).append(speaker)
    return by_name
