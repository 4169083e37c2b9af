"""Extraction that is slow and may fail, as an LLM's does: one exchange at a time, with no lock held meanwhile."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from textmemory.embedding.records import embed_records
from textmemory.errors import StoreError
from textmemory.filters.tree import all_of, turns_at
from textmemory.language.claims import Exchange, Extractor, Skipped
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.stores.collection import Transaction
from textmemory.stores.marks import CLOSED, FAILED_TRIES, Closed
from textmemory.write.commit import writing
from textmemory.write.outcome import Failure, Outcome
from textmemory.write.propose import exchanges, propose
from textmemory.write.reconcile import CURRENT, Reconciler, facts_of

logger = logging.getLogger("textmemory")

_KNOWN = 8
_MOST_QUERIES = 6


def learn_from_stored(
    scope: Scope, extractor: Extractor, ids: Sequence[str], outcome: Outcome, stopped: Callable[[], bool] = bool
) -> Outcome:
    """Extract from those of the turns that are still pending. One that fails stays so, with its count of tries."""

    def take(records: Transaction, turn: Record) -> bool:
        stored = records.get([turn.id]).get(turn.id)
        if not (stored and stored.text == turn.text and records.marks(FAILED_TRIES, [turn.id])):
            return False  # forgotten, edited or extracted by another process in the meantime
        records.mark(FAILED_TRIES, turn.id, None)
        return True

    for id in ids:
        if stopped():
            outcome.failed.append(Failure("The memory was closed. Extraction goes on when it is next opened.", (id,)))
        elif (exchange := _pending_exchange(scope, id)) and not _learn(scope, extractor, exchange, outcome, take):
            _count_failure(scope, id)
    return outcome


def learn_from_unkept(scope: Scope, extractor: Extractor, turns: Sequence[Record], outcome: Outcome) -> Outcome:
    """Extract from turns that are not to be stored."""

    def take(records: Transaction, turn: Record) -> bool:
        if records.marks(CLOSED, [turn.id]):
            return False
        records.mark(CLOSED, turn.id, Closed.OBSERVED)
        return True

    for exchange in exchanges(turns):
        _learn(scope, extractor, exchange, outcome, take)
    return outcome


def _learn(
    scope: Scope,
    extractor: Extractor,
    exchange: Exchange,
    outcome: Outcome,
    take: Callable[[Transaction, Record], bool],
) -> bool:
    """Store an exchange's facts, if `take` finds them still wanted. Reports a failure, and then returns False."""
    turn, part = exchange.turn, Outcome()
    try:
        model = scope.embedder.check_embedder()
        proposals = propose(scope, [exchange], [extractor(replace(exchange, known=_known(scope, turn)))], part.skipped)
        matrices = embed_records(scope.embedder, [proposal.fact for proposal in proposals])
        with writing(scope, model, adds=True) as lineage:
            if take(lineage.records, turn):
                reconciler = Reconciler(scope, lineage, part)
                for proposal, vectors in zip(proposals, matrices, strict=True):
                    reconciler.add(proposal, vectors, turn)
            else:
                part.skipped.append(Skipped("forgotten, edited or extracted meanwhile", "", turn.id))
    except Exception as error:  # the extractor and the hook are the user's code, and may raise anything
        logger.warning("No facts could be extracted from the turn %r: %s", turn.id, error)
        outcome.failed.append(Failure(f"{type(error).__name__}: {error}", (turn.id,)))
        return False
    outcome.added.extend(part.added)
    outcome.replaced.extend(part.replaced)
    outcome.skipped.extend(part.skipped)
    return True


def _pending_exchange(scope: Scope, id: str) -> Exchange | None:
    turn = scope.records.get(scope.records.marks(FAILED_TRIES, [id])).get(id)
    if turn is None or turn.position is None:
        return None
    where = turns_at((turn.session, turn.position + offset) for offset in (-1, 0, 1))
    return next((each for each in exchanges(scope.records.select(where)) if each.turn.id == id), None)


def _known(scope: Scope, turn: Record) -> tuple[Record, ...]:
    """The speaker's facts that are nearest to any part of the turn."""
    entry = scope.records.entries([turn.id]).get(turn.id)
    vectors = entry.vectors if entry else embed_records(scope.embedder, [turn])[0]
    where = all_of(CURRENT, facts_of(turn.speaker))
    matches = [match for vector in vectors[-_MOST_QUERIES:] for match in scope.records.nearest(vector, _KNOWN, where)]
    matches.sort(key=lambda match: -match.score)
    return tuple({match.record.id: match.record for match in matches}.values())[:_KNOWN]


def _count_failure(scope: Scope, id: str) -> None:
    try:
        with scope.transaction() as records:
            for tries in records.marks(FAILED_TRIES, [id]).values():
                records.mark(FAILED_TRIES, id, tries + 1)
    except StoreError:
        logger.debug("The failure could not be counted, so the turn gets one more try.", exc_info=True)
