"""How a later statement bears on an earlier one, by a learned model that also listens to the rules in `changes`."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from textmemory.language import changes, duplicates, ngrams
from textmemory.language.classifiers import classifiers
from textmemory.language.ngrams import Features
from textmemory.language.tagger import FACT_LABELS, kinds
from textmemory.language.timing import calls_off, reschedules
from textmemory.records import Record
from textmemory.records.bookkeeping import question_of, text_of
from textmemory.support.vectors import Vectors
from textmemory.text.date_words import without_dates
from textmemory.text.terms import stems, telling, terms

CLEAR = 0.6
"""The chance from which the earlier statement is replaced."""
FAIR = 0.01
"""The chance from which the two are linked."""
_FAIR_IF_STANDING = {"instruction": 0.08, "health": 0.2, "name": 0.2}  # the later one is then in every prompt too
_FAIR_AT_MOST = 0.4
_FAIR_IF_WEAK = 0.2  # if they share no word, and the later one does not sound like a change
_ON_ONE_SUBJECT = 0.05  # of that chance is enough, if a change shares a word with the earlier statement
_A_HANDFUL, _FEW_RECORDS = 20, 400
_SOUNDS_LIKE_A_CHANGE = 0.3
_MOST_LINKS = 2
_LONGEST = 400  # characters that are read
_DENIAL = re.compile(r"\b(?:not|no|never|dont|cant|isnt|nicht|kein\w*|pas|plus|nao|non)\b|[不没]|な[いく]|ません")


class Bearing(Enum):
    """What a later statement does to an earlier one."""

    NONE = auto()
    PROBABLY_UPDATES = auto()
    REPLACES = auto()


class Pair(NamedTuple):
    earlier: Record
    later: Record
    nearness: float
    """How far their cosine is from that of unrelated texts, at 0, to that of the same text, at 1."""
    vector: Vectors | None = None
    """The later one's, if it comes from the default embedder."""


class Statement:
    """What the model needs to know of one side of a pair."""

    def __init__(self, text: str, vector: Vectors | None = None) -> None:
        self.text, models = text, classifiers()
        features = ngrams.of_text(lead := text[:_LONGEST])
        self.foreign = models["foreign"].chance(features)
        features = ngrams.with_vector(features, vector if self.foreign < 0.5 else None)
        self.change = models["change"].chance(features)
        self.categories = np.array(list(kinds(lead).values()))
        self.category = FACT_LABELS[int(self.categories.argmax())]
        self.words = list(dict.fromkeys(ngrams.tokens(lead)))[:24]
        self.terms = set(terms(lead))
        self.stems = {term[:5] for term in self.terms if not term.isdigit()}
        self.numbers = set(re.findall(r"\d+", lead))
        self.names = set(terms(" ".join(word for word in lead.split()[1:] if word[:1].isupper())))
        self.denies = bool(_DENIAL.search(ngrams.normalized(lead)))

    @cached_property
    def subject(self) -> set[str]:
        """Its words apart from dates, and from short ones, which are mostly other languages' stop words."""
        shortest = 3 if self.foreign < 0.5 else 4
        found = telling(without_dates(self.text[:_LONGEST]))
        return {stem for stem in found if len(stem) >= (shortest if stem.isascii() else 2)}

    @cached_property
    def topics(self) -> set[str]:
        return set(changes.topics(self.text))


_earlier = lru_cache(maxsize=512)(Statement)


def features_of(old: Statement, new: Statement, nearness: float) -> Features:
    shared = old.stems & new.stems
    facets = {
        "bias": 1.0,
        "nearness": 3 * nearness * (1 - new.foreign),
        "foreign nearness": 3 * nearness * new.foreign,
        "very near": 6 * max(nearness - 0.55, 0) * (1 - new.foreign),
        "foreign": new.foreign,
        "old covered": 2 * len(shared) / max(len(old.stems), 1),
        "new covered": 2 * len(shared) / max(len(new.stems), 1),
        "any shared": bool(shared) * (1 - new.foreign),
        "same category": float(old.categories @ new.categories) ** 0.5 * 2,
        "same topic": bool(old.topics & new.topics),
        "same name": bool(old.names & new.terms or new.names & old.terms),
        "other name": bool(old.names - new.terms and new.names - old.terms),
        "same number": bool(old.numbers & new.numbers),
        "other number": bool(old.numbers - new.numbers and new.numbers - old.numbers),
        "old length": len(old.terms) ** 0.5 / 2,
        "old changed": old.change,
        "one denies": old.denies != new.denies,
    }
    values = {name: float(value) for name, value in facets.items()}
    values |= {f"change {name}": value * new.change for name, value in values.items()}
    values |= {f"near {name}": value * nearness for name, value in values.items()}
    values |= {f"from {old.category}": 0.5, f"from {old.category} to {new.category}": 0.7}
    values |= {
        f"changed {old.category} {new.category}": new.change,
        "rules": 3.0 * changes.supersedes(old.text, new.text),
    }
    return ngrams.joined(
        ngrams.numbers(values),
        ngrams.bag(shared, 1, "shared "),
        ngrams.bag(new.words, 2 * max(nearness, 0), "new "),
        ngrams.bag(old.words, 0.5, "old "),
        ngrams.bag(
            (f"{one} {other}" for one in sorted(old.stems)[:10] for other in sorted(new.stems)[:10]), 1.5, "pair "
        ),
    )


