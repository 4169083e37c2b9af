"""Recalls and writes in LlamaIndex's instrumentation."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llama_index_instrumentation import get_dispatcher
from llama_index_instrumentation.base import BaseEvent


class TextMemoryEvent(BaseEvent):
    """`step` is "textmemory.recall" or "textmemory.write". `figures` has its counts and its milliseconds."""

    step: str
    figures: dict[str, Any]

    @classmethod
    def class_name(cls) -> str:
        return "TextMemoryEvent"


@contextmanager
def trace(step: str, figures: dict[str, Any]) -> Iterator[None]:
    yield
    get_dispatcher("llamaindex_textmemory").event(TextMemoryEvent(step=step, figures=figures))
