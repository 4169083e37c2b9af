"""From the command line's names to a store and its models."""

import logging
import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import textmemory

logger = logging.getLogger("textmemory")

_EMPTY = "The collection {!r} is empty or does not exist. `textmemory stats` lists those for -c."
_CLOSING_SECONDS = 2  # extraction that takes longer stays marked in the store, for the next chat


@contextmanager
def opened(
    args: Namespace, *, create: bool = False, ids: Sequence[str] = (), **options: Any
) -> Iterator["textmemory.TextMemory"]:
    """The collection that was named, which must have all the `ids`, or else the whole store."""
    model = embedder(args.embedder, args.embedder_url) if args.embedder else None
    with open_store(args.store, create=create, embedder=model, **options) as store:
        memory = store if args.collection is None else store.collection(args.collection)
        is_empty = args.collection and not create and not exists(memory)
        known = {record.id for record in memory.get_many(ids)}
        if unknown := [repr(id) for id in ids if id not in known]:
            advice = _EMPTY.format(memory.name) if is_empty else "Check the id and -c."
            raise textmemory.NotFoundError(f"There is no record {', '.join(unknown)} in {memory.name!r}. {advice}")
        if is_empty:
            logger.warning("%s", _EMPTY.format(memory.name))
        yield memory


def exists(memory: "textmemory.TextMemory") -> bool:
    """Whether the collection has any record, current or not."""
    return bool(memory.list(limit=1)) or memory.name in memory.collections(containing=memory.name)


@contextmanager
def open_store(location: str, **options: Any) -> Iterator["textmemory.TextMemory"]:
    """If the block fails, a file that was made for it and is still empty is removed."""
    path = os.path.expanduser(location)  # noqa: PTH111 - pathlib's raises
    is_new, is_wasted = not os.path.lexists(path), False
    memory = textmemory.TextMemory(location, **options)
    try:
        yield memory
    except BaseException:
        with suppress(textmemory.StoreError):
            is_wasted = is_new and os.path.isfile(path) and not memory.collections()  # noqa: PTH113
        raise
    finally:
        memory.close(timeout=_CLOSING_SECONDS)
        if is_wasted and not Path(f"{path}-wal").exists():  # else another process has it open
            Path(path).unlink()


def embedder(name: str, url: str | None) -> "textmemory.Embedder | str":
    kind, _, model = name.partition(":")
    if name == "default":
        return textmemory.OnnxEmbedder()
    if name == "hash":
        return textmemory.HashEmbedder()
    if name.startswith("hash-") and (dimensions := name.removeprefix("hash-")).isdecimal():  # as `stats` shows it
        return textmemory.HashEmbedder(int(dimensions))
    if kind == "ollama":
        return textmemory.OllamaEmbedder(model, **_server(url))
    if kind == "openai":
        key = os.getenv("TEXTMEMORY_EMBEDDER_API_KEY") or None
        return textmemory.OpenAIEmbedder(model, api_key=key, **_server(url))
    return name


def llm(args: Namespace) -> "textmemory.OllamaLLM | textmemory.OpenAILLM":
    kind, _, model = args.llm.partition(":")
    if kind == "ollama":
        return textmemory.OllamaLLM(model, **_server(args.llm_url))
    return textmemory.OpenAILLM(model, api_key=os.getenv("TEXTMEMORY_LLM_API_KEY") or None, **_server(args.llm_url))


def _server(url: str | None) -> dict[str, Any]:
    # An empty URL, as an unset shell variable gives, must be refused and not mean the hosted default.
    return {} if url is None else {"base_url": url}
