"""A compressed copy of a large flat index, which nominates the vectors that are worth scoring exactly."""

import logging
import threading
from collections.abc import Callable, Iterator
from typing import Any

import faiss
import numpy as np

from textmemory.index.arrays import Rows, Scores, largest
from textmemory.index.openmp import OneThread
from textmemory.support.vectors import Vectors

logger = logging.getLogger("textmemory")

WORTH_IT = 8192  # vectors; under this many a flat scan is about as fast
_SAMPLE = 1024  # ample for 16 centroids in two dimensions
_PAGE = 4096
_CODE_WIDTHS = (4, 2)  # dimensions to a four-bit code; the coarser scans twice as fast, and suits most models
_TRIALS = 32
_MOST_SPARE = 400  # if the coarser codes need more nominees than this, the finer ones are faster


class _StoppedError(Exception):
    """No one will use the shortlist that is being built."""


class Shortlist:
    """FAISS fast-scan, built on a thread of its own.

    It is given the vectors with some ids through `read`, and covers the first `size` of them once it is `ready`.
    """

    def __init__(self, dimensions: int, size: int, read: Callable[[Rows], Vectors]) -> None:
        self._width = dimensions + -dimensions % max(_CODE_WIDTHS)
        self._read = read
        self._index: Any = None
        self._stopped = False
        self.spare = 0
        """How many more nominees than results it takes to find the true top 10, as tried on its own vectors."""
        self.trained_on = self.size = size
        self._builder = threading.Thread(target=self._build, name="textmemory-shortlist")
        self._builder.start()

    @property
    def ready(self) -> bool:
        return self._index is not None

    @property
    def nbytes(self) -> int:
        return self.size * self._width // 4

    def wait(self, *, stop: bool = False) -> None:
        self._stopped = self._stopped or stop
        self._builder.join()

    def grow(self, size: int) -> None:
        for page in self._pages(self.size, size):
            self._index.add(page)
        self.size = size

    def nominate(self, query: Vectors, count: int) -> tuple[Rows, Scores]:
        """The vectors that seem nearest, best first, and their estimated cosines."""
        estimates, vector_ids = self._index.search(self._padded(query[None]), min(count, self.size))
        found = slice(None) if vector_ids[0, -1] >= 0 else vector_ids[0] >= 0
        return vector_ids[0, found], estimates[0, found]

    def _build(self) -> None:
        try:
            with OneThread():
                sample = self._padded(self._read(np.random.default_rng(0).integers(self.size, size=_SAMPLE)))
                truth = self._true_neighbours(sample[:_TRIALS])
                for width in _CODE_WIDTHS:
                    index = faiss.IndexPQFastScan(self._width, self._width // width, 4, faiss.METRIC_INNER_PRODUCT)
                    index.pq.cp.niter = 8
                    index.train(sample)
                    for page in self._pages(0, self.size):
                        index.add(page)
                    self.spare = _spare_needed(index, sample[:_TRIALS], truth)
                    if self.spare <= _MOST_SPARE:
                        break
            self._index = index
        except _StoppedError:
            pass
        except (MemoryError, RuntimeError):
            logger.exception("A shortlist could not be built, so searches scan every vector.")

    def _true_neighbours(self, queries: Vectors) -> Rows:
        cosines = np.concatenate([np.einsum("qd,nd->qn", queries, page) for page in self._pages(0, self.size)], axis=1)
        return np.array([largest(row, 11) for row in cosines])  # one of them is the query itself

    def _pages(self, start: int, end: int) -> Iterator[Vectors]:
        for first in range(start, end, _PAGE):
            if not self.ready and (self._stopped or not threading.main_thread().is_alive()):
                raise _StoppedError
            yield self._padded(self._read(np.arange(first, min(first + _PAGE, end))))

    def _padded(self, vectors: Vectors) -> Vectors:
        missing = self._width - vectors.shape[1]
        return np.pad(vectors, ((0, 0), (0, missing))) if missing else vectors


def _spare_needed(index: Any, queries: Vectors, truth: Rows) -> int:
    """Twice the depth at which 99% of the true neighbours have been nominated."""
    depth = 4 * _MOST_SPARE
    found = index.search(queries, depth)[1][:, None, :] == truth[:, :, None]
    ranks = np.where(found.any(axis=2), found.argmax(axis=2), depth)
    return max(50, 2 * int(np.quantile(ranks, 0.99)))
