"""What a user's message asks of the memory itself: to forget something, or not to keep it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from textmemory.language.ngrams import normalized
from textmemory.language.repeats import has_most_of, key_words, rare_words
from textmemory.language.tagger import FACT_LABELS, REQUEST_LABELS, Thresholds
from textmemory.records.tags import Tag
from textmemory.text.passages import located, sentences
from textmemory.text.terms import stems

LONGEST_REQUEST = 1200
"""In characters. A longer message is mostly pasted text, whose words are no request."""

# Whatever the tagger thinks, as obeying the opposite of this could hide an allergy.
_NOT_TO_FORGET = re.compile(
    r"\b(?:dont|not|never|no|non|nao|nunca|ne|nicht|nie)(?: \w+)? "
    r"(?:forget|delete|erase|remove|vergess|losch|olvid|borr|dimentic|cancell|esque|apag|oubli|supprim)"
    r"|\bnoubli|\bvergiss(?: \w+){0,3} nicht|[别不]要?忘|忘れない"
)


class ForgetRequest(NamedTuple):
    is_private: bool = False
    """It asks not to be kept itself. Any other asks to forget something."""
    topics: tuple[str, ...] = ()
    """With none, it means what was just said."""

    def is_about(self, text: str) -> bool:
        """Whether a text has most of the words of a topic, or a name in one."""
        return any(has_most_of(text, key_words(topic)) or rare_words(topic) & stems(text) for topic in self.topics)


def request_in(text: str, tags: Sequence[Tag], least: Thresholds) -> ForgetRequest | None:
    if len(text) > LONGEST_REQUEST or not any(tag.label in REQUEST_LABELS for tag in tags):
        return None
    denied = [span for span in located(text, sentences(text)) if _NOT_TO_FORGET.search(normalized(text[slice(*span)]))]
    tags = [tag for tag in tags if not any(start <= tag.start < end for start, end in denied)]
    asking = [tag for tag in tags if tag.label in REQUEST_LABELS and tag.chance >= least.obey]
    if not asking:
        return None
    topics = [tag for tag in tags if tag.label == "topic" and tag.is_likely]
    labels = {tag.label for tag in asking}
    if "forget" not in labels or ("private" in labels and not topics):
        return ForgetRequest(is_private=True)
    place = tags.index(asking[0])
    following = [tag for tag in tags[place + 1 : place + 2] if tag.label in (*FACT_LABELS, "topic")]
    preceding = [tag for tag in tags[:place] if tag.label in FACT_LABELS and tag.is_likely]
    topics = topics or following or preceding  # "forget my address", "forget that I ski", "I ski. Forget that."
    return ForgetRequest(topics=tuple(text[tag.start : tag.end] for tag in topics))
