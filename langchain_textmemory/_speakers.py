"""Whose words a message holds. Its role does not tell: tools, middleware and other agents all write in the user's."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

_ADDED = "textmemory_added_by_the_run"
_MARKS = ("lc_source", "read_file_media_result", "deepagents_notification", _ADDED)
"""What LangChain's middleware, deepagents and this module put on the messages that no person wrote."""
_DELEGATED = ({"lc_tool_call_id"}, {"deepagents_parent"}, {"subagent_name", "parent_thread_id"})
"""What LangGraph puts on any run that a tool starts, and deepagents on a run or a thread on a server."""


def is_users(message: BaseMessage) -> bool:
    return (
        isinstance(message, HumanMessage)
        and message.additional_kwargs.keys().isdisjoint(_MARKS)
        and not (message.name or "").startswith("nemotron_")  # the reminders that deepagents gives that model
    )


def is_delegated(metadata: Mapping[str, Any]) -> bool:
    """Whether a run takes its orders from another agent, so that none of its messages is a person's."""
    return any(keys <= metadata.keys() for keys in _DELEGATED)


def mark_additions(messages: Sequence[BaseMessage], question: BaseMessage) -> None:
    """No person speaks while a run is under way. A resumed run has only a copy of their question, and marks none."""
    since = list(takewhile(lambda message: message is not question, reversed(messages)))
    for message in filter(is_users, since if len(since) < len(messages) else ()):
        message.additional_kwargs[_ADDED] = True


def is_generated(message: BaseMessage) -> bool:
    """Whether a model wrote it. What middleware makes up has none of the marks that a model's call leaves."""
    return isinstance(message, AIMessage) and bool(
        message.tool_calls
        or message.response_metadata
        or message.usage_metadata
        or (message.id or "").startswith(("lc_run-", "run-"))
    )


def is_made_up(result: BaseMessage) -> bool:
    """Whether middleware gave it in a model's place. It then has no id yet, or the one that every message gets."""
    return isinstance(result, AIMessage) and not is_generated(result) and (result.id or "lc_").startswith("lc_")
