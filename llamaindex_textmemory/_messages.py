"""What the user and the assistant really said, among LlamaIndex's messages."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.llms import ChatMessage, MessageRole, TextBlock

from llamaindex_textmemory._speakers import is_reply, is_user, speaker
from textmemory.adapters import CODE_OUTPUT, FORGOTTEN, react_answer, storable

_GAP = "\n\n"  # some providers join a message's blocks with nothing between them
_STEP = re.compile(r"\nAction: (\S+)\nAction Input: [^\n]*\nObservation: (.*?)(?=\nThought: |\Z)", re.DOTALL)


def words(message: ChatMessage) -> str:
    """A turn's text. It is empty for a system prompt or a tool's output, and has no reasoning or memories in it."""
    text = storable(without_memories(message).content or "")
    if is_user(message):
        return text
    # An agent repeats the output of a `return_direct` tool as its own message, under the call's id.
    return react_answer(text) if is_reply(message) and "tool_call_id" not in message.additional_kwargs else ""


def last_question(messages: Sequence[ChatMessage]) -> str | None:
    return next((words(message) for message in reversed(messages) if is_user(message)), None)


def as_turns(messages: Sequence[ChatMessage]) -> Iterator[dict[str, Any]]:
    """Messages for `observe`, with the tools' results, each under its tool's name."""
    tools: dict[str | None, str] = {}
    for message in messages:
        more, text = message.additional_kwargs, message.content or ""
        tools |= {each.tool_call_id: each.tool_name for each in message.blocks if isinstance(each, ToolCallBlock)}
        if speaker(message) == "tool":
            name = "execute" if text.startswith(CODE_OUTPUT) else tools.get(more.get("tool_call_id"), more.get("name"))
            yield {"role": "tool", "name": name, "content": storable(text.removeprefix(CODE_OUTPUT))}
        elif is_reply(message) and text.startswith("Thought: "):
            yield from ({"role": "tool", "name": name, "content": storable(seen)} for name, seen in _STEP.findall(text))
        if (said := words(message)).strip():
            yield {"role": speaker(message), "name": more.get("name"), "content": said}


def reports_forgetting(message: ChatMessage) -> bool:
    """Whether it is the `forget` tool's report of success, or a ReAct agent's log that holds one."""
    text = message.content or ""
    if speaker(message) == "tool":
        return text.removeprefix(CODE_OUTPUT).partition("\n")[0] == FORGOTTEN
    return is_reply(message) and f"\nObservation: {FORGOTTEN}\n" in text


def with_memories(messages: Sequence[ChatMessage], memories: str, role: MessageRole) -> list[ChatMessage]:
    """The messages with a block in front of the last one of this role, or in a message of its own if there is none."""
    block, result = TextBlock(text=memories + _GAP), list(messages)
    for index, message in reversed(list(enumerate(result))):
        if message.role == role:
            result[index] = message.model_copy(update={"blocks": [block, *message.blocks]})
            return result
    result.insert(0 if role == MessageRole.SYSTEM else len(result), ChatMessage(role=role, blocks=[block]))
    return result


def without_memories(message: ChatMessage) -> ChatMessage:
    """Undo `with_memories`, for a caller who hands back what `get` returned."""
    ending = f"\n</memories>{_GAP}"
    blocks = [block for block in message.blocks if not (isinstance(block, TextBlock) and block.text.endswith(ending))]
    return message if len(blocks) == len(message.blocks) else message.model_copy(update={"blocks": blocks})