def is_limit(fact: Record) -> bool:
    """Whether it is an allergy or another limit of health or diet, whatever it was stored as."""
    if fact.category == "health" and fact.importance == "high":
        return True
    return kinds(text_of(fact)[:_LONGEST])["limit"] > 0.5


def bearings(pairs: Sequence[Pair]) -> list[Bearing]:
    latest = {pair.later.id: pair for pair in pairs}
    news = {id: Statement(text_of(pair.later), pair.vector) for id, pair in latest.items()}
    sides = [(_earlier(text_of(old)[: _LONGEST + 1]), news[new.id], nearness) for old, new, nearness, _ in pairs]
    chances = [classifiers()["bearing"].chance(features_of(*each)) for each in sides]
    # The more that has been said, the likelier it is that something earlier is alike by chance.
    crowding = max([1, *(pair.later.sequence / _FEW_RECORDS for pair in pairs)])
    least = max([min(FAIR * crowding**3, _FAIR_AT_MOST), *sorted(chances, reverse=True)[_MOST_LINKS - 1 : _MOST_LINKS]])
    found = []
    for (earlier, later, *_), (old, new, _), chance in zip(pairs, sides, chances, strict=True):
        one_turn = bool(set(earlier.sources) & set(later.sources))
        if changes.supersedes(earlier.text, later.text):
            found.append(Bearing.REPLACES)
        elif one_turn or chance < _fair(earlier, later, old, new, least) or duplicates.same(earlier.text, later.text):
            found.append(Bearing.NONE)
        elif _is_clear(old, new, chance) or (
            chance == max(chances) and old.subject & new.subject and _replans(earlier, later)
        ):
            found.append(Bearing.REPLACES if _may_replace(earlier, later, old, new) else Bearing.PROBABLY_UPDATES)
        else:
            found.append(Bearing.PROBABLY_UPDATES)
    return found


def _fair(earlier: Record, later: Record, old: Statement, new: Statement, least: float) -> float:
    """The chance from which these two are linked. Each link takes a line of the prompt, so weak signs need more."""
    shares_a_word, sounds_changed = bool(old.subject & new.subject), new.change >= _SOUNDS_LIKE_A_CHANGE
    if earlier.importance == "high":
        least = max(least, _FAIR_IF_STANDING.get(earlier.category or "instruction", 0))
    elif shares_a_word and sounds_changed:
        return least * _ON_ONE_SUBJECT
    if shares_a_word:
        needed = 0 if sounds_changed else _FAIR_IF_WEAK / 4
    else:
        needed = _FAIR_IF_WEAK / 2 * (new.foreign > 0.5) if sounds_changed else _FAIR_IF_WEAK
    return max(least, needed * (later.sequence > _A_HANDFUL))


def _replans(earlier: Record, later: Record) -> bool:
    """Whether the later fact moves or calls off something that the earlier one had still ahead."""
    is_ahead = earlier.happens_until is not None and earlier.happens_until >= later.at
    return is_ahead and (calls_off(later.text) or (reschedules(later.text) and bool(later.happens_at)))


def _is_clear(old: Statement, new: Statement, chance: float) -> bool:
    """Tastes add up, and outside English the model is less sure. So there the two must also share a word."""
    is_anchored = (max(old.foreign, new.foreign) < 0.5 and old.category != "like") or bool(old.subject & new.subject)
    return chance >= CLEAR and new.change >= _SOUNDS_LIKE_A_CHANGE and is_anchored and not _are_parallel(old, new)


def _are_parallel(old: Statement, new: Statement) -> bool:
    """Much the same words with both another amount and another thing are two facts: $40 for coffee, $90 for lunch."""
    other_amount = old.numbers - new.numbers and new.numbers - old.numbers
    other_thing = old.subject - new.subject and new.subject - old.subject
    return bool(other_amount and other_thing) and len(old.subject & new.subject) > 1


def _may_replace(earlier: Record, later: Record, old: Statement, new: Statement) -> bool:
    """A long note says more than one thing, and a health limit ends only with a denial of its own words."""
    if is_limit(earlier):
        named = telling(old.text)
        return new.denies and not old.denies and len(named & stems(new.text)) >= 0.75 * len(named)
    # A bare answer is read with its question, whose words make much else look like a change to it.
    return len(old.text) <= _LONGEST and bool(question_of(later) or not question_of(earlier))
