"""From the command line's names to a store and its models."""

import logging
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import textmemory

logger = logging.getLogger("textmemory")

_CLOSING_SECONDS = 2  # extraction that takes longer stays marked in the store, for the next chat


@contextmanager
def opened(args: Namespace, *, create: bool = False, **options: Any) -> Iterator["textmemory.TextMemory"]:
    """The collection that was named or, with none, the whole store."""
    model = embedder(args.embedder, args.embedder_url) if args.embedder else None
    with at(args.store, create=create, embedder=model, **options) as memory:
        chosen = memory if args.collection is None else memory.collection(args.collection)
        if not create and (args.collection or args.is_on_one) and not exists(chosen):
            problem = (
                f"The collection {chosen.name!r} is empty or does not exist. `textmemory stats` lists those for -c."
            )
            if ids := getattr(args, "ids", None) or ([args.id] if "id" in args else None):
                raise textmemory.NotFoundError(f"There is no record {', '.join(map(repr, ids))}. {problem}")
            logger.warning("%s", problem)
        yield chosen


def exists(memory: "textmemory.TextMemory") -> bool:
    """Whether the collection has any record, current or not."""
    return bool(memory.list(limit=1)) or memory.name in memory.collections(containing=memory.name)


@contextmanager
def at(location: str, **options: Any) -> Iterator["textmemory.TextMemory"]:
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
        return textmemory.OpenAIEmbedder(model, api_key=_key("TEXTMEMORY_EMBEDDER_API_KEY"), **_server(url))
    return name


def llm(name: str, url: str | None) -> "textmemory.OllamaLLM | textmemory.OpenAILLM":
    kind, _, model = name.partition(":")
    if kind == "ollama":
        return textmemory.OllamaLLM(model, **_server(url))
    return textmemory.OpenAILLM(model, api_key=_key("TEXTMEMORY_LLM_API_KEY"), **_server(url))


def _server(url: str | None) -> dict[str, Any]:
    # An empty URL, as an unset shell variable gives, must be refused and not mean the hosted default.
    return {} if url is None else {"base_url": url}


def _key(variable: str) -> str | None:
    return os.environ.get(variable) or None
