"""Small NumPy helpers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Rows: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Scores: TypeAlias = NDArray[np.floating[Any]]


class Growing:
    """An array that is cheap to append to. `values` is what it holds so far."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._buffer = np.empty(0, dtype)
        self.values: NDArray[Any] = self._buffer

    def extend(self, values: ArrayLike) -> None:
        new = np.asarray(values, self._buffer.dtype)
        start, end = len(self.values), len(self.values) + len(new)
        if end > len(self._buffer):
            self._buffer = np.empty(end + start // 4, self._buffer.dtype)
            self._buffer[:start] = self.values
        self._buffer[start:end] = new
        self.values = self._buffer[:end]

    @property
    def nbytes(self) -> int:
        return self._buffer.nbytes


def largest(scores: Scores, k: int) -> Rows:
    """The positions of the k largest scores, in no order."""
    return np.argpartition(scores, -k)[-k:] if k < len(scores) else np.arange(len(scores))
