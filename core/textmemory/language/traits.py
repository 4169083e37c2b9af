"""What kind of thing a text says, judged by its English words."""

import re
from enum import IntEnum
from functools import lru_cache, reduce
from operator import or_

from textmemory.text.date_words import MONTHS, WEEKDAYS
from textmemory.text.passages import sentences
from textmemory.text.terms import vocabulary


class Trait(IntEnum):
    """The bits of `traits`."""

    PERSONAL = 1
    PREFERENCE = 2
    TIME = 4
    NUMBER = 8
    PAST = 16
    ASKS = 32
    ONLY_ASKS = 64
    ADDRESSES = 128
    EXPLAINS = 256


LEAD = 600  # characters: a long message says what it is at its start, before anything that is pasted in

_SIGNS = {
    Trait.PERSONAL: vocabulary("i my me we our im ive"),
    Trait.PREFERENCE: vocabulary(
        """prefer dislike avoid hate love enjoy favorite favourite always never allergic aversion only refuse strongly
        fan don cannot prefers dislikes avoids hates loves enjoys likes"""
    ),
    Trait.TIME: vocabulary(
        """yesterday today tonight tomorrow ago last next recently weekend week weeks month months year years morning
        since earlier just"""
    ).union(WEEKDAYS, set(MONTHS) - {"may"}),
    Trait.ADDRESSES: vocabulary("you your u hey hi thanks wow"),
    Trait.EXPLAINS: vocabulary("because since after so why"),
    Trait.NUMBER: vocabulary("0 1 2 3 4 5 6 7 8 9 two three four five six seven eight nine ten once twice"),
}
_WORD = re.compile(r"[a-z]+|\d")
_DID = re.compile(
    r"\b(?:i|we)(?:['’]ve| have| had)?(?: just| recently| also| finally| even)? "
    r"(?:[a-z]+ed|went|got|had|made|took|saw|met|bought|was|were|been|did|won|ran|found)\b"
)
_MOST_STATEMENTS = 5


def traits(text: str) -> int:
    opening = text[:LEAD].lower()
    found = reduce(or_, map(_signs_in, opening.split()), 0)
    if found & Trait.PERSONAL and _DID.search(opening):
        found |= Trait.PAST
    if "?" in text or "？" in text:
        found |= Trait.ASKS
        if len(text) <= LEAD and not re.search(r"[.!,。！，]", text):
            found |= Trait.ONLY_ASKS
    return found


@lru_cache(maxsize=8192)
def _signs_in(chunk: str) -> int:
    words = set(_WORD.findall(chunk))
    return sum(trait.value for trait, signs in _SIGNS.items() if not words.isdisjoint(signs))


def personal_statements(text: str) -> list[str]:
    """The first few sentences in which the speaker tells of themselves."""
    return [
        sentence
        for sentence in sentences(text[: 3 * LEAD])
        if 20 < len(sentence) <= LEAD and sentence[-1] != "?" and traits(sentence) & Trait.PERSONAL
    ][:_MOST_STATEMENTS]
