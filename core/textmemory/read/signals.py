"""The signals that recall ranks by. Each gives a number for every candidate; `weights` says how much it counts."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from textmemory.embedding.scale import CosineScale
from textmemory.index.arrays import Mask, Scores, largest
from textmemory.index.pool import SESSION, Pool
from textmemory.language.query import Query
from textmemory.language.traits import Trait

_NO_MATCH_RANK = 48  # the rank whose cosine counts as no match
_STRONGEST = 24  # matches that lend strength to the turns around them
_FADE = np.array([0, *0.85 ** np.arange(1, 9), 0])  # the share of a match that is lent, by distance in turns


class Evidence:
    """A query and its candidates, with the quantities that several signals share."""

    def __init__(self, query: Query, pool: Pool, scale: CosineScale) -> None:
        self.query, self.pool, self.scale = query, pool, scale
        self.is_turn: Mask = pool.features["turn"]
        self.by_assistant: Mask = pool.features["assistant"]
        self._traits = pool.features["traits"]
        self.personal = (self.has(Trait.PERSONAL) | ~self.is_turn) & ~self.by_assistant
        self.remark = round(query.asks("remark"), 1) if query.is_english else 0
        """The chance that the query asks nothing. In other languages its words are all that there is to go by."""

        no_match = np.sort(pool.similarity)[-min(_NO_MATCH_RANK, len(pool))]
        if len(pool) < _NO_MATCH_RANK:
            no_match = min(no_match, scale.mean)
        self.nearness: Scores = (pool.similarity - no_match) / scale.spread
        self.term_shares: Scores = pool.rarities / max(pool.rarities.sum(), 1e-6)
        self.coverage: Scores = self.term_shares @ pool.has_term
        self.bm25: Scores = pool.keywords / max(pool.keywords.max(), 1e-6)
        match = np.maximum(self.nearness, 0) + 4 * self.bm25
        self.match: Scores = match / max(match.max(), 1e-6)

        self.strongest = largest(self.match, _STRONGEST)
        turn_keys = pool.features["turn_key"]
        self.offsets = turn_keys - turn_keys[self.strongest, None]
        """How many turns each candidate comes after each of the strongest matches."""
        self.distances = np.abs(self.offsets)
        by_a_person = self.is_turn & ~self.by_assistant
        speakers = pool.features["speaker"][by_a_person]
        self.among_people: Mask = by_a_person & (len(speakers) > 0 and speakers.min() < speakers.max())
        """People's turns, if more than one person speaks."""

    def has(self, trait: Trait) -> Mask:
        found: Mask = self._traits & int(trait) != 0
        return found

    def passed_on(self, shares: NDArray[Any]) -> Scores:
        """The most that any of the strongest matches passes on to each candidate, given the share that each passes."""
        most: Scores = (shares * self.match[self.strongest, None]).max(axis=0)
        return most


Values: TypeAlias = NDArray[Any] | None
"""None where a signal does not apply to the query."""

SIGNALS: dict[str, Callable[[Evidence], Values]] = {}


def signal(function: Callable[[Evidence], Values]) -> Callable[[Evidence], Values]:
    SIGNALS[function.__name__] = function
    return function


# What it says


@signal
def meaning(e: Evidence) -> Values:
    """How far its cosine is above that of a poor match, on the model's own scale."""
    return e.nearness


@signal
def meaning_rank(e: Evidence) -> Values:
    """Its place among the candidates by cosine alone, which means the same under every model."""
    nearer = np.searchsorted(np.sort(-e.pool.similarity), -e.pool.similarity)
    return np.log(_NO_MATCH_RANK / (nearer + 2))


@signal
def keywords(e: Evidence) -> Values:
    """BM25, as a share of the best."""
    return e.bm25


@signal
def coverage(e: Evidence) -> Values:
    """The share of the query's words that it has, rare ones counting more."""
    return e.coverage


@signal
def advice_meaning(e: Evidence) -> Values:
    """Meaning counts for more in a request for advice."""
    return e.nearness if "advice" in e.query.cues else None


@signal
def advice_keywords(e: Evidence) -> Values:
    """Words count for less in a request for advice, as what serves it seldom has the same ones."""
    return e.bm25 if "advice" in e.query.cues else None


@signal
def foreign_keywords(e: Evidence) -> Values:
    """In other languages than English, words count for more, as most embedders read those poorly."""
    return None if e.query.is_english else e.bm25


@signal
def remark_meaning(e: Evidence) -> Values:
    """Meaning counts for more in a remark."""
    return e.remark * e.nearness if e.remark else None


@signal
def remark_keywords(e: Evidence) -> Values:
    """Words count for less in a remark."""
    return e.remark * (e.bm25 + e.coverage) if e.remark else None


