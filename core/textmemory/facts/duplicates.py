"""Whether two facts of one speaker are one fact.

`identical` and the checks on digits work in any language. Rewordings, negations and tenses are known in English only.
"""

import re
import unicodedata
from collections.abc import Iterable

from textmemory.facts.wording import plain
from textmemory.text.dates import MONTHS, WEEKDAYS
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
        (r"^i is (?:called|named)\b", "my name is"),
        (r"^i have a (\w+) allergy$|^i have a allergy to (\w+)$", r"i is allergic to \1\2"),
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
_DATES = frozenset([*WEEKDAYS, *MONTHS]) - {"may", "march"}
_PEOPLE = vocabulary(
    """son daughter wife husband mother father brother sister aunt uncle niece nephew grandmother grandfather grandma
    grandpa girlfriend boyfriend cousin friend colleague dog cat"""
)
_LINKS = vocabulary("is and or , a the")


def identical(a: str, b: str) -> bool:
    """Equal but for case, spacing and the punctuation at the end."""
    return _bare(a) == _bare(b)


def same(a: str, b: str) -> bool:
    """One is a mere rewording of the other, so either can stand for both."""
    return identical(a, b) or (bool(reworded := _reworded(a)) and reworded == _reworded(b))


def differs(a: str, b: str) -> bool:
    """They have another number, name, negation, tense or order of roles, so they are two facts whoever says not."""
    if same(a, b):
        return False
    one, other = plain(a), plain(b)
    return (
        _marks(one) != _marks(other)
        or not _details(one) <= _mentions(other)
        or not _details(other) <= _mentions(one)
        or _swapped(one, other)
        or _other_subject(a, b)
    )


def keeps_details(merged: str, parts: Iterable[str]) -> bool:
    """The merged text still has every number, name and negation of its parts."""
    whole = plain(merged)
    mentioned, negated = _mentions(whole), _negated(whole)
    return all(
        _details(words := plain(part)) | _subject(part) <= mentioned and (_negated(words) <= negated) for part in parts
    )


def _bare(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split()).rstrip(" .!?,;:。、।۔؟")


def _reworded(text: str) -> str:
    text = " ".join(plain(text)).casefold()
    for pattern, replacement in _REWORDINGS:
        text = pattern.sub(replacement, text)
    return text


def _negated(words: list[str]) -> bool:
    return bool(_NEGATION.search(" ".join(words).lower()))


def _marks(words: list[str]) -> tuple[bool, ...]:
    text = " ".join(words).lower()
    return tuple(bool(mark.search(text)) for mark in (_NEGATION, _FORMER, _FUTURE))


def _key(word: str) -> str:
    return word.casefold().removesuffix("'s").removesuffix("s")


def _numbers(words: list[str]) -> set[str]:
    return {number.replace(" ", "") for number in _DIGITS.findall(" ".join(words).lower().replace(",", ""))}


def _details(words: list[str]) -> set[str]:
    """The numbers, names, days and people."""
    named = {_key(word) for word in words if not word.islower() and word.lower() != word}
    return _numbers(words) | named | {_key(word) for word in words if _key(word) in _PEOPLE or word in _DATES}


def _mentions(words: list[str]) -> set[str]:
    return _numbers(words) | set(map(_key, words))


def _subject(text: str) -> set[str]:
    """The first word, where it is likely to be a name: "Anna reports to Ben", but not "Cycles to work"."""
    found = re.match(r"\s*(?!User\b)([^\W\d]+)(?:'s|’s| (?:is|has|was|and|[a-z]+(?:[^s\W]s|ed))\b)", text)
    return {_key(found[1])} if found and found[1].istitle() and terms(found[1]) and plain(text)[0] != "i" else set()


def _other_subject(a: str, b: str) -> bool:
    return not (_subject(a) <= _mentions(plain(b)) and _subject(b) <= _mentions(plain(a)))


def _swapped(one: list[str], other: list[str]) -> bool:
    """Two words have changed places around a third that relates them, or two numbers have changed order."""
    first, second = ([_key({"me": "i"}.get(word, word)) for word in words] for words in (one, other))
    place = {word: at for at, word in enumerate(dict.fromkeys(second))}
    shared = [word for word in dict.fromkeys(first) if word in place and word not in set(map(_key, _LINKS)) - {"i"}]
    order = [place[word] for word in shared]
    moved = [word for word, at, due in zip(shared, order, sorted(order), strict=True) if at != due]
    if sum(word[:1].isdigit() for word in moved) > 1:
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
