"""An adapter's first argument: a ready `TextMemory`, or a location to open."""

import os
from typing import TypeAlias

from textmemory import Store, TextMemory
from textmemory.errors import InvalidInputError
from textmemory.options import EmbedderLike
from textmemory.support import checks

Source: TypeAlias = TextMemory | Store | str | os.PathLike[str]


class Connection:
    """Gives an adapter its `memory`: the source, or the named collection in it. `embedder` goes with a location."""

    def __init__(self, source: Source, *, collection: str | None = None, embedder: EmbedderLike | None = None) -> None:
        if not isinstance(source, TextMemory | Store | str | os.PathLike):
            raise InvalidInputError(
                "The first argument must be a TextMemory or a location such as 'memory.db', "
                f"not {type(source).__name__}. An embedding model goes in embedder=."
            )
        if isinstance(source, TextMemory) and embedder is not None:
            raise InvalidInputError(
                "A TextMemory has its own embedder, so the one given with it would not be used. "
                "Pass it as TextMemory(location, embedder=...) and leave it out here, or pass None."
            )
        checks.optional(checks.name, collection, "A collection's name")  # before a file is made
        root = source if isinstance(source, TextMemory) else TextMemory(source, embedder=embedder)
        self._opened = None if root is source else root
        self.memory = root if collection is None else root.collection(collection)

    def close(self) -> None:
        """Close the location that was opened here. A `TextMemory` that was given stays open."""
        if self._opened is not None:
            self._opened.close()
