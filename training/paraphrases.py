"""A stand-in for a strong LLM, so that the block's score also learns to weigh facts in other words than the user's."""

import re
from collections.abc import Iterator

from corpus import Chat, Mark, Message
from textmemory import Claim, Exchange
from textmemory.language.claims import Extractor
from textmemory.language.statements import category_of
from textmemory.language.tagger import FACT_LABELS, STANDING_LABELS

_THIRD_PERSON = {
    **dict.fromkeys(("i'm", "im", "i am"), "the user is"),
    **dict.fromkeys(("i've", "ive", "i have"), "the user has"),
    **dict.fromkeys(("my", "our"), "the user's"),
    **dict.fromkeys(("i", "we", "me", "us"), "the user"),
}
_FIRST_PERSON = re.compile(rf"(?i)\b(?:{'|'.join(sorted(_THIRD_PERSON, key=len, reverse=True))})\b")
# The prompt offers fewer categories than the tagger has.
_CATEGORIES = {"home": "place", "plan": "event", "diet": "health", "habit": None, "owns": None, "about": None}


def as_an_llm(chat: Chat) -> Extractor:
    """It gives the marked statements in the third person, and replaces what their marks say that they change."""
    messages, latest = {message.text: message for message in chat.messages}, dict[str, str]()

    def extract(exchange: Exchange) -> Iterator[Claim]:
        message = messages.get(exchange.turn.text, Message("user", ""))
        for mark in (mark for mark in message.marks if mark.label in FACT_LABELS):
            text, old = _reworded(message, mark), latest.get(mark.key or "") if mark.changes else None
            latest[mark.key or ""] = text
            yield Claim(
                text,
                kind="episodic" if mark.label in ("plan", "event") else "semantic",
                importance="high" if any(mark.label in group for group in STANDING_LABELS) else "medium",
                category=_CATEGORIES.get(mark.label, category_of(mark.label)),
                replaces=tuple(fact.id for fact in exchange.known if fact.text == old),
                by_llm=True,
            )

    return extract


def _reworded(message: Message, mark: Mark) -> str:
    start = max(message.text.rfind(". ", 0, max(mark.start - 2, 0)) + 1, 0) if mark.needs_context else mark.start
    text = _FIRST_PERSON.sub(lambda word: _THIRD_PERSON[word[0].lower()], message.text[start : mark.end].strip(" .!"))
    return f"{text[0].upper()}{text[1:]}." if "the user" in text else f"For the user, {text}."
