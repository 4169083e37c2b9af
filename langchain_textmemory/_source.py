"""An adapter's first argument: a ready `TextMemory`, or a location to open."""

import os
from typing import Any, TypeAlias

from textmemory import InvalidInputError, Store, TextMemory

Source: TypeAlias = TextMemory | Store | str | os.PathLike[str]


def open_memory(source: Source, embedder: Any = None) -> TextMemory:
    """The memory itself, or a new one at the location. An adapter closes only the second kind."""
    if isinstance(source, TextMemory):
        if embedder is not None:
            raise InvalidInputError(
                "A TextMemory has its own embedder, so the one given with it would not be used. "
                "Pass it as TextMemory(location, embedder=...) and leave it out here, or pass None."
            )
        return source
    if not isinstance(source, Store | str | os.PathLike):
        raise InvalidInputError(
            f"The first argument must be a TextMemory or a location such as 'memory.db', not {type(source).__name__}. "
            "An embedding model goes in embedder=."
        )
    return TextMemory(source, embedder=embedder)
