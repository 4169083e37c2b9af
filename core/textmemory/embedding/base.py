"""What textmemory asks of an embedder."""

from typing import Protocol

from numpy.typing import ArrayLike


class Embedder(Protocol):
    """Turns texts into vectors.

    A model that treats questions differently may also have `embed_query(text)`, which returns one vector.
    """

    @property
    def name(self) -> str:
        """The model's name, which is the same in every process."""

    def embed(self, texts: list[str]) -> ArrayLike:
        """One vector for each text, in order."""
