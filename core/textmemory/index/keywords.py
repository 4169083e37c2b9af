"""An inverted index with BM25."""

import math
from array import array
from collections import Counter
from collections.abc import Sequence

import numpy as np

from textmemory.index.arrays import Growing, Mask, Rows, Scores

_SATURATION = 1.2  # BM25's k1
_LENGTH_WEIGHT = 0.75  # BM25's b
_COUNT_BITS = 4
_MOST_COUNTED = (1 << _COUNT_BITS) - 1
_BYTES_PER_TERM = 200


def rarity(holders: int, total: int) -> float:
    """The inverse document frequency of a term that `holders` of `total` records have."""
    return math.log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))


def saturated(counts: Scores | Rows, relative_lengths: Scores) -> Scores:
    """BM25's weight for how often a term occurs in a record."""
    norm = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative_lengths)
    return counts * (_SATURATION + 1) / (counts + norm)


class KeywordIndex:
    def __init__(self) -> None:
        self._postings: dict[str, array[int]] = {}  # a row and the term's count in it, packed into one number
        self._size = 0
        self.lengths = Growing(np.float32)

    @property
    def nbytes(self) -> int:
        return 5 * self._size + _BYTES_PER_TERM * len(self._postings) + self.lengths.nbytes

    def extend(self, documents: Sequence[Sequence[str]]) -> None:
        for row, terms in enumerate(documents, len(self.lengths.values)):
            counts = Counter(terms)
            self._size += len(counts)
            for term, count in counts.items():
                postings = self._postings.get(term)
                if postings is None:
                    postings = self._postings[term] = array("I")
                postings.append(row << _COUNT_BITS | min(count, _MOST_COUNTED))
        self.lengths.extend([len(terms) for terms in documents])

    def holders(self, term: str, alive: Mask | None) -> tuple[Rows, Rows]:
        """The rows that have a term, in order, and how often each has it."""
        packed = np.array(self._postings.get(term, ()), np.int64)
        if alive is not None:
            packed = packed[alive[packed >> _COUNT_BITS]]
        return packed >> _COUNT_BITS, packed & _MOST_COUNTED

    def scores(self, terms: Sequence[str], alive: Mask | None) -> Scores:
        """Every row's BM25 score."""
        lengths = self.lengths.values
        counted = lengths if alive is None else lengths[alive]
        mean_length = max(float(counted.sum()) / max(len(counted), 1), 1)
        scores = np.zeros(len(lengths), np.float32)
        for term in dict.fromkeys(terms):
            rows, counts = self.holders(term, alive)
            scores[rows] += rarity(len(rows), len(counted)) * saturated(counts, lengths[rows] / mean_length)
        return scores
