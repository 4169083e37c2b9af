"""What the adapter's classes share: a memory, and whose collection to use."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import tzinfo
from typing import Any, TypeAlias
from uuid import UUID

from pydantic import ValidationError

from textmemory import InvalidInputError, TextMemory
from textmemory.adapters import Connection, EmbedderLike, Source, zone

CollectionFrom: TypeAlias = str | Callable[[Any], object]
"""A key of the run, or a function of it."""


class Closable:
    _connection: Connection

    def close(self) -> None:
        """Close the location that this object opened. A `TextMemory` that it was given stays open."""
        self._connection.close()


class Binding(Connection):
    def __init__(
        self,
        source: Source,
        embedder: EmbedderLike | None,
        collection: str | None,
        collection_from: CollectionFrom | None,
    ) -> None:
        if collection is not None and collection_from is not None:
            raise InvalidInputError("Pass collection= for one user or collection_from= for many, not both.")
        check_key(collection_from, "collection_from", "user_id")
        super().__init__(source, collection=collection, embedder=embedder)
        self._collection_from = collection_from

    def memory_for(self, run: Mapping[str, Any]) -> TextMemory:
        return collection_for(self.memory, self._collection_from, run)


@contextmanager
def checking_options() -> Iterator[None]:
    """Turn pydantic's complaint about a field into our own error."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInputError(f"The option {first['loc'][0]!r} cannot be used: {first['msg']}.") from None


def check_key(key: object, option: str, example: str) -> None:
    if not (key is None or isinstance(key, str) or callable(key)):
        raise InvalidInputError(f"{option} must be a key such as {example!r}, or a function of the run.")


def zone_for(timezone_from: CollectionFrom | None, run: Mapping[str, Any]) -> tzinfo | None:
    """The time zone that a key of `run`, or a function of it, gives. A run need not have one."""
    try:
        given = timezone_from(run) if callable(timezone_from) else timezone_from and run[timezone_from]
    except KeyError:
        return None
    return zone(given, "The run's time zone") if given else None


def collection_for(memory: TextMemory, collection_from: CollectionFrom | None, run: Mapping[str, Any]) -> TextMemory:
    """The collection that a key of `run`, or a function of it, names. Without `collection_from`, `memory` itself."""
    if collection_from is None:
        return memory
    what = "The result of collection_from" if callable(collection_from) else f"The run's {collection_from!r}"
    try:
        name = collection_from(run) if callable(collection_from) else run.get(collection_from)
    except KeyError as error:
        raise InvalidInputError(f"collection_from needs the key {error}. Pass it with every run.") from error
    if isinstance(name, int | UUID) and not isinstance(name, bool):
        name = str(name)
    if name is None:
        problem = "missing"
    elif not isinstance(name, str):
        problem = f"a {type(name).__name__}"
    elif not name.strip():
        problem = "blank"
    elif name == "default":
        problem = "'default', the shared collection"
    else:
        return memory.collection(name)
    raise InvalidInputError(f"{what} is {problem}. Give every run its user's own id: a string, an integer or a UUID.")
