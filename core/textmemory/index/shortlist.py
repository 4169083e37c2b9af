"""A compressed copy of a large flat index, which nominates the vectors that are worth scoring exactly."""

import logging
import threading
from collections.abc import Callable
from typing import Any

import faiss
import numpy as np

from textmemory.index.arrays import Rows, Scores
from textmemory.index.openmp import OneThread
from textmemory.vectors import Vectors

logger = logging.getLogger("textmemory")

WORTH_IT = 8192  # vectors; under this many a flat scan is about as fast
_SAMPLE = 1024  # ample for 16 centroids in two dimensions
_PAGE = 4096


class Shortlist:
    """FAISS fast-scan, at four bits for every two dimensions. It builds itself on a thread of its own.

    It is given the vectors at some places through `read`, and covers the first `size` of them once it is `ready`.
    """

    def __init__(self, dimensions: int, size: int, read: Callable[[Rows], Vectors]) -> None:
        self._width = dimensions + dimensions % 2
        self._read = read
        self._index: Any = None
        self._stopped = False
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
        self._add(self._index, self.size, size)
        self.size = size

    def nominate(self, query: Vectors, count: int) -> tuple[Rows, Scores]:
        """The places that seem nearest, best first, and their estimated cosines."""
        estimates, places = self._index.search(self._padded(query[None]), min(count, self.size))
        found = places[0] >= 0
        return places[0][found], estimates[0][found]

    def _build(self) -> None:
        try:
            with OneThread():
                index = faiss.IndexPQFastScan(self._width, self._width // 2, 4, faiss.METRIC_INNER_PRODUCT)
                index.pq.cp.niter = 8
                index.train(self._padded(self._read(np.random.default_rng(0).integers(self.size, size=_SAMPLE))))
                for start in range(0, self.size, _PAGE):
                    if self._stopped or not threading.main_thread().is_alive():
                        return
                    self._add(index, start, min(start + _PAGE, self.size))
            self._index = index
        except (MemoryError, RuntimeError):
            logger.exception("A shortlist could not be built, so searches scan every vector.")

    def _add(self, index: Any, start: int, end: int) -> None:
        for first in range(start, end, _PAGE):
            index.add(self._padded(self._read(np.arange(first, min(first + _PAGE, end)))))

    def _padded(self, vectors: Vectors) -> Vectors:
        return vectors if vectors.shape[1] == self._width else np.pad(vectors, ((0, 0), (0, 1)))
