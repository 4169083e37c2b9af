"""A collection's vectors in a FAISS flat inner-product index."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import faiss
import numpy as np

from textmemory.errors import ModelMismatchError
from textmemory.index.arrays import Growing, Mask, Rows, Scores, largest
from textmemory.vectors import Vectors


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep FAISS off OpenMP, whose threads are slower on a busy machine and hang in a forked child."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


class FlatIndex:
    """Rows are records, and each owns a run of vectors. A row's similarity is that of its nearest vector."""

    def __init__(self, dimensions: int) -> None:
        self._index = faiss.IndexFlatIP(dimensions)
        self._owners = Growing(np.int32)
        self._starts = Growing(np.int32)
        self._starts.extend([0])
        self._one_each = True

    @property
    def nbytes(self) -> int:
        return int(self._index.ntotal * self._index.d * 4) + self._owners.nbytes + self._starts.nbytes

    def extend(self, counts: Sequence[int], vectors: Vectors) -> None:
        first_row = len(self._starts.values) - 1
        self._owners.extend(np.repeat(np.arange(first_row, first_row + len(counts)), counts))
        self._starts.extend(self._index.ntotal + np.cumsum(counts))
        self._one_each = self._one_each and all(count == 1 for count in counts)
        if len(vectors):
            self._index.add(vectors)

    def top(self, query: Vectors, k: int, allowed: Mask | None, *, exact: bool) -> tuple[Rows, Scores]:
        """The k most similar of the allowed rows, best first, and after them any that tie with the last."""
        if self._index.ntotal and len(query) != self._index.d:
            raise ModelMismatchError("The store was re-embedded during this search. Open it with the new embedder.")
        if allowed is not None and not self._one_each:
            allowed = allowed[self._owners.values]
        wanted = k + 1 if self._one_each else 3 * k
        with one_thread():
            while True:
                places, scores = self._nearest(query, min(wanted, self._index.ntotal), allowed)
                rows, best = self._by_row(places, scores)
                if len(places) < wanted or (len(rows) >= k and scores[-1] < best[k - 1]):
                    keep = len(rows) if len(rows) <= k else np.count_nonzero(best >= best[k - 1])
                    return rows[:keep], best[:keep]
                wanted *= 4

    def passage_similarities(self, query: Vectors, rows: Rows) -> tuple[Scores, Rows]:
        """The cosines of the rows' vectors, end to end, and how many vectors each row has."""
        starts = self._starts.values[rows]
        counts = self._starts.values[rows + 1] - starts
        places = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        with one_thread():
            return self._cosines(query, places), counts

    def _nearest(self, query: Vectors, k: int, allowed: Mask | None) -> tuple[Rows, Scores]:
        if allowed is None and k:
            scores, places = self._index.search(query[None], k)
            return places[0], scores[0]
        return self._best_of(query, k, np.flatnonzero([] if allowed is None else allowed))

    def _best_of(self, query: Vectors, k: int, places: Rows) -> tuple[Rows, Scores]:
        scores = self._cosines(query, places)
        best = largest(scores, k)
        best = best[np.argsort(-scores[best])]
        return places[best], scores[best]

    def _cosines(self, query: Vectors, places: Rows) -> Scores:
        query, places = np.ascontiguousarray(query, np.float32), np.ascontiguousarray(places, np.int64)
        scores = np.empty(len(places), np.float32)
        if len(places):
            pointer = faiss.swig_ptr
            self._index.compute_distance_subset(1, pointer(query), len(places), pointer(scores), pointer(places))
        return scores

    def _by_row(self, places: Rows, scores: Scores) -> tuple[Rows, Scores]:
        if self._one_each:
            return places, scores
        rows = self._owners.values[places]
        firsts = np.sort(np.unique(rows, return_index=True)[1])
        return rows[firsts], scores[firsts]
