"""What the block tells the model when the message asks to forget something, so that it can answer truthfully."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from textmemory.embedding.records import Passes
from textmemory.filters.tree import among
from textmemory.language.requests import LONGEST_REQUEST, request_in
from textmemory.language.tagger import lead_for, may_borrow, tag, thresholds
from textmemory.read.mentions import asked_to_forget
from textmemory.records import Record
from textmemory.scope import Scope, Tagged
from textmemory.text.passages import last_question, passages

_PRIVATE = "The user asks that this message is not remembered. It and your reply will not be stored."
_FORGOTTEN = {
    "hide": "The user asks to forget something. What is stored on it is being hidden: you will not be given it again. "
    "It is not erased.",
    "erase": "The user asks to forget something. What is stored on it is being erased from your memory.",
}
_NOT_FOUND = "The user asks to forget something, but nothing on it was found in your memory."
_LATEST = 8  # turns, among which what was just said is looked for


class Notice(NamedTuple):
    text: str = ""
    forgotten: Sequence[Record] | None = None
    """What the message asks to forget, if it is such a request."""


def notice(scope: Scope, text: str, at: datetime, recent: Sequence[tuple[str, str]]) -> Notice:
    policy = scope.options.on_forget_request
    if policy == "ignore" or not text.strip() or len(text) > LONGEST_REQUEST:
        return Notice()
    scope.embedder.check_embedder()
    lead = _lead(scope, text, recent)
    with Passes(scope.embedder).reader(passages(text), keep=True) as reader:
        tags = tag(text, "user", lead, reader)
    scope.lately_tagged.append(Tagged(text, lead, tags))
    request = request_in(text, tags, thresholds(reader.variant))
    if request is None or request.is_private:
        return Notice(_PRIVATE if request else "")
    latest = scope.records.select(among("origin", ["turn"]), limit=_LATEST, newest_first=True)
    said = [turn for turn in latest if turn.role == "user" and turn.text != text]
    just_said = next((turn for turn in said if not recent or ("user", turn.text) in recent), None)
    found = asked_to_forget(scope, request, just_said.speaker if just_said else None, at, just_said)
    return Notice(_FORGOTTEN[policy] if found else _NOT_FOUND, found)


def _lead(scope: Scope, text: str, recent: Sequence[tuple[str, str]]) -> str:
    """As the write will have it, so that both come to the same tags."""
    question = last_question(recent[-1][1]) if recent and recent[-1][0] != "user" else ""
    earlier = next((said for role, said in reversed(recent) if role == "user"), "")
    is_borrowed = any(each.text == earlier and may_borrow(each.tags) for each in scope.lately_tagged.copy())
    return lead_for(text, question, earlier if is_borrowed else "")
