"""Whether two facts of one speaker are one fact.

`identical` and the checks on digits work in any language. Rewordings, negations and tenses are known in English only.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

from textmemory.language.wording import VERBS, plain
from textmemory.text.date_words import MONTHS, WEEKDAYS
from textmemory.text.terms import terms, vocabulary

_REWORDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^(?:(?:by the way|btw|fyi|oh|well|so|yes|and|please|remember(?: that)?|as i said) (?:, |: )?)+", ""),
        (r"(?<!not )\b(?:really|absolutely|truly|actually|currently|definitely|totally|also|still) ", ""),
        (r" (?:, )?(?:too|as well|please)$", ""),
        (r"^i work as\b", "i is"),
        (r"^i work for\b|^i is employed (?:at|by)\b", "i work at"),
        (r"^i (?:reside|is living|is based) in\b", "i live in"),
        (r"^i (?:love|enjoy|adore|is a (?:big |huge )?fan of)\b", "i like"),
        (r"^i (?:dislike|do not enjoy)\b", "i do not like"),
        (r"^(i like .+) (?:so much|very much|a lot)$", r"\1"),
        (r"(?<=^i like )to (\w+?)e?\b|(?<=^i like )(\w{3,})ing\b", r"\1\2ing"),
        (r"^(i have a \w+) called\b", r"\1 named"),
        (r"^i is (?:called|named)\b", "my name is"),
        (r"^i have a (\w+) allergy$|^i have a allergy to (\w+)$", r"i is allergic to \1\2"),
        (r"^(i is allergic to \w+)s$", r"\1"),
        (r"^i is a (?=(?:vegan|vegetarian)$)", "i is "),
        (r"(?<=[a-z]) , (?=[a-z])", " "),
    ]
]
_NEGATION = re.compile(
    r"\b(?:not|no|never|none|nothing|neither|nor|without|non|dislike|hate|detest|avoid|quit|stopped|gave up)\b"
)
_FORMER = re.compile(r"\b(?:(?<!is )used to|formerly|former|previously|ex|was(?! born)|were|lived|worked|had|owned)\b")
_FUTURE = re.compile(r"\b(?:will|might|going to|plan(?:s|ning)? to|want to|hopes? to)\b")
_DIGITS = re.compile(r"(?:- )?\d+(?:[.:]\d+)*(?: ?[ap]m\b)?")
# Names that are often typed in lower case.
_PROPER = frozenset([*WEEKDAYS, *MONTHS]) - {"may", "march"}
_PEOPLE = vocabulary(
    """son daughter wife husband mother father brother sister aunt uncle niece nephew grandmother grandfather grandma
    grandpa girlfriend boyfriend cousin friend colleague dog cat"""
)
_OPENING = re.compile(
    r"\s*(?!User\b)([^\W\d]++)(?<!ing)"
    rf"(?:['’]s| (?:is|has|was|(?:{'|'.join(sorted(VERBS))})s)|(?<!s) (?:and|[a-z]+(?:[^s\W]s|ed)))\b"
)
_BEFORE_A_PLACE = ("in", "from")  # which may be typed in lower case
_LINKS = vocabulary("is and or , a the my")


def identical(a: str, b: str) -> bool:
    """Equal but for case, spacing and the punctuation at the end."""
    return _bare(a) == _bare(b)


def same(a: str, b: str) -> bool:
    """One is a mere rewording of the other, so either can stand for both."""
    return identical(a, b) or (bool(reworded := _reworded(a)) and reworded == _reworded(b))


def differs(a: str, b: str) -> bool:
    """They have another number, name, negation, tense or order of roles, which makes them two facts."""
    if same(a, b):
        return False
    one, other = plain(a), plain(b)
    return (
        any(_has(mark, one) != _has(mark, other) for mark in (_NEGATION, _FORMER, _FUTURE))
        or not _details(one) | _subject(a) <= _mentions(other)
        or not _details(other) | _subject(b) <= _mentions(one)
        or _swapped(one, other)
    )


def keeps_details(merged: str, parts: Iterable[str]) -> bool:
    """The merged text still has every number, name and negation of its parts, and no negation of its own."""
    whole = plain(merged)
    read = {part: plain(part) for part in parts}
    details = {detail for part, words in read.items() for detail in _details(words) | _subject(part)}
    negated = any(_has(_NEGATION, words) for words in read.values())
    return bool(whole) and details <= _mentions(whole) and _has(_NEGATION, whole) == negated


def _bare(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split()).rstrip(" .!?,;:。、।۔؟")


def _reworded(text: str) -> str:
    text = " ".join(plain(text)).casefold()
    for pattern, replacement in _REWORDINGS:
        text = pattern.sub(replacement, text)
    return text


def _has(pattern: re.Pattern[str], words: list[str]) -> bool:
    return bool(pattern.search(" ".join(words).lower()))


def _key(word: str) -> str:
    return word.casefold().removesuffix("'s").removesuffix("s") or word


def _numbers(words: list[str]) -> set[str]:
    return {number.replace(" ", "") for number in _DIGITS.findall(" ".join(words).lower().replace(",", ""))}


def _details(words: list[str]) -> set[str]:
    """The numbers, names, days and people."""
    named = {_key(word) for word in words if not word.islower() and word.lower() != word}
    named |= {_key(word) for before, word in pairwise(words) if before in _BEFORE_A_PLACE and terms(word)}
    return _numbers(words) | named | {_key(word) for word in words if _key(word) in _PEOPLE or word in _PROPER}


def _mentions(words: list[str]) -> set[str]:
    return _numbers(words) | set(map(_key, words))


def _subject(text: str) -> set[str]:
    """The first word, where it is likely to be a name: "Anna reports to Ben", but not "Cycles to work"."""
    found = _OPENING.match(text)
    name = found[1] if found else ""
    return {_key(name)} if name.istitle() and terms(name) and _key(name) not in VERBS else set()


def _swapped(one: list[str], other: list[str]) -> bool:
    """Two words have changed places around a third that relates them, or two names or numbers have."""
    first, second = ([_key({"me": "i"}.get(w, w)) for w in words if w not in _LINKS] for words in (one, other))
    index_of = {word: at for at, word in enumerate(dict.fromkeys(second))}
    shared = [word for word in dict.fromkeys(first) if word in index_of]
    order = [index_of[word] for word in shared]
    moved = [word for word, at, due in zip(shared, order, sorted(order), strict=True) if at != due]
    names = (_details(one) | _details(other)).intersection(moved)
    if len(names) > 1 and ("and" not in one or any(name[0].isdigit() for name in names)):
        return True
    # A word with a later one before it and an earlier one after it is the middle of a reversal.
    highest = middle = -1
    for at in order:
        if at < middle:
            return True
        if at < highest:
            middle = max(middle, at)
        highest = max(highest, at)
    return False
