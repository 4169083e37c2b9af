"""The recent turns of a chat, cut to a budget, as lines or as messages."""

from bisect import bisect_right
from collections.abc import Callable, Iterable

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from textmemory import Record

_CUT = " [...] "


def line(message: BaseMessage) -> str:
    """One line, whatever the text holds, so that no one can write another speaker's."""
    return f"{'Human' if message.type == 'human' else 'AI'}: {' '.join(message.text.split())}"


def fit(newest_first: Iterable[Record], budget: int, cost: Callable[[BaseMessage], int]) -> list[BaseMessage]:
    """The latest turns that fit, oldest first. None takes over half, so a long reply cannot push out its question."""
    messages: list[BaseMessage] = []
    room = budget
    for record in newest_first:
        message = _shortened(record, budget // 2, cost)
        if message is None or (room := room - cost(message)) < 0:
            break
        messages.insert(0, message)
    # Some providers refuse a chat that opens with the model's turn.
    return messages[next((index for index, message in enumerate(messages) if message.type == "human"), 0) :]


def _shortened(turn: Record, budget: int, cost: Callable[[BaseMessage], int]) -> BaseMessage | None:
    """The turn, without its middle if it is too long. None if no part of it fits."""
    kind = HumanMessage if turn.role == "user" else AIMessage
    if cost(whole := kind(turn.text)) <= budget:
        return whole

    def ends(length: int) -> BaseMessage:
        return kind(turn.text[:length] + _CUT + turn.text[-length:])

    length = bisect_right(range(1, len(turn.text) // 2), budget, key=lambda length: cost(ends(length)))
    return ends(length) if length else None
