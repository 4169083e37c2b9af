"""Storing a conversation's turns."""

from collections.abc import Sequence

from textmemory import checks
from textmemory.embedding.records import embed_records
from textmemory.errors import InvalidInputError
from textmemory.facts.claims import Skipped
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.stores.base import Change
from textmemory.write.outcome import Observation, Outcome


def observe(scope: Scope, turns: list[Record], skipped: list[Skipped]) -> Observation:
    outcome = Outcome(skipped=skipped)
    turns, _ = _unseen(scope, turns, outcome)
    if turns:
        model = scope.space.check_embedder()
        vectors = dict(zip([turn.id for turn in turns], embed_records(scope.space, turns), strict=True))
        with scope.change(model) as change:
            for turn in _placed(scope, change, *_unseen(scope, turns, outcome)):
                change.put(turn, vectors[turn.id])
                outcome.turns.append(turn)
    return Observation(outcome)


def _unseen(scope: Scope, turns: Sequence[Record], outcome: Outcome) -> tuple[list[Record], dict[str, Record]]:
    """The turns that are new or edited, and what is stored under their ids."""
    ids = [turn.id for turn in turns]
    stored = scope.store.get(scope.collection, ids)
    closed = scope.store.marks(scope.collection, "closed", ids)
    unseen: dict[str, Record] = {}
    for turn in turns:
        old = unseen.get(turn.id) or stored.get(turn.id)
        if turn.id in closed or (old and old.origin == "turn" and old.text == turn.text):
            outcome.skipped.append(Skipped(closed.get(turn.id, "already observed"), turn.text, turn.id))
        elif old and (old.origin != "turn" or old.session != turn.session):
            holder = f"a turn of the session {old.session!r}" if old.origin == "turn" else f"a {old.origin}"
            raise InvalidInputError(
                f"The message id {checks.brief(turn.id)} belongs to {holder}, with other text. "
                "Ids must be unique within a collection: put the session's name in front of yours."
            )
        else:
            unseen[turn.id] = turn
    return list(unseen.values()), stored


def _placed(scope: Scope, change: Change, turns: Sequence[Record], stored: dict[str, Record]) -> list[Record]:
    """The turns with their places in the collection and the session. An edit keeps the place that it had."""
    placed = []
    session = turns[0].session or "" if turns else ""
    position = int(scope.store.marks(scope.collection, "session", [session]).get(session, 0))
    for turn in turns:
        if old := stored.get(turn.id):
            place = {"sequence": old.sequence, "position": old.position, "created_at": old.created_at}
        else:
            place = {"sequence": change.take_sequence(), "position": position}
            position += 1
            change.marks["session", session] = str(position)
        placed.append(turn.model_copy(update=place))
    return placed
