"""What a later statement does to an earlier one, by one fitted model. `training/pairs.py` writes its weights."""

import json
import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from textmemory.language import ngrams
from textmemory.language.classifiers import MODELS, classifiers
from textmemory.language.duplicates import same
from textmemory.language.ngrams import Features
from textmemory.language.tagger import FACT_LABELS, kinds
from textmemory.language.timing import calls_off, reschedules
from textmemory.records import Record
from textmemory.records.bookkeeping import bookkeeping, text_of
from textmemory.support.vectors import Vectors
from textmemory.text.date_words import without_dates
from textmemory.text.terms import STOP_WORDS, content_stems, stems

THRESHOLDS_FILE = MODELS / "pairs.json"

_LONGEST = 400  # characters that are read. A longer text says more than one thing, and is never replaced.
_MOST_WORDS = 30
_MOST_LINKS = 2
_HAVING_A_LIMIT = stems("allergic allergy intolerant intolerance severe mild strict diet eat take mg daily")
_DENIAL = re.compile(r"\b(?:not|no|never|dont|cant|isnt|nicht|kein\w*|pas|plus|nao|non)\b|[不没]|な[いく]|ません")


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
    """Theirs, if they come from the default embedder."""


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
    signs: tuple[str, ...]

    @property
    def form(self) -> list[str]:
        return ["NAME" if word in self.names else word for word in self.words]


@lru_cache(maxsize=2048)
def statement(text: str) -> Statement:
    text = text[:_LONGEST]
    undated, words = without_dates(text), [word for word in ngrams.tokens(text) if word not in ".!。"][:_MOST_WORDS]
    signs = {
        "denies": _DENIAL.search(ngrams.normalized(text)),
        "dated": "  " in f" {undated} ",
        "calls off": calls_off(text),
        "moves": reschedules(text),
        "lists": {",", "and", "und", "y", "et", "e", "和"} & set(words),
        f"length {min(len(words).bit_length(), 5)}": True,
    }
    return Statement(
        words,
        frozenset(ngrams.tokens(" ".join(word for word in text.split()[1:] if word[:1].isupper()))) - STOP_WORDS,
        frozenset(stem for stem in stems(text) if not stem.isdigit()),
        frozenset(stem for stem in content_stems(undated) if len(stem) > 2 * stem.isascii() and not stem.isdigit()),
        frozenset(re.findall(r"\d+", text)),
        np.array(list(kinds(text).values())),
        tuple(name for name, holds in signs.items() if holds),
    )


def features(old: Statement, new: Statement, nearness: float, vectors: tuple[Vectors, Vectors] | None) -> Features:
    shared, (was, now) = old.stems & new.stems, (FACT_LABELS[side.kinds.argmax()] for side in (old, new))
    was_shape, now_shape = _shape(old, new), _shape(new, old)
    gone, come = (min(len(side.subject - other.subject), 3) for side, other in ((old, new), (new, old)))
    facets = {
        "nearness": 3 * nearness,
        "known nearness": 2 * nearness * (vectors is not None),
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
        f"differs {gone} {come}": 1,
        "nothing shared": 2 * (was != now and not old.subject & new.subject),
        "any": 1,
    }
    settings = ["", f"from {was}", *(f"old {sign}" for sign in old.signs), *(f"new {sign}" for sign in new.signs)]
    values = {
        f"{setting} {name}": value * (0.5 if setting else 1)
        for setting in settings
        for name, value in facets.items()
        if value
    }
    old_stems, new_stems = (sorted(side.stems - {name[:5] for name in side.names})[:8] for side in (old, new))
    was_words, now_words = old.form, new.form
    found = [
        ngrams.numbers(values | {f"from {was} to {now}": 1, f"openings {was_shape[:2]} {now_shape[:2]}": 0.7}),
        ngrams.numbers(
            {f"{was} {now_words}": 3, f"{was_words} {now_words}": 3, f"{was} {now_shape} {now_words[:2]}": 2}
        ),
        ngrams.word_runs(now_words, 2.5, "new "),
        ngrams.word_runs(was_words, 1, "old "),
        ngrams.word_runs(now_words, 2, f"after {was} "),
        ngrams.word_runs(now_words, 2.5, f"after {was_words[:3]} "),
        ngrams.bag((f"{one} {other}" for one in _runs(was_words[:5])[:6] for other in _runs(now_words[:5])[:6]), 3),
        *(ngrams.bag(_runs(shape), 2, side) for side, shape in (("was ", was_shape), ("now ", now_shape))),
        ngrams.bag((f"{stem} {bool(gone)} {bool(come)}" for stem in shared), 1.5, "shared "),
        ngrams.bag((f"{one} {other}" for one in old_stems for other in new_stems), 2, "pair "),
    ]
    if vectors:
        found += [ngrams.of_vector(8 * vectors[0] * vectors[1], "both")]
    return ngrams.joined(*found)


