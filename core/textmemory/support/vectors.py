"""Vectors as they are stored: float32 rows of unit length."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from textmemory.support import limits

Vectors: TypeAlias = NDArray[np.float32]

NO_VECTORS: Vectors = np.zeros((0, 0), np.float32)


def unit_rows(rows: Any) -> Vectors:
    """Copy rows of numbers at unit length. A row of zeros stays as it is. Raises ValueError with the fault."""
    try:
        dimensions = len(rows[0])
    except (TypeError, LookupError):
        raise ValueError("is not a flat list of numbers") from None
    if dimensions > limits.DIMENSIONS:
        raise ValueError(f"has {dimensions:,} dimensions, and the limit is {limits.DIMENSIONS:,}")
    try:
        matrix = np.asarray(rows)
    except ValueError:
        raise ValueError("has another size than the rest") from None
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiu" or not matrix.shape[1]:
        raise ValueError("is not a flat list of numbers")
    matrix = matrix.astype(np.promote_types(matrix.dtype, np.float32), copy=False)
    squares = np.einsum("ij,ij->i", matrix, matrix)
    if squares.min() > 1e-20 and squares.max() < 1e20:  # false for NaN too
        return np.asarray(matrix / np.sqrt(squares)[:, None], np.float32)
    largest = np.abs(matrix).max(axis=1, keepdims=True)
    if not np.isfinite(largest).all():
        raise ValueError("has a NaN or an infinity")
    # Scaling first keeps the squares of very large or very small numbers within float32.
    unit: Vectors = (matrix / np.where(largest > 0, largest, 1)).astype(np.float32, copy=False)
    unit /= np.maximum(np.sqrt(np.einsum("ij,ij->i", unit, unit)), 1)[:, None]
    return unit


def to_bytes(vectors: Vectors) -> bytes:
    return vectors.astype("<f4", copy=False).tobytes()


def from_bytes(data: bytes | None, dimensions: int) -> Vectors:
    return np.frombuffer(data, "<f4").reshape(-1, dimensions) if data else NO_VECTORS
