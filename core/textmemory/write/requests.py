"""Doing what the user asks for in the chat: to forget something, or not to keep an exchange."""

from collections.abc import Iterator, Sequence

from textmemory.language.claims import Skipped
from textmemory.language.requests import ForgetRequest, request_in
from textmemory.language.tagger import tags_of, thresholds
from textmemory.lineage import Lineage
from textmemory.read.mentions import asked_to_forget
from textmemory.records import Record
from textmemory.records.bookkeeping import hidden
from textmemory.scope import Scope, now
from textmemory.stores.collection import Transaction
from textmemory.stores.marks import CLOSED, KEPT_OUT, NEXT_POSITION, Closed
from textmemory.write.forget import erase_turns
from textmemory.write.outcome import Outcome
from textmemory.write.turns import exchanges


def split(scope: Scope, turns: Sequence[Record]) -> Iterator[tuple[ForgetRequest | None, list[Record]]]:
    """Runs of ordinary turns and, between them, each request with its replies."""
    request, part, least = None, list[Record](), thresholds(scope.embedder.variant)
    for turn in turns:
        if turn.role == "user":
            asks = request_in(turn.text, tags_of(turn), least) if scope.options.on_forget_request != "ignore" else None
            if part and (asks or request):
                yield request, part
                part = []
            request = asks
        part.append(turn)
    if part:
        yield request, part


def keep_out(scope: Scope, exchange: Sequence[Record], outcome: Outcome) -> None:
    with scope.transaction() as records:
        _close(records, exchange)
    outcome.skipped.extend(Skipped("the user asked not to keep it", "", turn.id) for turn in exchange)


def subject_of(scope: Scope, request: ForgetRequest, turn: Record) -> list[Record]:
    """The records that the request in a turn is about."""
    (exchange,) = exchanges(scope.records, [turn])
    return asked_to_forget(scope, request, turn.speaker, turn.at, exchange.earlier)


def take_back(
    scope: Scope, lineage: Lineage, found: Sequence[Record], exchange: Sequence[Record], outcome: Outcome
) -> None:
    """Hide or erase what a request is about, and the request with its replies, as it names the same thing."""
    entries = lineage.records.entries([record.id for record in (*found, *exchange)]).values()
    records = sorted((entry.record for entry in entries), key=lambda record: record.sequence)
    if scope.options.on_forget_request == "erase":
        erase_turns(lineage, {record.id for record in records if record.origin == "turn"}, keep_facts=True)
        lineage.remove(records)
        _close(lineage.records, exchange)
        outcome.erased.extend(records)
        outcome.turns.clear()
        return
    time = now()
    for record, vectors in entries:
        lineage.records.put(hidden(record, time), vectors)
    outcome.hidden.extend(hidden(record, time) for record in records if not record.hidden_at)
    outcome.turns[:] = [hidden(turn, time) for turn in outcome.turns]


def _close(records: Transaction, exchange: Sequence[Record]) -> None:
    """So that it is not observed again, and nor is a reply to it that comes in a later call."""
    session = exchange[0].session or ""
    records.mark(KEPT_OUT, session, (exchange[0].id, records.marks(NEXT_POSITION, [session]).get(session, 0)))
    for turn in exchange:
        records.mark(CLOSED, turn.id, Closed.FORGOTTEN)
