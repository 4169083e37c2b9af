"""Finding what the user and the model said among a chain's inputs and outputs."""

from collections.abc import Collection, Mapping
from typing import Any

from langchain_core.messages import BaseMessage, ChatMessage, FunctionMessage, SystemMessage, ToolMessage
from pydantic_core import to_json

from textmemory import InvalidInputError
from textmemory.adapters import storable, words_of

_INPUTS = ("input", "question", "query", "human_input")
_OUTPUTS = ("output", "response", "answer", "text", "result")
_BY_PRODUCTS = ("intermediate_steps", "messages", "source_documents")
_PART_TYPES = ("text", "image", "image_url", "audio", "input_audio", "video", "file", "tool_use", "thinking")


def user_text(inputs: Mapping[str, Any], key: str | None, *, ignore: Collection[object]) -> str:
    return storable(_text(_chosen(inputs, key, "input", _INPUTS, ignore=("stop", *ignore))))


def reply_text(outputs: Mapping[str, Any], key: str | None) -> str:
    return storable(_text(_chosen(outputs, key, "output", _OUTPUTS, ignore=_BY_PRODUCTS)))


def _chosen(
    values: Mapping[str, Any], key: str | None, side: str, usual: tuple[str, ...], *, ignore: Collection[object]
) -> object:
    """The value under `key`; without one, under a usual name, or else the only value, or the only string."""
    names = [name for name in values if name == key or name not in ignore]
    if not names:
        return None
    if key is not None:
        if key not in values:
            raise InvalidInputError(f"{side}_key is {key!r}, but the chain's {side}s are {names}. Name one of them.")
        return values[key]
    known = [name for name in usual if name in names]
    strings = [name for name in names if isinstance(values[name], str)]
    for candidates in (known[:1], names, strings):
        if len(candidates) == 1:
            return values[candidates[0]]
    raise InvalidInputError(f"It is not clear which of the chain's {side}s {names} to remember. Set {side}_key.")


def _text(value: object) -> str:
    """The words of a string, a message or a list of content parts. Parsed output becomes JSON."""
    if value is None or isinstance(value, SystemMessage | ToolMessage | FunctionMessage):
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, BaseMessage):
        silent = isinstance(value, ChatMessage) and value.role in ("system", "developer", "tool")
        return "" if silent else words_of(value.content)
    if isinstance(value, list) and value and isinstance(value[-1], BaseMessage):
        return _text(value[-1])  # the earlier ones are history
    if isinstance(value, list) and any(isinstance(part, dict) and part.get("type") in _PART_TYPES for part in value):
        return words_of(value)
    return to_json(value, fallback=str, bytes_mode="base64").decode()
