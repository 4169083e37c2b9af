"""`collection_from`: whose collection a run uses. A run that names no one never gets a shared collection."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias
from uuid import UUID

from textmemory import InvalidInputError, TextMemory

CollectionFrom: TypeAlias = str | Callable[[Any], object]


def collection_for(memory: TextMemory, collection_from: CollectionFrom | None, run: Mapping[str, Any]) -> TextMemory:
    """The collection that a key of `run`, or a function of it, names. Without `collection_from`, `memory` itself."""
    if collection_from is None:
        return memory
    if isinstance(collection_from, str):
        return _collection(memory, run.get(collection_from), f"The run's {collection_from!r}")
    try:
        name = collection_from(run)
    except KeyError as error:
        raise InvalidInputError(f"collection_from needs the key {error}. Pass it with every run.") from error
    return _collection(memory, name, "The result of collection_from")


def _collection(memory: TextMemory, name: object, what: str) -> TextMemory:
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
