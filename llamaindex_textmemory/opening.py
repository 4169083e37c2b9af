"""From an adapter's first argument to a `TextMemory`."""

import os
from typing import Any, TypeAlias

from textmemory import InvalidInputError, Store, TextMemory

Source: TypeAlias = TextMemory | str | os.PathLike[str] | Store


def open_memory(source: Source | None, *, embedder: Any = None) -> TextMemory:
    """The memory itself, or the one at a location."""
    if not isinstance(source, TextMemory):
        return TextMemory(source, embedder=embedder)
    if embedder is not None:
        raise InvalidInputError(
            "A TextMemory has its own embedder, so another cannot be named here. "
            "Open it as TextMemory(location, embedder=embed_model), or pass the location in its place."
        )
    return source
