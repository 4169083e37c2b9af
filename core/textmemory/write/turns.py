"""Which turns are new, and where they go."""

from collections.abc import Iterator, Sequence
from itertools import count

from textmemory.errors import InvalidInputError
from textmemory.filters.tree import turns_at
from textmemory.language.claims import Skipped
from textmemory.lineage import Lineage
from textmemory.read.sessions import LONG_PAUSE
from textmemory.records import Record
from textmemory.stores.collection import Records
from textmemory.stores.marks import CLOSED, NEXT_POSITION, Closed
from textmemory.support import checks


def unseen(records: Records, turns: Sequence[Record], skipped: list[Skipped]) -> list[Record]:
    """The turns that are new or edited."""
    ids = [turn.id for turn in turns]
    stored, closed = records.get(ids), records.marks(CLOSED, ids)
    found: dict[str, Record] = {}
    for turn in turns:
        old = found.get(turn.id) or stored.get(turn.id)
        if turn.id in closed or (old and old.origin == "turn" and old.text == turn.text):
            skipped.append(Skipped(closed.get(turn.id, Closed.OBSERVED).value, turn.text, turn.id))
        elif old and (old.origin != "turn" or old.session != turn.session):
            holder = f"a turn of the session {old.session!r}" if old.origin == "turn" else f"a {old.origin}"
            raise InvalidInputError(
                f"The message id {checks.brief(turn.id)} belongs to {holder}, with other text. "
                "Ids must be unique within a collection: put the session's name in front of yours."
            )
        else:
            undated_edit = old is not None and turn.at == turn.created_at
            found[turn.id] = (
                turn.model_copy(update={"at": old.at, "utc_offset": old.utc_offset}) if old and undated_edit else turn
            )
    return list(found.values())


def assign_positions(lineage: Lineage, turns: Sequence[Record]) -> list[Record]:
    """Number one session's turns. An edit keeps its position, and takes back what came from the old text."""
    records = lineage.records
    stored = records.get([turn.id for turn in turns])
    lineage.retract(stored)
    session = next((turn.session for turn in turns), None) or ""
    position = records.marks(NEXT_POSITION, [session]).get(session, 0)
    numbered = []
    for turn in turns:
        if old := stored.get(turn.id):
            fields = {"sequence": old.sequence, "position": old.position, "created_at": old.created_at}
        else:
            fields = {"sequence": records.take_sequence(), "position": position}
            position += 1
            records.mark(NEXT_POSITION, session, position)
        numbered.append(turn.model_copy(update=fields))
    return numbered


def preceding(records: Records, turn: Record) -> list[Record]:
    """The stored turns just before one of the user's that is about to be stored, unless that is after a long pause."""
    if turn.role != "user":
        return []
    old, session = records.get([turn.id]).get(turn.id), turn.session or ""
    position = old.position if old else records.marks(NEXT_POSITION, [session]).get(session)
    found = records.select(turns_at((turn.session, position - step) for step in (2, 1))) if position else []
    return [each for each in found if abs(turn.at - each.at) < LONG_PAUSE]


def replies_to(records: Records, turn: Record) -> Iterator[Record]:
    """The assistant's and the tools' turns that directly follow a turn."""
    for position in count((turn.position or 0) + 1) if turn.origin == "turn" else ():
        following = records.select(turns_at([(turn.session, position)]))
        if not following or following[0].role == "user":
            return
        yield following[0]
