"""What a later statement does to an earlier one, by one fitted model. `training/pairs.py` writes its weights."""

import json
import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache, lru_cache
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from textmemory.language import ngrams
from textmemory.language.classifiers import MODELS, classifiers
from textmemory.language.duplicates import same
from textmemory.language.ngrams import Features
from textmemory.language.tagger import FACT_LABELS, label_chances
from textmemory.language.timing import calls_off, reschedules
from textmemory.records import Record
from textmemory.records.bookkeeping import bookkeeping, question_of, text_of
from textmemory.support.vectors import Vectors
from textmemory.text.date_words import without_dates
from textmemory.text.terms import STOP_WORDS, content_stems, stems

THRESHOLDS_FILE = MODELS / "pairs.json"

_LONGEST = 400  # characters that are read. A longer text says more than one thing, and is never replaced.
_MOST_WORDS = 30
_MOST_LINKS = 2
_HAVING_A_LIMIT = stems("allergic allergy intolerant intolerance severe mild strict diet eat take mg daily")
_CONTRACTIONS = stems("shes hes theyre cant dont doesnt")  # stop words, when they are typed with their apostrophes
_DENIAL = re.compile(
    r"\b(?:not|no|never|dont|cant|isnt|nicht|kein\w*|pas|(?:ne|nai|suis)\b.*\bplus|nao|non)\b|[不没]|な[いく]|ません"
)


class Effect(Enum):
    NONE = auto()
    UPDATES = auto()
    """It probably changes all or a part of it. Both stay, linked."""
    REPLACES = auto()


class Pair(NamedTuple):
    earlier: Record
    later: Record
    nearness: float
    """How far their cosine is from that of unrelated texts, at 0, to that of the same text, at 1."""
    vectors: tuple[Vectors, Vectors] | None = None
    """Theirs, if they added from the default embedder."""


class _Chances(NamedTuple):
    replaces: float
    changes: float
    """All of it or a part."""


class Statement(NamedTuple):
    """What the model needs to know of one side of a pair."""

    words: list[str]
    names: frozenset[str]
    stems: frozenset[str]
    subject: frozenset[str]
    """Its stems apart from dates, which unrelated plans have in common."""
    numbers: frozenset[str]
    kinds: Vectors
    """The chance of each of `FACT_LABELS`."""
    signs: tuple[str, ...]

    @property
    def form(self) -> list[str]:
        return ["NAME" if word in self.names else word for word in self.words]


@lru_cache(maxsize=2048)
def statement(text: str) -> Statement:
    text = text[:_LONGEST]
    undated = without_dates(text)
    words = [word for word in ngrams.tokens(text) if word not in ".!。"][:_MOST_WORDS]
    capitalised = " ".join(word for word in text.split()[1:] if word[:1].isupper())
    subject = [stem for stem in content_stems(undated) if len(stem) > 2 or not stem.isascii()]
    signs = {
        "denies": _DENIAL.search(ngrams.normalized(text)),
        "dated": "  " in f" {undated} ",  # a date has left a gap
        "calls off": calls_off(text),
        "moves": reschedules(text),
        "lists": {",", "and", "und", "y", "et", "e", "和"} & set(words),
        f"length {min(len(words).bit_length(), 5)}": True,
    }
    return Statement(
        words=words,
        names=frozenset(ngrams.tokens(capitalised)) - STOP_WORDS,
        stems=frozenset(stem for stem in stems(text) if not stem.isdigit()),
        subject=frozenset(stem for stem in subject if not stem.isdigit()),
        numbers=frozenset(re.findall(r"\d+", text)),
        kinds=np.array(list(label_chances(text).values())),
        signs=tuple(name for name, holds in signs.items() if holds),
    )


def features(old: Statement, new: Statement, nearness: float, vectors: tuple[Vectors, Vectors] | None) -> Features:
    """The model's input for a pair. The shipped weights depend on every name and number here."""
    shared = old.stems & new.stems
    was, now = FACT_LABELS[old.kinds.argmax()], FACT_LABELS[new.kinds.argmax()]
    was_shape, now_shape = _shape(old, new), _shape(new, old)
    dropped, added = min(len(old.subject - new.subject), 3), min(len(new.subject - old.subject), 3)
    facets = {
        "nearness": 3 * nearness,
        "known nearness": 2 * nearness if vectors else 0,
        "very near": 4 * max(nearness - 0.5, 0),
        "old covered": 2 * len(shared) / max(len(old.stems), 1),
        "new covered": 2 * len(shared) / max(len(new.stems), 1),
        "same subject": min(len(old.subject & new.subject), 2),
        "same kind": 2 * float(old.kinds @ new.kinds) ** 0.5,
        "same name": bool(old.names & set(new.words) or new.names & set(old.words)),
        "other name": bool(old.names - set(new.words) and new.names - set(old.words)),
        "same number": bool(old.numbers & new.numbers),
        "other number": bool(old.numbers - new.numbers and new.numbers - old.numbers),
        "lost number": bool(old.numbers and not new.numbers),
        "same opening": old.words[:2] == new.words[:2],
        f"differs {dropped} {added}": 1,
        "nothing shared": 2 if was != now and not old.subject & new.subject else 0,
        "any": 1,
    }
    # Each facet counts once by itself, and again in each setting, so that a linear model can weigh it by the setting.
    settings = ["", f"from {was}", *(f"old {sign}" for sign in old.signs), *(f"new {sign}" for sign in new.signs)]
    values = {
        f"{setting} {name}": value * (0.5 if setting else 1)
        for setting in settings
        for name, value in facets.items()
        if value
    }
    old_stems, new_stems = (sorted(side.stems - {name[:5] for name in side.names})[:8] for side in (old, new))
    was_words, now_words = old.form, new.form
    templates = {f"{was} {now_words}": 3, f"{was_words} {now_words}": 3, f"{was} {now_shape} {now_words[:2]}": 2}
    found = [
        ngrams.numbers(values | {f"from {was} to {now}": 1, f"openings {was_shape[:2]} {now_shape[:2]}": 0.7}),
        ngrams.numbers(templates),
        ngrams.word_runs(now_words, 2.5, "new "),
        ngrams.word_runs(was_words, 1, "old "),
        ngrams.word_runs(now_words, 2, f"after {was} "),
        ngrams.word_runs(now_words, 2.5, f"after {was_words[:3]} "),
        ngrams.bag((f"{one} {other}" for one in _runs(was_words[:5])[:6] for other in _runs(now_words[:5])[:6]), 3),
        ngrams.bag(_runs(was_shape), 2, "was "),
        ngrams.bag(_runs(now_shape), 2, "now "),
        ngrams.bag((f"{stem} {bool(dropped)} {bool(added)}" for stem in shared), 1.5, "shared "),
        ngrams.bag((f"{one} {other}" for one in old_stems for other in new_stems), 2, "pair "),
    ]
    if vectors:
        found += [ngrams.of_vector(8 * vectors[0] * vectors[1], "both")]
    return ngrams.joined(*found)


