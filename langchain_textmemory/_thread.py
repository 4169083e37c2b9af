"""Bringing the memory into line with a checkpointed thread that has changed since its turns were stored.

A turn is edited if its message has other text, and rolled back if it comes after the last one that the thread still
has. Earlier gaps are left alone, as trimming and summaries make them too.
"""

from collections import OrderedDict
from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage, ToolMessage

from langchain_textmemory._chat import Chat
from langchain_textmemory._exchange import IN_THREAD, UNNAMED, Exchange, as_turn, id_in_thread, text_of
from langchain_textmemory._speakers import is_users
from textmemory import Record
from textmemory.adapters import is_corrected, spoken

T = TypeVar("T")

_PAGE = 50  # turns
_OVERLAP = 10  # messages
_MOST_KEPT = 4096


class BoundedDict(OrderedDict[Hashable, T]):
    """Keeps only its newest entries, as nothing says when a thread or a failed run is over."""

    def put(self, key: Hashable, value: T) -> None:
        self.pop(key, None)
        self[key] = value
        if len(self) > _MOST_KEPT:
            self.popitem(last=False)


class Threads:
    """Remembers how each thread last looked, so that one which has only grown is not compared in full."""

    def __init__(self) -> None:
        self._known: BoundedDict[tuple[int, int]] = BoundedDict()

    def follow(
        self, chat: Chat, messages: Sequence[BaseMessage], *, is_whole: bool = False, again: bool = False
    ) -> None:
        """A thread `is_whole` until middleware may have trimmed it. `again` says that this run has followed it."""
        if not (chat.writes and chat.run.has_checkpoints):
            return
        with chat.settings.guard("The memory could not follow a change to the thread."):
            length, fingerprint = self._known.pop(chat.key, (0, None))  # after a failure, all is compared again
            if fingerprint != _fingerprint(messages[:length]):
                _apply(chat, _turns_of(chat, messages), messages, is_whole)
            elif not again:
                new, newest = messages[max(length - _OVERLAP, 0) :], _newest(chat, 1)
                if all(turn.id in _indexes(chat, new) for turn in newest):
                    _apply(chat, newest, new, is_whole)
                else:
                    _apply(chat, _turns_of(chat, messages), messages, is_whole)
            self._known.put(chat.key, (len(messages), _fingerprint(messages)))


def _newest(chat: Chat, limit: int, offset: int = 0) -> list[Record]:
    where = {"@origin": "turn", "@session": chat.run.session}
    return chat.memory.list(filter=where, limit=limit, offset=offset, newest_first=True)


def _turns_of(chat: Chat, messages: Sequence[BaseMessage]) -> list[Record]:
    """The session's latest turns, oldest first, back to a page before the last one that the thread has."""
    ids, turns = _indexes(chat, messages), list[Record]()
    while more := _newest(chat, len(ids) + len(turns) + _PAGE, len(turns)):
        was_found = any(turn.id in ids for turn in turns)
        turns += more
        if was_found:
            break
    return turns[::-1]


def _indexes(chat: Chat, messages: Sequence[BaseMessage]) -> dict[str, int]:
    """Each message's index, by the id of its turn."""
    return {id_in_thread(message, chat.run.session): index for index, message in enumerate(messages)}


def _apply(chat: Chat, turns: Sequence[Record], messages: Sequence[BaseMessage], is_whole: bool) -> None:
    index_of = _indexes(chat, messages)
    shared = [(turn, messages[index_of[turn.id]]) for turn in turns if turn.id in index_of]
    if all(str(message.id).startswith(UNNAMED) for _, message in shared):
        return  # a new thread may have an old one's id, and open with the same words
    edited = [as_turn(message, turn.id) for turn, message in shared if _is_edited(turn, message)]
    gone = [turn["id"] for turn in edited if not _words(turn).strip()]
    last = max(index_of[turn.id] for turn, _ in shared)
    is_replayed = last == len(messages) - 1 and is_users(messages[last])
    if (is_whole or is_replayed) and not chat.run.is_nested:
        later = (turn for turn in turns if turn.sequence > shared[-1][0].sequence and turn.id.startswith(IN_THREAD))
        gone += [turn.id for turn in later if turn.metadata.get("agent") == chat.metadata.get("agent")]
    if gone:
        chat.memory.retract(*gone)
    chat.store(edited)
    # Earlier exchanges whose run was cut short, or that are on a branch to which the thread has returned.
    for exchange in Exchange.all(messages[last:])[:-1]:
        answered = exchange.answered()
        is_wanted = exchange.question and answered.steps and not exchange.forgets
        if is_wanted and not answered.is_stored(chat.memory, chat.run.session):
            chat.store(chat.turns(answered))


def _is_edited(turn: Record, message: BaseMessage) -> bool:
    """The thread must not undo a correction by `update`."""
    if is_corrected(turn) or isinstance(message, ToolMessage):
        return False
    now = as_turn(message, turn.id)
    return turn.text not in (now["content"], _words(now))


def _words(turn: dict[str, Any]) -> str:
    return spoken(turn["content"], turn["role"])


def _fingerprint(messages: Sequence[BaseMessage]) -> int:
    return hash((tuple([message.id for message in messages]), tuple(map(text_of, messages))))
