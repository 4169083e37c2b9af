"""Which turns are new, and where they go."""

from collections.abc import Sequence

from textmemory.errors import InvalidInputError
from textmemory.language.claims import Skipped
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.stores.base import Change
from textmemory.support import checks
from textmemory.write.forget import erase_derived


def unseen(scope: Scope, turns: Sequence[Record], skipped: list[Skipped]) -> list[Record]:
    """The turns that are new or edited."""
    ids = [turn.id for turn in turns]
    stored = scope.store.get(scope.collection, ids)
    closed = scope.store.marks(scope.collection, "closed", ids)
    found: dict[str, Record] = {}
    for turn in turns:
        old = found.get(turn.id) or stored.get(turn.id)
        if turn.id in closed or (old and old.origin == "turn" and old.text == turn.text):
            skipped.append(Skipped(closed.get(turn.id, "already observed"), turn.text, turn.id))
        elif old and (old.origin != "turn" or old.session != turn.session):
            holder = f"a turn of the session {old.session!r}" if old.origin == "turn" else f"a {old.origin}"
            raise InvalidInputError(
                f"The message id {checks.brief(turn.id)} belongs to {holder}, with other text. "
                "Ids must be unique within a collection: put the session's name in front of yours."
            )
        else:
            undated_edit = old is not None and turn.at == turn.created_at
            found[turn.id] = turn.model_copy(update={"at": old.at}) if old and undated_edit else turn
    return list(found.values())


def place(scope: Scope, change: Change, turns: Sequence[Record]) -> list[Record]:
    """Give one session's turns their places. An edit keeps its place, and takes back what came from the old text."""
    stored = scope.store.get(scope.collection, [turn.id for turn in turns])
    if stored:
        erase_derived(scope, change, facts_of=stored, summaries_of=stored)
    session = next((turn.session for turn in turns), None) or ""
    position = int(scope.store.marks(scope.collection, "session", [session]).get(session, 0))
    placed = []
    for turn in turns:
        if old := stored.get(turn.id):
            fields = {"sequence": old.sequence, "position": old.position, "created_at": old.created_at}
        else:
            fields = {"sequence": change.take_sequence(), "position": position}
            position += 1
            change.marks["session", session] = str(position)
        placed.append(turn.model_copy(update=fields))
    return placed
