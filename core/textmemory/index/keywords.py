"""An inverted index with BM25."""

import math
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from textmemory.index.arrays import Growing, Mask, Rows, Scores

SATURATION = 1.2  # BM25's k1
LENGTH_WEIGHT = 0.75  # BM25's b
_UNSEEN_RECORDS = 10  # so that in a very small collection, a word that most records have still counts
_COUNT_BITS = 4
MOST_COUNTED = (1 << _COUNT_BITS) - 1
_BYTES_PER_TERM = 200


def rarity(holders: int, total: int) -> float:
    """The inverse document frequency of a term that `holders` of `total` records have."""
    return math.log((total + _UNSEEN_RECORDS) / (max(min(holders, total), 1) + 0.5))


def saturated(counts: Scores | Rows, relative_lengths: Scores) -> Scores:
    """BM25's weight for how often a term occurs in a record."""
    norm = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative_lengths)
    return counts * (SATURATION + 1) / (counts + norm)


class CorpusStats(NamedTuple):
    """What BM25 needs to know of a whole collection."""

    size: int
    mean_length: float
    holders: Mapping[str, int]
    """How many records have each of the query's terms."""


class KeywordMatch(NamedTuple):
    scores: Scores
    """Every row's BM25 score."""
    holders: list[Rows]
    """For each distinct term, the rows that have it."""
    rarities: Scores
    size: int


class KeywordIndex:
    def __init__(self) -> None:
        # A row and the term's count in it, packed into one number.
        self._postings: dict[str, array[int]] = defaultdict(partial(array, "I"))
        self._size = 0
        self._counted = Growing(bool)
        self.lengths = Growing(np.float32)

    @property
    def nbytes(self) -> int:
        return 5 * self._size + _BYTES_PER_TERM * len(self._postings) + self.lengths.nbytes

    def extend(self, documents: Sequence[Sequence[str]], counted: Sequence[bool]) -> None:
        """Add rows. Those that are not `counted` can be found, but have no say in how rare a term is."""
        self._counted.extend(counted)
        every, first = list(chain.from_iterable(documents)), len(self.lengths.values)
        codes = {term: code for code, term in enumerate(dict.fromkeys(every))}
        rows = np.repeat(np.arange(first, first + len(documents)), list(map(len, documents)))
        pairs, counts = np.unique(np.fromiter(map(codes.get, every), np.int64) << 32 | rows, return_counts=True)
        packed = ((pairs & 0xFFFFFFFF) << _COUNT_BITS | np.minimum(counts, MOST_COUNTED)).astype(np.uint32).tobytes()
        starts = 4 * np.searchsorted(pairs >> 32, np.arange(len(codes) + 1))
        for term, (start, end) in zip(codes, pairwise(starts.tolist()), strict=True):
            self._postings[term].frombytes(packed[start:end])
        self._size += len(pairs)
        self.lengths.extend([len(terms) for terms in documents])

    def holders(self, term: str, alive: Mask | None) -> tuple[Rows, Rows]:
        """The rows that have a term, in order, and how often each has it."""
        packed = np.array(self._postings.get(term, ()), np.int64)
        if alive is not None:
            packed = packed[alive[packed >> _COUNT_BITS]]
        return packed >> _COUNT_BITS, packed & MOST_COUNTED

    def corpus_stats(self, terms: Sequence[str], alive: Mask | None) -> CorpusStats:
        return self._stats({term: self.holders(term, alive) for term in terms}, alive)

    def _stats(self, holders: Mapping[str, tuple[Rows, Rows]], alive: Mask | None) -> CorpusStats:
        counted = self._counted.values if alive is None else self._counted.values & alive
        size = int(np.count_nonzero(counted))
        counts = {term: int(np.count_nonzero(counted[rows])) for term, (rows, _) in holders.items()}
        return CorpusStats(size, float((self.lengths.values * counted).sum()) / max(size, 1), counts)

    def match(self, terms: Sequence[str], alive: Mask | None, corpus: CorpusStats | None = None) -> KeywordMatch:
        """Score every row. Pass the whole collection's `corpus` if this index holds only a sample of it."""
        lengths = self.lengths.values
        holders = {term: self.holders(term, alive) for term in terms}
        corpus = corpus or self._stats(holders, alive)
        rarities = np.array([rarity(corpus.holders.get(term, 0), corpus.size) for term in holders], np.float32)
        scores = np.zeros(len(lengths), np.float32)
        for weight, (rows, counts) in zip(rarities, holders.values(), strict=True):
            if len(rows):
                scores[rows] += weight * saturated(counts, lengths[rows] / max(corpus.mean_length, 1))
        return KeywordMatch(scores, [rows for rows, _ in holders.values()], rarities, corpus.size)
