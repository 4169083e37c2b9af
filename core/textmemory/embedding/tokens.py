"""What a local model makes of each token of a text, on the way to the text's own vector."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from textmemory.support.vectors import Vectors


class Encoding(NamedTuple):
    """One pass of a model over one text."""

    vector: Vectors
    tokens: Sequence[str] = ()
    states: Vectors | None = None
    """A row for each token, if the embedder gives them."""

    def pooled(self, text: str, spans: NDArray[np.int64]) -> Vectors:
        """For each (start, end) in the text, the mean of its tokens' vectors. It is zero past the model's window."""
        assert self.states is not None
        starts, ends = _offsets(text, self.tokens).T
        inside = (starts < spans[:, 1:]) & (ends > spans[:, :1]) & (ends > starts)
        shares = inside.astype(np.float32) / np.maximum(inside.sum(axis=1, keepdims=True), 1).astype(np.float32)
        pooled: Vectors = np.einsum("ij,jk->ik", shares, self.states)
        return pooled


def _offsets(text: str, tokens: Sequence[str]) -> NDArray[np.int64]:
    """Where each token lies, which tokenizers 1.x does not say. A special or unknown token has no width."""
    folded, end, found = _folded(text), 0, []
    for token in tokens:
        piece = _folded(token.removeprefix("##").removeprefix("▁"))
        start = folded.find(piece, end)
        start, end = (end, end) if start < 0 else (start, start + len(piece))
        found.append((start, end))
    return np.array(found, np.int64).reshape(-1, 2)


def _folded(text: str) -> str:
    """Without case and accents, and of the same length."""
    return text.lower() if text.isascii() else "".join(unicodedata.normalize("NFKD", c)[0].lower()[0] for c in text)
