"""A collection's vectors in a FAISS flat inner-product index."""

import math
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import faiss
import numpy as np

from textmemory.errors import ModelMismatchError
from textmemory.index.arrays import Growing, Mask, Rows, Scores, largest
from textmemory.index.openmp import OneThread
from textmemory.index.shortlist import WORTH_IT, Shortlist
from textmemory.support.vectors import Vectors

_UNCODED = 256  # new vectors that are scored exactly before the shortlist takes them in
_SURE_OF = 20  # the top places that a shortlist must be sure of
_MARGIN = 2  # standard errors between the last nominee and those places


class FlatIndex:
    """Rows are records, and each owns a run of vectors. A row's similarity is that of its nearest vector."""

    def __init__(self, dimensions: int) -> None:
        self._index = faiss.IndexFlatIP(dimensions)
        self._owners = Growing(np.int32)
        self._starts = Growing(np.int32)
        self._starts.extend([0])
        self._one_each = True
        self._growing = threading.Lock()  # adding moves the vectors that a shortlist may be reading
        self.shortlist: Shortlist | None = None

    @property
    def nbytes(self) -> int:
        parts = (self._owners, self._starts, self.shortlist)
        return int(self._index.ntotal * self._index.d * 4) + sum(part.nbytes for part in parts if part)

    def extend(self, counts: Sequence[int], vectors: Vectors) -> None:
        first_row = len(self._starts.values) - 1
        self._owners.extend(np.repeat(np.arange(first_row, first_row + len(counts)), counts))
        self._starts.extend(self._index.ntotal + np.cumsum(counts))
        self._one_each = self._one_each and all(count == 1 for count in counts)
        if len(vectors):
            with self._growing:
                self._index.add(vectors)

    def prepare(self) -> Shortlist | None:
        """Start a shortlist, or a better one, if there are enough vectors. Returns it once it can be used."""
        size, shortlist = self._index.ntotal, self.shortlist
        if size >= WORTH_IT and (shortlist is None or (shortlist.ready and size > 8 * shortlist.trained_on)):
            # It must not refer back to this object, or a dropped index would wait for the garbage collector.
            self.shortlist = Shortlist(self._index.d, size, partial(_read, self._index, self._growing))
        elif shortlist and shortlist.ready:
            if size - shortlist.size > _UNCODED:
                shortlist.grow(size)
            return shortlist
        return None

    def top(self, query: Vectors, k: int, allowed: Mask | None, *, exact: bool) -> tuple[Rows, Scores]:
        """The k most similar of the allowed rows, best first, and after them any that tie with the last."""
        if self._index.ntotal and len(query) != self._index.d:
            raise ModelMismatchError("The store was re-embedded during this search. Open it with the new embedder.")
        if allowed is not None and not self._one_each:
            allowed = allowed[self._owners.values]
        wanted = k + 1 if self._one_each else 3 * k
        with OneThread():
            while True:
                count = min(wanted, self._index.ntotal)
                found = None if exact else self._shortlisted(query, count, allowed)
                vector_ids, scores = found or self._nearest(query, count, allowed)
                rows, best = self._by_row(vector_ids, scores)
                if len(vector_ids) < wanted or (len(rows) >= k and scores[-1] < best[k - 1]):
                    keep = len(rows) if len(rows) <= k else np.count_nonzero(best >= best[k - 1])
                    return rows[:keep], best[:keep]
                wanted *= 4

    def similarities(self, query: Vectors, rows: Rows) -> Scores:
        """Each row's similarity, which is 0 for a row with no vector."""
        starts = self._starts.values[rows]
        counts = self._starts.values[rows + 1] - starts
        firsts = np.cumsum(counts) - counts
        with OneThread():
            cosines = self._cosines(query, np.repeat(starts - firsts, counts) + np.arange(counts.sum()))
        best = np.zeros(len(rows), np.float32)
        best[counts > 0] = np.maximum.reduceat(cosines, firsts[counts > 0])
        return best

    def _nearest(self, query: Vectors, k: int, allowed: Mask | None) -> tuple[Rows, Scores]:
        if allowed is None and k:
            scores, vector_ids = self._index.search(query[None], k)
            return vector_ids[0], scores[0]
        vector_ids = np.flatnonzero([] if allowed is None else allowed)
        return _best(vector_ids, self._cosines(query, vector_ids), k)

    def _shortlisted(self, query: Vectors, k: int, allowed: Mask | None) -> tuple[Rows, Scores] | None:
        """Score nominees exactly, and take more until the estimates' error could hide no better one.

        None if there is no shortlist, or if it would be no faster than a scan.
        """
        if (shortlist := self.prepare()) is None:
            return None
        eligible = self._index.ntotal if allowed is None else int(np.count_nonzero(allowed))
        uncoded = np.arange(shortlist.size, self._index.ntotal)
        uncoded = uncoded if allowed is None else uncoded[allowed[uncoded]]
        count = (k + shortlist.spare) * self._index.ntotal // max(eligible, 1)
        while count < eligible // 6:
            vector_ids, estimates = shortlist.nominate(query, count)
            keep = slice(None) if allowed is None else allowed[vector_ids]
            vector_ids = np.concatenate([vector_ids[keep], uncoded])
            if len(vector_ids) >= k + len(uncoded):
                scores = self._cosines(query, vector_ids)
                errors = scores[: len(vector_ids) - len(uncoded)] - estimates[keep]
                vector_ids, scores = _best(vector_ids, scores, k)
                bias = float(errors.sum()) / len(errors)
                noise = math.sqrt(max(float(errors @ errors) / len(errors) - bias**2, 0))
                if scores[min(k, _SURE_OF) - 1] - estimates[-1] >= bias + _MARGIN * noise:
                    return vector_ids, scores
            count *= 4
        return None

    def _cosines(self, query: Vectors, vector_ids: Rows) -> Scores:
        query, vector_ids = np.ascontiguousarray(query, np.float32), np.ascontiguousarray(vector_ids, np.int64)
        scores = np.empty(len(vector_ids), np.float32)
        if len(vector_ids):
            pointer = faiss.swig_ptr
            self._index.compute_distance_subset(
                1, pointer(query), len(vector_ids), pointer(scores), pointer(vector_ids)
            )
        return scores

    def _by_row(self, vector_ids: Rows, scores: Scores) -> tuple[Rows, Scores]:
        if self._one_each:
            return vector_ids, scores
        rows = self._owners.values[vector_ids]
        firsts = np.sort(np.unique(rows, return_index=True)[1])
        return rows[firsts], scores[firsts]


def _best(vector_ids: Rows, scores: Scores, k: int) -> tuple[Rows, Scores]:
    best = largest(scores, k)
    best = best[np.argsort(-scores[best])]
    return vector_ids[best], scores[best]


def _read(index: Any, growing: threading.Lock, vector_ids: Rows) -> Vectors:
    with growing:
        vectors: Vectors = index.reconstruct_batch(vector_ids)
    return vectors