@signal
def remark_confides(e: Evidence) -> Values:
    """For a remark: something that the speaker told of themselves, and not as a greeting or a question."""
    return e.remark * (e.personal & ~e.has(Trait.ADDRESSES) & ~e.has(Trait.ASKS)) if e.remark else None


@signal
def remark_explains(e: Evidence) -> Values:
    """For a remark: something that the speaker told of themselves, with its cause."""
    return e.remark * (e.personal & e.has(Trait.EXPLAINS)) if e.remark else None


# What kind of thing it says


@signal
def personal(e: Evidence) -> Values:
    """People telling of themselves. A note or a fact was kept on purpose, and counts as such."""
    return e.personal


@signal
def preference(e: Evidence) -> Values:
    """A like, a dislike or a rule, when advice is asked for."""
    return e.has(Trait.PREFERENCE) & e.personal if "advice" in e.query.cues else None


@signal
def experience(e: Evidence) -> Values:
    """Something that the speaker did, unless advice is asked for."""
    return None if "advice" in e.query.cues else e.has(Trait.PAST) & e.is_turn & ~e.by_assistant


@signal
def tells_when(e: Evidence) -> Values:
    """A word of time, when the query asks when."""
    return e.has(Trait.TIME) if "when" in e.query.cues else None


@signal
def tells_amount(e: Evidence) -> Values:
    """A number, when the query asks for one."""
    return e.has(Trait.NUMBER) if "amount" in e.query.cues else None


@signal
def asks(e: Evidence) -> Values:
    """A person's question tells less than a statement."""
    return e.has(Trait.ASKS) & ~e.by_assistant


@signal
def echo(e: Evidence) -> Values:
    """It is the same question, asked before. That matches best of all, and answers nothing."""
    return e.has(Trait.ONLY_ASKS) & e.is_turn & (e.pool.similarity > 0.85) & (e.coverage > 0.7)


@signal
def length(e: Evidence) -> Values:
    """A long text matches by chance more often."""
    return np.log(np.clip(e.pool.lengths / 26, 1, 30))


# Who said it, and when


@signal
def speaker(e: Evidence) -> Values:
    """It is by someone whom the query names."""
    return e.pool.named if e.query.speakers else None


@signal
def assistant(e: Evidence) -> Values:
    """It is the assistant's."""
    return e.by_assistant


@signal
def assistant_asked_for(e: Evidence) -> Values:
    """It is the assistant's, and the query asks what the assistant said, or for a summary."""
    return e.by_assistant if e.query.cues & {"assistant", "summary"} else None


@signal
def date(e: Evidence) -> Values:
    """It was said on a date that the query names, or near it. Things are told after they happen, more than before."""
    if not e.query.days:
        return None
    first, last = np.array([[day.toordinal() for day in span] for span in e.query.days]).T[:, :, None]
    days = e.pool.features["day"]
    gaps = 3 * np.maximum(first - days, 0) + np.maximum(days - last, 0)
    nearness: Scores = np.exp(gaps.min(axis=0) / -7)
    return nearness


@signal
def opening(e: Evidence) -> Values:
    """News comes early in a session."""
    return np.where(e.is_turn, 3 / (3 + e.pool.features["turn_key"] % SESSION), 0.5)


# What was said around it


@signal
def answer(e: Evidence) -> Values:
    """It is someone's answer to a question that matches better than it does."""
    asked = e.passed_on((e.offsets == 1) & e.has(Trait.ASKS)[e.strongest, None])
    return np.maximum(asked - e.match, 0) * (e.among_people | ((e.pool.lengths < 12) & ~e.by_assistant))


@signal
def reply(e: Evidence) -> Values:
    """It is the assistant's reply to a good match, and the query asks what the assistant said."""
    return e.passed_on(e.offsets == 1) * e.by_assistant if "assistant" in e.query.cues else None


@signal
def continuation(e: Evidence) -> Values:
    """In talk between people, the query's words that it lacks are in the two turns before."""
    if not e.among_people.any():
        return None
    before = e.pool.has_term[:, e.strongest].astype(np.float32) @ ((e.offsets == 1) | (e.offsets == 2))
    return np.where(e.among_people, e.term_shares @ ((before > 0) & ~e.pool.has_term), 0)


@signal
def nearby(e: Evidence) -> Values:
    """In talk between people, a good match is a few turns away."""
    return e.passed_on(_FADE.take(e.distances, mode="clip")) * e.among_people if e.among_people.any() else None


@signal
def session(e: Evidence) -> Values:
    """The best match in its session, which may be itself."""
    return np.maximum(e.passed_on(e.distances < SESSION // 2), e.match)
