"""What a new window does to the old one.

Turns that give way to others are edits, and those that are cut from the end are rolled back. Earlier gaps come from
trimming, and a window that has nothing of the old one is another chat: neither takes anything back.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher

from llama_index.core.llms import ChatMessage

from llamaindex_textmemory._messages import is_user, words

_ALIKE = 0.7  # the share of their letters that a message and its edit have in common


def rewrites(old: Sequence[ChatMessage], new: Sequence[ChatMessage]) -> list[tuple[int, ChatMessage | None]]:
    """Each old turn that no longer holds, by its index in `old`, and any message that has taken its place."""
    before, after = ([(is_user(message), words(message)) for message in window] for window in (old, new))
    start = next((i for i, (one, other) in enumerate(zip(before, after, strict=False)) if one != other), None)
    start = min(len(before), len(after)) if start is None else start
    steps = SequenceMatcher(None, before[start:], after[start:]).get_opcodes()
    shares_a_question = any(asks and (asks, text) in before for asks, text in after)
    if not (shares_a_question or (before and after and _are_alike(before[0][1], after[0][1]))):
        return []
    changes: list[tuple[int, ChatMessage | None]] = []
    for action, first, end, new_first, new_end in steps:
        olds, news = range(start + first, start + end), new[start + new_first : start + new_end]
        if action == "replace" and list(map(is_user, news)) == [before[index][0] for index in olds]:
            changes += zip(olds, news, strict=True)
        elif action in ("replace", "delete") and olds.stop == len(before):
            changes += [(index, None) for index in olds]
    return changes


def _are_alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, one[:500], other[:500], autojunk=False).ratio() >= _ALIKE
