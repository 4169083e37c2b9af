"""Finding what a checkpointed thread has changed since its turns were stored.

A turn is edited if its message has other text, and rolled back if it comes after the last one that the thread still
has. Earlier gaps are left alone, as trimming and summaries make them too.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage, ToolMessage

from langchain_textmemory._exchange import IN_THREAD, UNNAMED, BoundedDict, Exchange, as_turn, id_in_thread, text_of
from langchain_textmemory._speakers import is_users
from textmemory import Record, TextMemory
from textmemory.adapters import is_corrected, spoken

_PAGE = 50  # turns
_OVERLAP = 10  # messages


class Changes(NamedTuple):
    edited: Sequence[dict[str, Any]] = ()
    """Messages for `observe`."""
    blanked: Sequence[str] = ()
    """The ids of the turns whose messages now have no words."""
    later: Sequence[Record] = ()
    """The turns after the last one that the thread has."""
    is_replayed: bool = False
    """Whether the thread ends with a message that has been answered before."""
    unstored: Sequence[Exchange] = ()
    """Earlier exchanges whose run was cut short, or that are on a branch to which the thread has returned."""


class Threads:
    """Remembers how each thread last looked, so that one which has only grown is not compared in full."""

    def __init__(self) -> None:
        self._known: BoundedDict[tuple[int, int]] = BoundedDict()

    def note(self, memory: TextMemory, session: str | None, messages: Sequence[BaseMessage]) -> None:
        self._known.put((memory.name, session), (len(messages), _fingerprint(messages)))

    def changes(self, memory: TextMemory, session: str | None, messages: Sequence[BaseMessage]) -> Changes:
        where = {"@origin": "turn", "@session": session}
        length, fingerprint = self._known.get((memory.name, session)) or (0, None)
        if fingerprint == _fingerprint(messages[:length]):
            new = messages[max(length - _OVERLAP, 0) :]
            newest = memory.list(filter=where, limit=1, newest_first=True)
            if not newest or any(id_in_thread(message, session) == newest[0].id for message in new):
                return _compare(newest, new, session)
        ids, turns = {id_in_thread(message, session) for message in messages}, list[Record]()
        while more := memory.list(
            filter=where, limit=len(ids) + len(turns) + _PAGE, offset=len(turns), newest_first=True
        ):
            was_found = any(turn.id in ids for turn in turns)
            turns += more
            if was_found:
                break
        return _compare(turns[::-1], messages, session)


def _compare(turns: Sequence[Record], messages: Sequence[BaseMessage], session: str | None) -> Changes:
    index_of = {id_in_thread(message, session): index for index, message in enumerate(messages)}
    shared = [turn for turn in turns if turn.id in index_of]
    held = [messages[index_of[turn.id]] for turn in shared]
    if all(str(message.id).startswith(UNNAMED) for message in held):
        return Changes()  # a new thread may have an old one's id, and open with the same words
    # The thread must not undo a correction by `update`.
    now = [
        (turn, as_turn(message, turn.id))
        for turn, message in zip(shared, held, strict=True)
        if not is_corrected(turn) and not isinstance(message, ToolMessage)
    ]
    edited = [new for turn, new in now if turn.text not in (new["content"], _words(new))]
    last = max(index_of[turn.id] for turn in shared)
    return Changes(
        edited=edited,
        blanked=[new["id"] for new in edited if not _words(new).strip()],
        later=[turn for turn in turns if turn.sequence > shared[-1].sequence and turn.id.startswith(IN_THREAD)],
        is_replayed=last == len(messages) - 1 and is_users(messages[last]),
        unstored=[exchange for exchange in Exchange.all(messages[last:])[:-1] if exchange.said],
    )


def _words(turn: dict[str, Any]) -> str:
    return spoken(turn["content"], turn["role"])


def _fingerprint(messages: Sequence[BaseMessage]) -> int:
    return hash((tuple([message.id for message in messages]), tuple(map(text_of, messages))))
