"""An embedder with no model."""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from textmemory.errors import InvalidInputError
from textmemory.support import checks, limits
from textmemory.text.terms import terms, words

_PLACES_PER_TERM = 4  # so that two terms hardly ever share all of theirs


class HashEmbedder:
    """Hashes a text's stemmed words into a vector. It needs no download, and knows nothing of meaning."""

    def __init__(self, dimensions: int = 384) -> None:
        self._dimensions = checks.whole(dimensions, "dimensions", 1)
        if self._dimensions > limits.DIMENSIONS:
            raise InvalidInputError(f"dimensions is {dimensions:,}, and the limit is {limits.DIMENSIONS:,}.")
        self.name = f"hash-{self._dimensions}"

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        vectors = np.zeros((len(texts), self._dimensions), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            features = set(terms(text) or words(text) or [text])
            digests = b"".join(blake2b(term.encode(), digest_size=4 * _PLACES_PER_TERM).digest() for term in features)
            hashes = np.frombuffer(digests, "<u4")
            np.add.at(vector, (hashes >> 1) % self._dimensions, np.where(hashes & 1, 1, -1))
            vector /= np.linalg.norm(vector) or 1
        return vectors
