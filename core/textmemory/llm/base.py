"""What textmemory asks of a language model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

Messages: TypeAlias = Sequence[Mapping[str, str]]
"""Each has a `role` and a `content`."""


@dataclass(frozen=True, slots=True)
class Shape:
    """What a reply should keep to, as far as the model can be held to it."""

    schema: dict[str, Any]
    max_tokens: int

    @property
    def response_format(self) -> dict[str, Any]:
        """The schema as OpenAI's API takes it."""
        return {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": self.schema}}


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    cut_off: bool = False
    """Whether the model is known to have stopped at its token limit."""


class LLM(ABC):
    """A language model: a callable from a list of message dicts to a string."""

    needed_tokens = 0
    """A limit under which a reply has been cut off is not tried again."""

    def __call__(self, messages: Messages) -> str:
        return self.complete(messages).text

    @abstractmethod
    def complete(self, messages: Messages, shape: Shape | None = None) -> Reply:
        """One reply, or `ModelError`. Without a `shape`, the model's own settings stand."""
