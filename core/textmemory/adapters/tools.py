"""The tools with which a model remembers, recalls and forgets. The adapter chooses the collection; the model cannot."""

import hashlib
import inspect
import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from textmemory import TextMemory
from textmemory.adapters.settings import Settings
from textmemory.errors import InvalidInputError
from textmemory.records import Importance, Record
from textmemory.records.origins import Can, origins_that
from textmemory.text.quoting import CLOSING, OPENING
from textmemory.text.secrets import masked

FORGOTTEN = "The memory is forgotten."
"""How `forget`'s report of success begins. The exchange around it names what was erased, and must not be stored."""

_ERASABLE = {"@origin": {"$in": origins_that(Can.BE_ERASED_BY_A_MODEL)}}
_LONGEST_TEXT = 2000  # characters
_MOST_MENTIONS = 20
_SEARCH_OPTIONS = ("k", "filter", "min_similarity")


class ToolCall(BaseModel):
    """A tool's arguments, and what it does with them. The model reads a subclass's docstring and fields."""

    model_config = ConfigDict(extra="forbid")

    def run(self, memory: TextMemory, metadata: Mapping[str, Any], search: Mapping[str, Any]) -> str:
        raise NotImplementedError


class Remember(ToolCall):
    """Save one lasting fact, preference or instruction to long-term memory, for later conversations."""

    text: str = Field(description="One statement that makes sense by itself.")
    importance: Importance = Field(
        default="medium", description="Use high only for what matters in every conversation, such as an allergy."
    )

    def run(self, memory: TextMemory, metadata: Mapping[str, Any], search: Mapping[str, Any]) -> str:
        id = stable_id(self.text, json.dumps(metadata, default=str))  # a model that repeats itself adds nothing
        note = memory.remember(self.text, id=id, importance=self.importance, metadata=metadata, screen=True)
        if note.text == self.text:
            return f"Remembered, with the id {id}."
        return f"Remembered in part, as the application changed the text:\n{listed([note])}"


class Recall(ToolCall):
    """Search long-term memory of earlier conversations. Gives the nearest memories, best first, with their ids."""

    query: str = Field(description="What you want to know, in plain words.")

    def run(self, memory: TextMemory, metadata: Mapping[str, Any], search: Mapping[str, Any]) -> str:
        records = [hit.record for hit in memory.recall(self.query, **search)]
        return listed(records) if records else "No memories were found."


class Context(ToolCall):
    """Get what you need to know to answer the user: their standing instructions, and what bears on this message."""

    query: str = Field(description="The user's message, as they wrote it.")

    def run(self, memory: TextMemory, metadata: Mapping[str, Any], search: Mapping[str, Any]) -> str:
        return memory.context(self.query, will_observe=False, **search) or "No memories were found."


class Forget(ToolCall):
    """Erase one memory for good, when the user asks you to. Find its id with recall first.

    If recall shows the same thing in several memories, call this once for each.
    """

    id: str = Field(description="The id of the memory, exactly as recall gave it.")

    def run(self, memory: TextMemory, metadata: Mapping[str, Any], search: Mapping[str, Any]) -> str:
        erasable = {"$and": [_ERASABLE, search.get("filter", {})]}
        mentions = memory.mentions(self.id, filter=erasable)
        if not memory.forget(self.id, filter=erasable):
            raise InvalidInputError(
                "Nothing was erased: no memory that you may erase has this id. Use recall to find it."
            )
        if not (left := memory.get_many(record.id for record in mentions)):
            return FORGOTTEN
        advice = f"{len(left)} more may mention it. Call forget for each one that does."
        return "\n".join([FORGOTTEN, advice, listed(left[:_MOST_MENTIONS])])


class Reply(NamedTuple):
    """What the model is told."""

    text: str
    failed: bool = False


class Tool:
    """What a framework needs for one tool: `name`, `description`, a pydantic `schema`, and `call`."""

    def __init__(self, schema: type[ToolCall], settings: Settings) -> None:
        self.name, self.description, self.schema = schema.__name__.lower(), inspect.getdoc(schema), schema
        self._settings = settings
        self._search = {name: value for name, value in settings.context.items() if name in _SEARCH_OPTIONS}

    def call(self, memory: TextMemory, metadata: Mapping[str, Any], /, *bare: Any, **named: Any) -> Reply:
        """Run with a model's unchecked arguments. Its mistakes go back to it; other failures follow `on_error`."""
        try:
            call = self.schema.model_validate(dict(zip(self.schema.model_fields, bare, strict=False)) | named)
        except ValidationError as error:
            first = error.errors()[0]
            return Reply(f"The argument {first['loc'][0]!r} cannot be used: {first['msg']}.", failed=True)
        with self._settings.guard(f"The {self.name} tool failed."):
            try:
                return Reply(call.run(memory, metadata, self._search))
            except InvalidInputError as error:
                return Reply(str(error), failed=True)
        return Reply("The memory is not available, so this call failed.", failed=True)


def tools_for(settings: Settings) -> list[Tool]:
    """`remember`, `recall` and `forget`, or `recall` alone if `read_only`. The filter limits the last two."""
    schemas: list[type[ToolCall]] = [Recall] if settings.read_only else [Remember, Recall, Forget]
    return [Tool(schema, settings) for schema in schemas]


def stable_id(*parts: str | None) -> str:
    """The same id whenever the same thing is stored again."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def listed(records: Iterable[Record]) -> str:
    return "\n".join([OPENING, *map(_line, records), CLOSING])


def _line(record: Record) -> str:
    """One line of JSON that keeps the text exact, and in which it cannot open a tag or hide a character."""
    text = record.text if len(record.text) <= _LONGEST_TEXT else f"{record.text[:_LONGEST_TEXT]} [...]"
    text = masked(text) if record.origin == "turn" else text
    author = record.speaker or record.role or record.origin
    fields = {"id": record.id, "date": str(record.local_at.date()), "from": author, "text": text}
    line = json.dumps(fields, ensure_ascii=False).replace("<", "\\u003c")
    return "".join(char if char.isprintable() and char != "＜" else json.dumps(char)[1:-1] for char in line)
