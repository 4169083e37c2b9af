"""The recent turns of a chat, cut to a budget, as lines or as messages."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from textmemory import Record

_CUT = " [...] "


@dataclass(frozen=True)
class Turn:
    by_user: bool
    text: str

    def line(self) -> str:
        """One line, whatever the text holds, so that no one can write another speaker's."""
        return f"{'Human' if self.by_user else 'AI'}: {' '.join(self.text.split())}"

    def message(self) -> BaseMessage:
        return HumanMessage(self.text) if self.by_user else AIMessage(self.text)


def fit(newest_first: Iterable[Record], budget: int, cost: Callable[[Turn], int]) -> list[Turn]:
    """The latest turns that fit, oldest first. None takes over half, so a long reply cannot push out its question."""
    turns: list[Turn] = []
    room = budget
    for record in newest_first:
        turn = _shortened(Turn(record.role == "user", record.text), budget // 2, cost)
        if turn is None or (room := room - cost(turn)) < 0:
            break
        turns.insert(0, turn)
    # Some providers refuse a chat that opens with the model's turn.
    return turns[next((index for index, turn in enumerate(turns) if turn.by_user), 0) :]


def _shortened(turn: Turn, budget: int, cost: Callable[[Turn], int]) -> Turn | None:
    """The turn, without its middle if it is too long. None if no part of it fits."""
    if cost(turn) <= budget:
        return turn

    def ends(length: int) -> Turn:
        return replace(turn, text=turn.text[:length] + _CUT + turn.text[-length:])

    length = bisect_right(range(1, len(turn.text) // 2), budget, key=lambda length: cost(ends(length)))
    return ends(length) if length else None
