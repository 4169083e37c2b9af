"""What textmemory asks of an embedder."""

from typing import Protocol

from numpy.typing import ArrayLike

from textmemory.errors import InvalidInputError


class Embedder(Protocol):
    """Turns texts into vectors.

    A model that treats questions differently may also have `embed_query(text)`, which returns one vector.
    """

    @property
    def name(self) -> str:
        """The model's name, which is the same in every process."""

    def embed(self, texts: list[str]) -> ArrayLike:
        """One vector for each text, in order."""


def positive_count(option: str, value: int) -> int:
    """The value of an embedder's option, once it is known to be a whole number above zero."""
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise InvalidInputError(f"{option} must be a whole number, 1 or more, not {value!r}.")
    return value
