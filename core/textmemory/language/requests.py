"""What a user's message asks of the memory itself: to forget something, or not to keep it."""

from collections.abc import Sequence
from typing import NamedTuple

from textmemory.language.repeats import key_words, rare_words, tells
from textmemory.language.tagger import FACT_LABELS, REQUEST_LABELS, Thresholds
from textmemory.records.tags import Tag
from textmemory.text.terms import stems

LONGEST_REQUEST = 1200
"""In characters. A longer message is mostly pasted text, whose words are no request."""


class Request(NamedTuple):
    is_private: bool = False
    """It asks not to be kept itself. Any other asks to forget something."""
    topics: tuple[str, ...] = ()
    """With none, it means what was just said."""

    def is_about(self, text: str) -> bool:
        """Whether a text has most of the words of a topic, or a name in one."""
        return any(tells(text, key_words(topic)) or rare_words(topic) & stems(text) for topic in self.topics)


def request_in(text: str, tags: Sequence[Tag], least: Thresholds) -> Request | None:
    if len(text) > LONGEST_REQUEST or not any(tag.label in REQUEST_LABELS and tag.chance >= least.obey for tag in tags):
        return None
    labels = [tag.label if tag.chance >= min(least.obey, 0.5) else None for tag in tags]
    topics = [tag for tag, label in zip(tags, labels, strict=True) if label == "topic"]
    if "forget" not in labels or ("private" in labels and not topics):
        return Request(is_private=True)
    # As in "forget that I have asthma".
    following = tags[labels.index("forget") + 1 :][:1]
    topics = topics or [tag for tag in following if tag.label in (*FACT_LABELS, "topic")]
    return Request(topics=tuple(text[tag.start : tag.end] for tag in topics))
