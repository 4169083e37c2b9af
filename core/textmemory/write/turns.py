"""Which turns are new, what each responds to, and where they go."""

from collections.abc import Callable, Mapping, Sequence
from zlib import crc32

from textmemory.errors import InvalidInputError
from textmemory.filters.tree import all_of, among, turns_at
from textmemory.language.claims import Exchange, Skipped
from textmemory.links import Links
from textmemory.read.sessions import LONG_PAUSE
from textmemory.records import Record
from textmemory.records.bookkeeping import FORMERLY, changed, hidden
from textmemory.stores.collection import Records, Transaction
from textmemory.stores.marks import CLOSED, KEPT_OUT, NEXT_POSITION, Closed
from textmemory.support import checks

_LONGEST_RUN = 12  # turns that are looked back over


def responded_to(turn: Record, last: Record | None, find: Callable[[str], Record | None]) -> tuple[str, ...]:
    """`last` is the user's or the assistant's turn before it. A reply answers all the user's messages in a row."""
    if last is None:
        return ()
    if turn.role == "user":
        return (last.id,)
    if last.role != "user":
        return last.reply_to
    run = [last]
    while len(run) < _LONGEST_RUN and run[0].reply_to and (one := find(run[0].reply_to[-1])) and one.role == "user":
        run.insert(0, one)
    return tuple(each.id for each in run)


def with_reply_links(records: Records, turns: Sequence[Record]) -> list[Record]:
    """One session's turns, each with its `reply_to`. One that is stored already keeps its own.

    If the first is stored, the caller has said where the rest belong. What is stored before it may be another run's.
    """
    known = records.get([turn.id for turn in turns])
    goes_on = turns and turns[0].id not in known
    last, found = _last_stored(records, turns[0]) if goes_on else None, []
    find = (lambda id: known.get(id) or records.one(id)) if goes_on else known.get
    for turn in turns:
        old = known.get(turn.id)
        reply_to = old.reply_to if old else responded_to(turn, last, find)
        found.append(changed(turn, reply_to=reply_to))
        known[turn.id] = found[-1]
        last = last if turn.role == "tool" else found[-1]
    return found


def _last_stored(records: Records, turn: Record) -> Record | None:
    """What the first turn of a call follows. After a long pause, it follows nothing."""
    session = turn.session or ""
    end = records.marks(NEXT_POSITION, [session]).get(session, 0)
    if turn.role != "user":
        id, position = records.marks(KEPT_OUT, [session]).get(session, ("", None))
        if position == end:  # it answers a message that asked not to be kept
            return changed(turn, id=id, role="user")
    if not end:
        return None
    near = turns_at((turn.session, position) for position in range(max(end - _LONGEST_RUN, 0), end))
    latest = records.select(all_of(near, among("role", ["user", "assistant"])), limit=1, newest_first=True)
    return next((each for each in latest if abs(turn.at - each.at) < LONG_PAUSE), None)


def new_or_edited(records: Records, turns: Sequence[Record], skipped: list[Skipped]) -> list[Record]:
    """The turns that are new or edited. A new reply shares the fate of a message that is forgotten or hidden."""
    ids = {id for turn in turns for id in (turn.id, *turn.reply_to)}
    stored, closed = records.get(ids), records.marks(CLOSED, ids)
    forgotten = {id for id, reason in closed.items() if reason is Closed.FORGOTTEN}
    found: dict[str, Record] = {}
    for turn in turns:
        old = found.get(turn.id) or stored.get(turn.id)
        answered = turn.reply_to[-1] if turn.reply_to and turn.role != "user" else ""
        if turn.id in closed or (old and old.origin == "turn" and _is_the_same(old, turn.text)):
            skipped.append(Skipped(closed.get(turn.id, Closed.OBSERVED).value, turn.text, turn.id))
        elif old and (old.origin != "turn" or old.session != turn.session):
            holder = f"a turn of the session {old.session!r}" if old.origin == "turn" else f"a {old.origin}"
            raise InvalidInputError(
                f"The message id {checks.brief(turn.id)} belongs to {holder}, with other text. "
                "Ids must be unique within a collection: put the session's name in front of yours."
            )
        elif not old and answered in forgotten:
            skipped.append(Skipped("it answers a forgotten message", "", turn.id))
            forgotten.add(turn.id)
        else:
            turn = changed(turn, reply_to=tuple(id for id in turn.reply_to if id in stored or id not in forgotten))
            if old and turn.at == turn.created_at:  # the edit came with no time of its own
                turn = changed(turn, at=old.at, utc_offset=old.utc_offset)
            original = old or stored.get(answered)
            found[turn.id] = hidden(turn, original.hidden_at) if original and original.hidden_at else turn
    return list(found.values())


def _is_the_same(stored: Record, text: str) -> bool:
    """A chat that still has the text from before a correction does not undo it."""
    return text == stored.text or stored.extra.get(FORMERLY) == crc32(text.encode())


def with_positions(records: Transaction, turns: Sequence[Record]) -> list[Record]:
    """One session's turns with their positions. An edit keeps its own."""
    stored = records.get([turn.id for turn in turns])
    session = next((turn.session for turn in turns), None) or ""
    position = records.marks(NEXT_POSITION, [session]).get(session, 0)
    found = []
    for turn in turns:
        if old := stored.get(turn.id):
            found.append(changed(turn, sequence=old.sequence, position=old.position, created_at=old.created_at))
        else:
            found.append(changed(turn, sequence=records.take_sequence(), position=position))
            position += 1
            records.mark(NEXT_POSITION, session, position)
    return found


def exchanges(records: Records, turns: Sequence[Record], *, with_stored_replies: bool = False) -> list[Exchange]:
    """One for each of the user's turns. What they respond to is looked up, unless it is among them."""
    said, known = [turn for turn in turns if turn.role == "user"], {turn.id: turn for turn in turns}
    previous = _previous_turns(records, said, known)
    before_those = _previous_turns(records, [each for each in previous.values() if each.role != "user"], known)
    replies = [*(Links(records).replies([turn.id for turn in said]) if with_stored_replies else ()), *turns]
    reply_to = {each.reply_to[-1]: each for each in replies if each.role == "assistant" and each.reply_to}
    found = []
    for turn in said:
        before, reply = previous.get(turn.id), reply_to.get(turn.id)
        earlier = before and before_those.get(before.id, before)
        if earlier and (earlier.role, earlier.speaker) != ("user", turn.speaker):
            earlier = None
        found.append(Exchange(turn, before, None if reply and reply.hidden_at else reply, earlier=earlier))
    return found


def _previous_turns(records: Records, turns: Sequence[Record], known: Mapping[str, Record]) -> dict[str, Record]:
    wanted = {turn.id: turn.reply_to[-1] for turn in turns if turn.reply_to}
    stored = records.get({id for id in wanted.values() if id not in known})
    found = {id: known.get(before) or stored.get(before) for id, before in wanted.items()}
    return {id: before for id, before in found.items() if before and not before.hidden_at}
