"""One exchange among an agent's messages: what the user asked, and all that followed."""

import json
from collections.abc import Collection, Sequence
from itertools import pairwise, takewhile
from typing import Any, NamedTuple, Self
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from langchain_textmemory._speakers import is_generated, is_users
from textmemory import TextMemory
from textmemory.adapters import FORGOTTEN, stable_id, storable, words_of

IN_THREAD = "lc-"
"""How the id of a turn starts if its message is in a checkpointed thread."""
UNNAMED = "unnamed-"
"""How the id of a message starts if it came with none."""
_STRUCTURED = "Returning structured response:"  # what a `ToolStrategy` answers its own call with, by default


def text_of(message: BaseMessage) -> str:
    return content if isinstance(content := message.content, str) else words_of(content)


def has_forgotten(message: BaseMessage) -> bool:
    """Whether this is the `forget` tool's report that it erased a memory."""
    return isinstance(message, ToolMessage) and message.text.partition("\n")[0] == FORGOTTEN


def with_ids(messages: Sequence[BaseMessage], *, in_thread: bool = True) -> Sequence[BaseMessage]:
    """Give an id to each message that has none, as deepagents leaves a string. In a thread it is always the same."""
    before = None
    for message in messages:
        if not message.id:
            message.id = UNNAMED + (stable_id(before, text_of(message)) if in_thread else uuid4().hex)
        before = message.id
    return messages


def id_in_thread(message: BaseMessage, session: str | None) -> str:
    return IN_THREAD + stable_id(session, message.id)


def as_turn(message: BaseMessage, id: str) -> dict[str, Any]:
    role = "user" if is_users(message) else "tool" if isinstance(message, ToolMessage) else "assistant"
    return {"role": role, "content": storable(text_of(message)), "name": message.name, "id": id}


class Exchange(NamedTuple):
    question: Sequence[BaseMessage]
    """The user's last message, and those directly before it."""
    steps: Sequence[BaseMessage] = ()
    """The replies and tool results since."""

    @classmethod
    def latest(cls, messages: Sequence[BaseMessage], unanswered: Collection[str | None] = ()) -> Self:
        """`unanswered` has the ids of the messages at which the run before was stopped."""
        steps = list(takewhile(lambda message: not is_users(message), reversed(messages)))
        question = list(takewhile(is_users, reversed(messages[: len(messages) - len(steps)])))[::-1]
        return cls([*(each for each in question[:-1] if each.id not in unanswered), *question[-1:]], steps[::-1])

    @classmethod
    def all(cls, messages: Sequence[BaseMessage]) -> list[Self]:
        """One for each of the user's messages, and one for anything before the first."""
        starts = sorted({0, *(index for index, message in enumerate(messages) if is_users(message))})
        return [cls.latest(messages[start:end]) for start, end in pairwise([*starts, len(messages)])]

    @property
    def forgets(self) -> bool:
        """Whether the model erased a memory. A request to forget something repeats it, so it must not be stored."""
        return any(map(has_forgotten, self.steps))

    @property
    def is_acted_on(self) -> bool:
        """Whether a tool has done more than look in the memory."""
        return any(isinstance(step, ToolMessage) and step.name != "recall" for step in self.steps)

    def answered(self, replies: Collection[str | None] = ()) -> Self:
        """Without failed tools, and the texts that middleware made up. `replies` has the ids of known replies."""
        kept: Sequence[BaseMessage] = [
            self._structured(step, replies) or step
            for step in self.steps
            if is_generated(step) or step.id in replies or (isinstance(step, ToolMessage) and step.status != "error")
        ]
        if not self.question:  # nothing shows where this run began, and only its last reply is sure to be new
            kept = [step for step in kept if isinstance(step, AIMessage)][-1:]
        return self._replace(steps=kept)

    def is_stored(self, memory: TextMemory, session: str | None) -> bool:
        """Judged by its last reply, as a question that came with no id gets another if the thread is rewritten."""
        return bool(memory.observed(id_in_thread(step, session) for step in self.steps[-1:]))

    def turns(self, session: str | None, *, in_thread: bool) -> list[dict[str, Any]]:
        """Messages for `observe`. Outside a thread, callers reuse ids, so a turn's id also covers its text."""
        if in_thread:
            return [as_turn(each, id_in_thread(each, session)) for each in (*self.question, *self.steps)]
        question = [as_turn(each, stable_id(session, each.name, each.id, text_of(each))) for each in self.question]
        within = question[-1]["id"] if question else session
        return question + [as_turn(each, stable_id(within, each.name, each.id, text_of(each))) for each in self.steps]

    def _structured(self, step: BaseMessage, replies: Collection[str | None]) -> AIMessage | None:
        """A structured answer is the arguments of a tool call. It takes the place of that call's result."""
        if isinstance(step, ToolMessage) and (step.tool_call_id in replies or step.text.startswith(_STRUCTURED)):
            for reply, call in ((each, call) for each in self.steps[::-1] for call in getattr(each, "tool_calls", ())):
                if call["id"] == step.tool_call_id:
                    return AIMessage(json.dumps(call["args"], ensure_ascii=False), name=reply.name, id=step.id)
        return None
