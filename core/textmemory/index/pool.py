"""What recall asks of a store, and what it gets back."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textmemory.index.arrays import Mask, Rows, Scores
from textmemory.records import Record
from textmemory.support.vectors import Vectors

SESSION = 1 << 32
"""A turn's key is its position plus a multiple of this, which differs from session to session."""
NEIGHBOURS = (-2, -1, 1, 2)
SEEDS = 16
"""How many of the best matches, by meaning and again by keywords, bring their neighbours in."""

FEATURES = np.dtype(
    [
        ("turn_key", np.int64),  # negative outside a conversation
        ("day", np.int32),  # when it was said, as an ordinal
        ("speaker", np.int32),  # 0 for no name
        ("text", np.int64),  # its hash
        ("traits", np.uint16),
        ("turn", bool),
        ("assistant", bool),
        ("quote", bool),  # a fact in its turn's own words
    ],
    align=True,
)


class Probe(NamedTuple):
    vector: Vectors
    terms: Sequence[str]
    speakers: Sequence[str]
    """Those whom the query names."""
    days: Sequence[tuple[int, int]]
    """Runs of days, as ordinals, in which the answer was probably said."""
    depth: int
    """How many candidates to take by meaning, and again by keywords."""
    seen: Collection[str] = ()
    """The texts of turns that need not be found, nor their facts. A store may pass over this."""


@dataclass(frozen=True, slots=True)
class Pool:
    """Candidates as columns. A fact whose turn is a candidate has been folded into it."""

    vector: Vectors
    """The query's."""
    features: NDArray[Any]
    similarity: Scores
    """To rank by."""
    shown_similarity: Scores
    """That of the record which `records` gives."""
    keywords: Scores
    has_term: Mask
    """One row for each distinct term of the query."""
    rarities: Scores
    lengths: Scores
    """In terms."""
    named: Mask
    """By a speaker whom the query names or, with no speaker, about one."""
    sequences: Rows
    collection_size: int
    beyond: float
    """The highest similarity that a deeper probe could find, or minus infinity if it would find nothing."""
    records: Callable[[Rows], Sequence[Record | None]]
    """The candidates' records: the fact, where that matched as well as its turn. None for one that is gone."""

    def __len__(self) -> int:
        return len(self.similarity)
