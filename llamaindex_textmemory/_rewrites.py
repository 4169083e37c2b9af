"""What a new window does to the old one.

Turns that give way to others are edits, and those that are cut from the end are rolled back. Earlier gaps come from
trimming, and a window that has nothing of the old one is another chat: neither takes anything back.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher

from llama_index.core.llms import ChatMessage

from llamaindex_textmemory._messages import words
from llamaindex_textmemory._speakers import is_user

# The share of their letters that a message and its edit have in common. With nothing before them to show that it is
# the same chat, it has to be higher.
_ALIKE, _ALIKE_IF_FIRST = 0.7, 0.9


def rewrites(old: Sequence[ChatMessage], new: Sequence[ChatMessage]) -> dict[int, ChatMessage | None]:
    """By its index in `old`, each turn that no longer holds, with any message that has taken its place."""
    before, after = ([(is_user(message), words(message)) for message in window] for window in (old, new))
    changes: dict[int, ChatMessage | None] = {}
    for action, first, end, new_first, new_end in SequenceMatcher(None, before, after).get_opcodes():
        olds, news = range(first, end), new[new_first:new_end]
        same_roles = list(map(is_user, news)) == [before[index][0] for index in olds]
        if action == "replace":
            is_an_edit = likeness(before[first][1], after[new_first][1]) >= (_ALIKE if first else _ALIKE_IF_FIRST)
            is_small = len(olds) <= 2 and any(asks and (asks, text) in before for asks, text in after)
            if same_roles and (is_an_edit or is_small):
                changes |= zip(olds, news, strict=True)
            elif end == len(before) and (is_an_edit or is_small):
                changes |= dict.fromkeys(olds)
        elif action == "delete" and end == len(before) and first:
            changes |= dict.fromkeys(olds)
    return changes


def likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one[:500], other[:500], autojunk=False).ratio()