def _shape(side: Statement, other: Statement) -> list[str]:
    """Its small words, and for each of the rest only whether the other side has it: "i WORD to NAME"."""
    theirs = {word[:5] for word in other.words}

    def shape_of(word: str) -> str:
        if word in STOP_WORDS or (len(word) < 3 and word.isascii() and word != "0"):
            return word
        if word.isdigit():
            return "NUMBER"
        if word[:5] in theirs:
            return "SAME"
        return "NAME" if word in side.names else "WORD"

    return [shape_of(word) for word in side.words]


def _runs(shape: Sequence[str]) -> list[str]:
    twos = list(map(" ".join, pairwise(["^", *shape, "$"])))
    return [*twos, *map(" ".join, pairwise(twos))]


@cache
def _thresholds() -> dict[str, float]:
    return dict(json.loads(THRESHOLDS_FILE.read_bytes()))


def effects(pairs: Sequence[Pair]) -> list[Effect]:
    """What each later statement does. Only the likeliest few are linked, as each link takes a line of the block."""
    chances = [_chances(pair) for pair in pairs]
    cutoff = min(nlargest(_MOST_LINKS, (each.changes for each in chances)), default=0)
    return [_effect(pair, each, may_link=each.changes >= cutoff) for pair, each in zip(pairs, chances, strict=True)]


def _chances(pair: Pair) -> _Chances:
    old, new = text_of(pair.earlier), text_of(pair.later)
    if set(pair.earlier.sources) & set(pair.later.sources):  # one message does not change itself
        return _Chances(0, 0)
    found = classifiers()["pairs"].chances(features(statement(old), statement(new), pair.nearness, pair.vectors))
    changes = found["changed"] + found["partly"]
    if changes >= _thresholds()["link"] and same(old, new):
        return _Chances(0, 0)
    return _Chances(found["changed"], changes)


def _effect(pair: Pair, chances: _Chances, *, may_link: bool) -> Effect:
    earlier, least = pair.earlier, _thresholds()
    if chances.replaces >= least["replace"] and _may_replace(earlier, pair.later):
        return Effect.REPLACES
    return Effect.UPDATES if may_link and chances.changes >= least[_bar_to_link(pair)] else Effect.NONE


def _bar_to_link(pair: Pair) -> str:
    """What is linked to a limit or a name is in every prompt with it. The bar is highest if an LLM saw no change."""
    if pair.earlier.importance != "high" or pair.earlier.category not in ("health", "name"):
        return "link"
    return "replace" if bookkeeping(pair.later).by_llm else "link_to_limit"


def is_limit(fact: Record) -> bool:
    """Whether it is an allergy or another limit of health or diet, whatever it was stored as."""
    if fact.category == "health" and fact.importance == "high":
        return True
    return label_chances(text_of(fact)[:_LONGEST])["limit"] > 0.5


def items_of(limit: str) -> set[str]:
    """The stems of what a health limit is about, without the words for having one."""
    return {stem for stem in content_stems(limit) - _HAVING_A_LIMIT - _CONTRACTIONS if not any(map(str.isdigit, stem))}


def loses_a_limit(earlier: Record, later: Record) -> bool:
    """Whether an LLM's fact would end a health limit without naming all of it, to deny it or to add to it."""
    return bookkeeping(later).by_llm and is_limit(earlier) and not items_of(earlier.text) <= stems(later.text)


def _may_replace(earlier: Record, later: Record) -> bool:
    """An LLM's facts are for it to decide on. A health limit ends only with a denial of all of it."""
    if len(earlier.text) > _LONGEST or bookkeeping(earlier).by_llm or bookkeeping(later).by_llm:
        return False
    if earlier.text in (question_of(later) or ""):  # the later one needs it to make sense
        return False
    if not is_limit(earlier):
        return True
    old, new = statement(text_of(earlier)), statement(text_of(later))
    return "denies" in new.signs and "denies" not in old.signs and items_of(text_of(earlier)) <= new.stems
