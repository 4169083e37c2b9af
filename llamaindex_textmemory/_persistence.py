"""A collection as a file in a `StorageContext`'s folder, which may be on an fsspec file system."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textmemory import InvalidInputError, TextMemory


def save(memory: TextMemory, path: str | Path, fs: Any) -> None:
    collection = _handle(memory)
    if fs is None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        collection.export(path)
        return
    with TemporaryDirectory() as folder:
        collection.export(local := f"{folder}/export")
        fs.put_file(local, str(path))


def load(memory: TextMemory, path: str | Path, fs: Any) -> None:
    if not (Path(path).exists() if fs is None else fs.exists(str(path))):
        raise InvalidInputError(
            f"There is no {path}. Only a store in RAM is saved by persist; "
            'open any other at its own location, as in TextMemoryVectorStore("memory.db").'
        )
    with TemporaryDirectory() as folder:
        if fs is not None:
            fs.get_file(str(path), path := f"{folder}/export")
        _handle(memory).load(path)


def _handle(memory: TextMemory) -> TextMemory:
    """A root would move every user's collection."""
    return memory.collection(memory.name)
