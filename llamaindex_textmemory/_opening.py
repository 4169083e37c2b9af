"""From an adapter's first argument to a `TextMemory`."""

import os
from typing import Any, TypeAlias

from textmemory import InvalidInputError, Store, TextMemory

Source: TypeAlias = TextMemory | str | os.PathLike[str] | Store


def open_memory(source: Source, collection: str | None, embedder: Any) -> tuple[TextMemory, TextMemory | None]:
    """The collection to use, and the memory that the adapter has to close, if a location was opened for it."""
    if not isinstance(source, TextMemory | Store | str | os.PathLike):
        raise InvalidInputError(
            f"The first argument must be a TextMemory or a location such as 'memory.db', not {type(source).__name__}."
        )
    if isinstance(source, TextMemory) and embedder is not None:
        raise InvalidInputError(
            "A TextMemory has its own embedder, so another cannot be named here. "
            "Open it as TextMemory(location, embedder=embed_model), or pass the location in its place."
        )
    root = source if isinstance(source, TextMemory) else TextMemory(source, embedder=embedder)
    return root if collection is None else root.collection(collection), None if root is source else root
