"""Whose words a message holds. Its role does not tell: code's output and other agents' orders come in the user's."""

import re
from contextvars import ContextVar
from typing import Any, Literal

from llama_index.core.llms import ChatMessage, MessageRole
from llama_index.core.tools import BaseTool
from llama_index_instrumentation import root_dispatcher
from llama_index_instrumentation.span import active_span_id
from llama_index_instrumentation.span_handlers import NullSpanHandler

from textmemory.adapters import CODE_OUTPUT

_ASSISTANT = (MessageRole.ASSISTANT, MessageRole.MODEL, MessageRole.CHATBOT)
_TOOL_CALL: ContextVar[str | None] = ContextVar("textmemory_tool_call", default=None)
"""The span of the outermost call of a tool that is under way."""


def speaker(message: ChatMessage) -> Literal["user", "assistant", "tool"] | None:
    if message.role == MessageRole.USER:
        return "tool" if (message.content or "").startswith(CODE_OUTPUT) else "user"
    return "tool" if message.role == MessageRole.TOOL else "assistant" if message.role in _ASSISTANT else None


def is_user(message: ChatMessage) -> bool:
    return speaker(message) == "user"


def is_reply(message: ChatMessage) -> bool:
    return speaker(message) == "assistant"


def is_delegated() -> bool:
    """Whether this chat runs inside a tool. It then takes its orders from a model, and no message is a person's."""
    return _TOOL_CALL.get() is not None


def watch_tools() -> None:
    """Only LlamaIndex's instrumentation shows that a tool is running."""
    if not any(isinstance(handler, _ToolCalls) for handler in root_dispatcher.span_handlers):
        root_dispatcher.add_span_handler(_ToolCalls())
        if re.match(r"\w*Tool\w*\.a?call-", span := active_span_id.get() or ""):  # one that began before now
            _TOOL_CALL.set(span)


class _ToolCalls(NullSpanHandler):
    def span_enter(self, id_: str, bound_args: Any, instance: Any = None, *_: Any, **__: Any) -> None:
        if isinstance(instance, BaseTool) and not is_delegated():
            _TOOL_CALL.set(id_)

    def span_exit(self, id_: str, *_: Any, **__: Any) -> None:
        if _TOOL_CALL.get() == id_:
            _TOOL_CALL.set(None)

    span_drop = span_exit
