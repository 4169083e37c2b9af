"""Finding what a checkpointed thread has changed since its turns were stored.

A turn is edited if its message has other text, and rolled back if it comes after the last one that the thread still
has. Earlier gaps are left alone, as trimming and summaries make them too.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage

from langchain_textmemory._exchange import IN_THREAD, Exchange, Latest, as_turn, id_in_thread, is_users, text_of
from textmemory import Record, TextMemory
from textmemory.adapters import spoken

_PAGE = 50


class Changes(NamedTuple):
    gone: Sequence[str] = ()
    """The ids of the turns to erase."""
    edited: Sequence[dict[str, Any]] = ()
    """Messages for `observe`."""
    unfinished: Exchange | None = None
    """An earlier exchange whose run ended before its replies were stored."""


class Threads:
    """Remembers how each thread last looked, so that one which has only grown is not compared in full."""

    def __init__(self) -> None:
        self._known: Latest[tuple[int, int]] = Latest()

    def note(self, memory: TextMemory, session: str | None, messages: Sequence[BaseMessage]) -> None:
        self._known.put((memory.name, session), (len(messages), _fingerprint(messages)))

    def changes(
        self, memory: TextMemory, session: str | None, metadata: Mapping[str, Any], messages: Sequence[BaseMessage]
    ) -> Changes:
        length, fingerprint = self._known.get((memory.name, session)) or (0, None)
        if fingerprint == _fingerprint(messages[:length]):
            new = messages[max(length - _PAGE // 5, 0) :]
            newest = memory.list(filter=_turns_of(session), limit=1, newest_first=True)
            if any(id_in_thread(message, session) == turn.id for turn in newest for message in new):
                return _compare(newest, new, session, metadata)
        ids, turns = {id_in_thread(message, session) for message in messages}, list[Record]()
        while more := memory.list(
            filter=_turns_of(session), limit=len(ids) + len(turns) + _PAGE, offset=len(turns), newest_first=True
        ):
            was_found = any(turn.id in ids for turn in turns)
            turns += more
            if was_found:
                break
        return _compare(turns[::-1], messages, session, metadata)


def _compare(
    turns: Sequence[Record], messages: Sequence[BaseMessage], session: str | None, metadata: Mapping[str, Any]
) -> Changes:
    index_of = {id_in_thread(message, session): index for index, message in enumerate(messages)}
    if not (shared := [turn for turn in turns if turn.id in index_of]):
        return Changes()  # a new thread may have an old one's id
    now = [(turn, as_turn(messages[index_of[turn.id]], turn.id)) for turn in shared]
    edited = [
        (turn, new) for turn, new in now if turn.text not in (new["content"], spoken(new["content"], new["role"]))
    ]
    blanked = [turn.id for turn, new in edited if not spoken(new["content"], new["role"]).strip()]

    last = index_of[shared[-1].id]
    is_trimmed = is_users(messages[last]) and any(map(is_users, messages[last + 1 : last + 2]))
    later = [] if is_trimmed else [turn for turn in turns if turn.sequence > shared[-1].sequence]
    # Other agents and the application may write to the same session.
    own = [t.id for t in later if t.id.startswith(IN_THREAD) and t.metadata.get("agent") == metadata.get("agent")]

    following = next((index for index in range(last + 1, len(messages)) if is_users(messages[index])), None)
    unfinished = None
    if following and following > last + 1 and is_users(messages[last]):
        unfinished = Exchange([messages[last]], messages[last + 1 : following])
    return Changes([*blanked, *own], [new for turn, new in edited if turn.role != "tool"], unfinished)


def _turns_of(session: str | None) -> dict[str, Any]:
    return {"@origin": "turn", "@session": session}


def _fingerprint(messages: Sequence[BaseMessage]) -> int:
    return hash((tuple([message.id for message in messages]), tuple(map(text_of, messages))))