def _shape(side: Statement, other: Statement) -> list[str]:
    """Its small words, and for each of the rest only whether the other side has it: "i WORD to NAME"."""
    theirs = {word[:5] for word in other.words}
    return [
        word
        if word in STOP_WORDS or (len(word) < 3 and word.isascii() and word != "0")
        else "NUMBER"
        if word.isdigit()
        else "SAME"
        if word[:5] in theirs
        else "NAME"
        if word in side.names
        else "WORD"
        for word in side.words
    ]


def _runs(shape: Sequence[str]) -> list[str]:
    twos = list(map(" ".join, pairwise(["^", *shape, "$"])))
    return [*twos, *map(" ".join, pairwise(twos))]


@cache
def _thresholds() -> dict[str, float]:
    return dict(json.loads(THRESHOLDS_FILE.read_bytes()))


def effects(pairs: Sequence[Pair]) -> list[Effect]:
    """Only the likeliest few are linked, as each link takes a line of the block."""
    chances = list(map(_chances, pairs))
    few = sorted(chance.changes for chance in chances)[-_MOST_LINKS:]
    return [
        _effect(pair, chance, may_link=chance.changes >= few[0]) for pair, chance in zip(pairs, chances, strict=True)
    ]


def _chances(pair: Pair) -> _Chances:
    old, new = text_of(pair.earlier), text_of(pair.later)
    if set(pair.earlier.sources) & set(pair.later.sources):
        return _Chances(0, 0)
    found = classifiers()["pairs"].chances(features(statement(old), statement(new), pair.nearness, pair.vectors))
    changes = found["changed"] + found["partly"]
    return (
        _Chances(0, 0) if changes >= _thresholds()["link"] and same(old, new) else _Chances(found["changed"], changes)
    )


def _effect(pair: Pair, chances: _Chances, *, may_link: bool) -> Effect:
    earlier, least = pair.earlier, _thresholds()
    if chances.replaces >= least["replace"] and _may_replace(earlier, pair.later):
        return Effect.REPLACES
    # What is linked to a limit or a name is in every prompt with it.
    is_vital = earlier.importance == "high" and earlier.category in ("health", "name")
    return (
        Effect.UPDATES
        if may_link and chances.changes >= least["link_to_limit" if is_vital else "link"]
        else Effect.NONE
    )


def is_limit(fact: Record) -> bool:
    """Whether it is an allergy or another limit of health or diet, whatever it was stored as."""
    if fact.category == "health" and fact.importance == "high":
        return True
    return kinds(text_of(fact)[:_LONGEST])["limit"] > 0.5


def items_of(limit: str) -> set[str]:
    """The stems of what a health limit is about, without the words for having one."""
    return {stem for stem in content_stems(limit) - _HAVING_A_LIMIT if not any(map(str.isdigit, stem))}


def _may_replace(earlier: Record, later: Record) -> bool:
    """An LLM's facts are for it to decide on. A health limit ends only with a denial of all of it."""
    if len(earlier.text) > _LONGEST or bookkeeping(earlier).by_llm or bookkeeping(later).by_llm:
        return False
    if not is_limit(earlier):
        return True
    old, new = statement(text_of(earlier)), statement(text_of(later))
    return "denies" in new.signs and "denies" not in old.signs and items_of(text_of(earlier)) <= new.stems
