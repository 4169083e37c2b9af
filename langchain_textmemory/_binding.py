"""What the middleware, the tools and the retriever share: a memory, and the rule for choosing its collection."""

import hashlib
import json
import logging
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from langchain_textmemory._run import Run
from langchain_textmemory._source import Source, open_memory
from langchain_textmemory._users import CollectionFrom, collection_for
from textmemory import HashEmbedder, InvalidInputError, TextMemory

OnError: TypeAlias = Literal["log", "raise"]

logger = logging.getLogger("textmemory.langchain")


class Binding:
    def __init__(
        self, source: Source, embedder: Any, collection: str | None, collection_from: CollectionFrom | None
    ) -> None:
        if collection is not None and collection_from is not None:
            raise InvalidInputError("Pass collection= for one user or collection_from= for many, not both.")
        if not (collection_from is None or isinstance(collection_from, str) or callable(collection_from)):
            raise InvalidInputError("collection_from must be a key such as 'user_id', or a function of the run.")
        opened = open_memory(source, embedder)
        self._owned = None if opened is source else opened
        self._collection_from = collection_from
        self.memory = opened if collection is None else opened.collection(collection)

    def memory_for(self, run: Run) -> TextMemory:
        return collection_for(self.memory, self._collection_from, run)

    def close(self) -> None:
        if self._owned is not None:
            self._owned.close()


def check_options(*, on_error: OnError = "raise", metadata: Mapping[str, Any] | None = None, **context: Any) -> None:
    """Have the core refuse bad options now. In a run, their errors would only be logged."""
    if on_error not in ("log", "raise"):
        raise InvalidInputError(f"on_error must be 'log' or 'raise', not {on_error!r}.")
    with TextMemory(embedder=HashEmbedder(), **context) as scratch:
        scratch.observe([], metadata=metadata)


def stable_id(*parts: str | None) -> str:
    """The same id whenever the same thing is stored again."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
