"""Where a text tells or repeats a statement, going by its words, and cutting it out."""

import re
from collections.abc import Collection, Iterable

from textmemory.records import Record
from textmemory.records.bookkeeping import is_verbatim
from textmemory.text.passages import sentences
from textmemory.text.terms import content_stems, stems, terms
from textmemory.text.tokens import common_words

GAP = "[…]"

_MOST = 0.6
_LONGEST = 1000  # characters of a statement that are read
_TOKEN = re.compile(r"\w+(?:[-.@/:+]\w+)*")
_NAME = re.compile(r"(?<=\w )[A-Z][a-z]{2,}")
_UNSPACED = "\u0e00"  # from here on, scripts are cut into pairs of characters
# Words that name nothing, and the articles and the like of other languages, which search terms do not leave out.
_SMALL_WORDS = stems(
    """thing stuff bit anything everything
    der die das den dem ein eine einen ich bin habe mein meine meinen meiner meinem und mit von zu über dass
    el la los las un una mi mis yo soy tengo de del en que con sobre le les une je ai suis mon ma mes du des et sur
    os um uma eu sou tenho meu minha meus minhas da em il lo io sono ho mio mia miei di che 我的 私の のこ こと"""
)


def key_words(statement: str) -> set[str]:
    """The stems that another wording of a statement would have too."""
    return _keys(statement[:_LONGEST]) & (content_stems(statement[:_LONGEST]) - _SMALL_WORDS)


def rare_words(statement: str) -> set[str]:
    """Those of the key words that alone give it away: names, numbers and the like."""
    tokens = (token for token in _TOKEN.findall(statement[:_LONGEST]) if token[0] < _UNSPACED and len(token) > 2)
    rare = (token for token in tokens if not common_words().issuperset(token.lower().split("-")))
    return _keys(" ".join([*rare, *_NAME.findall(statement[:_LONGEST])])) & key_words(statement)


def has_most_of(text: str, *statements: Collection[str]) -> bool:
    """Whether a text has most of the key words of a statement, or of one of several."""
    found = stems(text)
    return any(wanted and len(found.intersection(wanted)) >= _MOST * len(wanted) for wanted in statements)


def echoes(reply: str, statement: str) -> bool:
    """Whether a reply to a statement gives it away. It may only name the subject: "I've noted your address"."""
    wanted = key_words(statement)
    return has_most_of(reply, wanted) or not stems(reply).isdisjoint(rare_words(statement) or wanted)


def span_in(fact: Record, text: str) -> tuple[int, int] | None:
    """Where a turn's text has a fact word for word, with or without its full stop."""
    bare = fact.text.rstrip(".")
    start = text.find(bare) if is_verbatim(fact) else -1
    if start < 0:
        return None
    return start, start + len(fact.text if text.startswith(fact.text, start) else bare)


def stated_in(fact: Record, text: str) -> list[str]:
    """The parts of a turn's text that a fact came from.

    For one in other words, those are the sentences that have the most of its words or, if none has any, all of it.
    """
    if span_in(fact, text):
        return [fact.text.rstrip(".")]
    wanted, rare = key_words(fact.text), rare_words(fact.text)
    shared = {sentence: stems(sentence) & wanted for sentence in sentences(text)}
    most = max(map(len, shared.values()), default=0)
    return [sentence for sentence, words in shared.items() if len(words) == most or words & rare]


def without(text: str, parts: Iterable[str], words: Collection[str]) -> str:
    """With a gap for each of the parts, and for each word that has one of these stems."""
    for part in sorted(parts, key=len, reverse=True):
        text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(part)}(?![A-Za-z0-9])", GAP, text)
    text = _TOKEN.sub(lambda token: token[0] if _keys(token[0]).isdisjoint(words) else GAP, text)
    return re.sub(rf"(?<={re.escape(GAP)}) {re.escape(GAP)}", "", text)


def _keys(text: str) -> set[str]:
    """An identifier counts only as a whole, so that "ann@old.com" is not found in "ann@new.com"."""
    found = (terms(token)[: 1 if token[0] < _UNSPACED else None] for token in _TOKEN.findall(text))
    return {term[:5] if term.isalpha() else term for some in found for term in some if len(term) > 1}
