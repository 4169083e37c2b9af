"""Telling the user's own words from those that they paste, quote or play."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from textmemory.language import ngrams
from textmemory.language.classifiers import classifiers
from textmemory.language.clauses import FIRST_PERSON, UNLIKELY, Clause, clauses, read_clauses
from textmemory.language.ngrams import Features
from textmemory.text.passages import sentences

_MOST_CLAUSES = 48
_MAY_BE_BORROWED = 0.05  # for a whole message, from which its clauses are looked at
_BESIDE_BORROWED = -3  # log-odds from which a statement is borrowed, if it adjoins one that surely is
LONGEST_SENTENCE = 600
# What is set apart by its form, in any language: fences, tags such as <attached_file>, quoted lines and quotations.
_SET_APART = re.compile(
    r"""(```|~~~|\"\"\"|\'\'\').*?(?:\1|\Z)
    | <([a-z][\w-]{2,40})(?:\ [^<>]{0,200})?>\s*+[^<]{20}.*?(?:</\2>|\Z) | ^>[^\n]*""",
    re.DOTALL | re.MULTILINE | re.VERBOSE | re.IGNORECASE,
)
_QUOTED = re.compile(
    r""""[^"]*+"|[“„][^“”„]*+[”“]|«[^«»]*+»|「[^「」]*+」|(?<!\w)['‘](?:[^'‘’\n]|['’](?=\w)){1,300}+['’]"""
)
_CODE = re.compile(r"[{}]|[=!<>]=|=>|\w\(\)|\w\[\w|\w = \S|;$|^(?:#|//|\$ )|</|\w(?:Error|Exception)\b")
_ORDER = re.compile(r".(?:always|never)\b", re.IGNORECASE)
_LONGEST_TITLE = 7  # words
CUT = "\ufffc"
"""Stands where someone else's words were."""


def frame_features(text: str, found: Sequence[Clause], index: int) -> Features:
    """What is said around a clause, apart from other statements. Borrowed words are like any others in themselves."""
    start = text.find(found[index].text)
    features = [ngrams.bag([f"colon {bool(re.search('[:：]', text[: max(start, 0)]))}"], 1)]
    for side, around in (("before ", found[:index][::-1]), ("after ", found[index + 1 :])):
        frames = [each for each in around if each.chance < 0.8][:3]
        for distance, frame in enumerate(frames):
            weight, words = (1 - frame.chance) * 0.8**distance, ngrams.tokens(frame.text)[:30]
            features += [ngrams.word_runs(words, 2 * weight, side), ngrams.of_text(frame.text[:200], weight)]
            features += [ngrams.bag({word[:5] for word in words}, 0.4 * weight * len(words) ** 0.5, "stem ")]
    return ngrams.joined(*features)


def borrowed_clauses(text: str, found: Sequence[Clause]) -> set[str]:
    """The statements that are someone else's, going both by the message as a whole and by the words around each."""
    likely = [index for index, clause in enumerate(found) if clause.chance >= UNLIKELY][:_MOST_CLAUSES]
    if not likely or len(found) == 1 or all(FIRST_PERSON.match(clause.text) for clause in found):
        return set()  # nothing introduces them as another's
    whole, model = classifiers()["other_voice"].logits(voice_features(text[:600]))[0], classifiers()["borrowed"]
    odds = {index: whole + model.logits(frame_features(text, found, index))[0] for index in likely}
    runs = ([*run] for is_likely, run in groupby(range(len(found)), odds.__contains__) if is_likely)
    return {found[i].text for run in runs if max(odds[i] for i in run) > 0 for i in run if odds[i] > _BESIDE_BORROWED}


@lru_cache(maxsize=1024)
def framing(text: str) -> str | None:
    """If a message speaks in someone else's voice, as a paste or a role-play does: the user's own words around that."""
    chance = classifiers()["other_voice"].chance(voice_features(text))
    if (own := _QUOTED.sub(" ", without_pastes(text))) != text and chance >= _MAY_BE_BORROWED:
        return own if chance >= 0.5 or CUT in own_words(text) else None
    found = list(read_clauses(list(clauses(text)), "")) if chance >= _MAY_BE_BORROWED else []
    if borrowed := borrowed_clauses(text, found):
        runs = groupby((clause.text for clause in found), borrowed.__contains__)
        return next((" ".join(run) for is_borrowed, run in runs if not is_borrowed), "")
    is_all_borrowed = chance >= 0.5 and all(clause.chance < 0.5 for clause in found)
    return " ".join(re.split("[:：\n]", text)[0].split()[:6]) if is_all_borrowed else None


def voice_features(text: str) -> Features:
    quotations = [quote[0] for quote in _QUOTED.finditer(text)]
    shapes = [
        f"quotation {len(ngrams.tokens(quote)).bit_length()} {bool(FIRST_PERSON.search(quote))}" for quote in quotations
    ]
    return ngrams.joined(
        ngrams.of_text(text), ngrams.word_runs(ngrams.tokens(text)[:6], 1, "opens "), ngrams.bag(shapes)
    )


def without_pastes(text: str) -> str:
    return _SET_APART.sub("\n", text)


def own_words(text: str) -> str:
    """Without code, and with a `CUT` for each quotation that is more than a title."""

    def unquoted(quote: re.Match[str]) -> str:
        is_speech = (
            FIRST_PERSON.search(quote[0]) or _ORDER.match(quote[0]) or len(ngrams.tokens(quote[0])) > _LONGEST_TITLE + 2
        )
        return CUT if is_speech else quote[0]

    text = _QUOTED.sub(unquoted, without_pastes(text))
    return "\n".join(each for each in sentences(text) if len(each) <= LONGEST_SENTENCE and not _CODE.search(each))
