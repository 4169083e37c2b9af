"""Extracting the facts of turns that are already stored, or never will be. No lock is held while a model works."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from textmemory.embedding.records import Passes, embed_records
from textmemory.errors import StoreError
from textmemory.filters.tree import all_of, among
from textmemory.language.claims import Claim, Exchange, Extractor, Skipped
from textmemory.language.llm import LLMExtractor
from textmemory.language.statements import category_of, extract, may_hold_a_fact
from textmemory.language.tagger import FACT_LABELS, tags_of, thresholds
from textmemory.language.vetting import vetted
from textmemory.lineage import Lineage
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.stores.collection import Transaction
from textmemory.stores.marks import CLOSED, FAILED_TRIES, Closed
from textmemory.support import checks
from textmemory.text.terms import terms
from textmemory.write.commit import write
from textmemory.write.outcome import Failure, Outcome
from textmemory.write.propose import propose
from textmemory.write.reconcile import CURRENT, Reconciler, facts_of
from textmemory.write.renew import renewed
from textmemory.write.turns import exchanges

logger = logging.getLogger("textmemory")

_KNOWN = 24
_MOST_QUERIES = 6
_MAY_CORRECT = 0.5  # how near a turn is to a known fact, from which an LLM is asked about it in any case


def learn_pending(
    scope: Scope, extractor: Extractor, ids: Sequence[str], outcome: Outcome, stopped: Callable[[], bool] = bool
) -> Outcome:
    """Extract from those of the turns that are still pending. One that fails stays so, with its count of tries."""
    for id in ids:
        if stopped():
            outcome.failed.append(Failure("The memory was closed. Extraction goes on when it is next opened.", (id,)))
            continue
        turns = list(scope.records.get(scope.records.marks(FAILED_TRIES, [id])).values())
        if turns and turns[0].hidden_at:  # so that no model is shown it
            with scope.transaction() as records:
                records.mark(FAILED_TRIES, id, None)
        elif turns and not learn(scope, extractor, exchanges(scope.records, turns, with_stored_replies=True), outcome):
            _count_failure(scope, id)
    return outcome


def learn(
    scope: Scope, extractor: Extractor | None, said: Sequence[Exchange], outcome: Outcome, *, again: bool = False
) -> bool:
    """Store the exchanges' facts. A failure is reported, and then the result is False.

    Where an LLM fails, the built-in model's facts serve until it succeeds.
    """
    try:
        _learn(scope, extractor, said, outcome, again=again, finishes=True)
    except Exception as error:  # the extractor and the hook are the user's code, and may raise anything
        if extractor is None:
            raise
        ids = tuple(exchange.turn.id for exchange in said)
        logger.warning("The extractor failed on the turn %r: %s", ", ".join(ids), error)
        outcome.failed.append(Failure(f"{type(error).__name__}: {error}", ids))
        if isinstance(extractor, LLMExtractor):
            try:
                _learn(scope, None, said, outcome, again=again, finishes=False)
            except Exception:
                logger.debug("The built-in model's facts could not be stored either.", exc_info=True)
        return False
    return True


def _learn(
    scope: Scope,
    extractor: Extractor | None,
    said: Sequence[Exchange],
    outcome: Outcome,
    *,
    again: bool,
    finishes: bool,
) -> None:
    model, embedder, part = scope.embedder.check_embedder(), Passes(scope.embedder), Outcome()
    proposals = propose(scope, said, _extract(scope, extractor, said, embedder), part.skipped)
    vectors = dict(
        zip((p.fact.id for p in proposals), embed_records(embedder, [p.fact for p in proposals]), strict=True)
    )

    def store(lineage: Lineage) -> Outcome:
        reconciler = Reconciler(scope, lineage, done := Outcome(), again=again)
        for turn in (exchange.turn for exchange in said):
            if not _take(lineage.records, turn, again=again, finishes=finishes and extractor is not None):
                done.skipped.append(Skipped("forgotten, edited or extracted meanwhile", "", turn.id))
                continue
            own = [proposal for proposal in proposals if proposal.fact.sources[0] == turn.id]
            for proposal in renewed(lineage, turn, own, only_quotes=extractor is None):
                reconciler.add(proposal, vectors[proposal.fact.id], turn)
        reconciler.settle_again()
        return done

    outcome.extend(part, write(scope, model, store, compares=bool(proposals)))


def _extract(
    scope: Scope, extractor: Extractor | None, said: Sequence[Exchange], embedder: Passes
) -> list[Sequence[Claim | Skipped | str]]:
    least = thresholds(scope.embedder.variant)
    if extractor is None:
        return [extract(exchange, least) for exchange in said]

    def nearness(text: str, others: Sequence[str]) -> float:
        vectors = embedder.embed([text, *others])
        return scope.embedder.scale().nearness(float(np.max(vectors[1:] @ vectors[0])))

    found: list[Sequence[Claim | Skipped | str]] = []
    for exchange in said:
        known, nearest = _known(scope, exchange.turn)
        exchange = replace(exchange, known=known)
        if not isinstance(extractor, LLMExtractor):
            found.append(checks.many(extractor(exchange), "What an extractor returns"))
        elif scope.options.ask_llm == "always" or may_hold_a_fact(exchange, least) or nearest >= _MAY_CORRECT:
            built_in = [each for each in extract(exchange, least) if isinstance(each, Claim)]
            found.append(vetted(extractor(exchange), exchange, built_in, nearness))
        else:
            found.append([Skipped("the llm was not asked, as the turn seems to hold no fact", "", exchange.turn.id)])
    return found


def _take(records: Transaction, turn: Record, *, again: bool, finishes: bool) -> bool:
    """Whether a turn's facts are still wanted. If this `finishes` their extraction, note that."""
    if turn.position is None:  # it is not stored
        is_new = not records.marks(CLOSED, [turn.id])
        if is_new and finishes:
            records.mark(CLOSED, turn.id, Closed.OBSERVED)
        return is_new
    stored, is_pending = records.one(turn.id), bool(records.marks(FAILED_TRIES, [turn.id]))
    if stored is None or stored.text != turn.text or not (is_pending or again):
        return False
    if is_pending and finishes:
        records.mark(FAILED_TRIES, turn.id, None)
    return not stored.hidden_at


def _known(scope: Scope, turn: Record) -> tuple[tuple[Record, ...], float]:
    """The facts from other turns that this one is likeliest to change, and how near the nearest is.

    They are taken in turn from several searches: by its words, by each part of it, and by the categories of its tags.
    """
    records, entry = scope.records, scope.records.entries([turn.id]).get(turn.id)
    vectors = entry.vectors if entry else embed_records(scope.embedder, [turn])[0]
    where = all_of(CURRENT, facts_of(turn.speaker, and_shared=True))
    near = [records.nearest(vector, _KNOWN, where) for vector in vectors[-_MOST_QUERIES:]]
    categories = {category_of(tag.label) for tag in tags_of(turn) if tag.label in FACT_LABELS}
    categories |= {"place"} if "home" in categories else set()  # as an LLM calls it
    searches = [
        *near,
        records.matching(list(dict.fromkeys(terms(turn.text[:2000]))), _KNOWN, where),
        records.nearest(vectors[0], _KNOWN, all_of(where, among("category", categories))) if categories else [],
    ]
    matches = (match for some in zip_longest(*searches) for match in some if match)
    known = {record.id: record for record, _ in matches if record.sources != (turn.id,)}
    nearest = max((score for some in near for record, score in some if record.id in known), default=0)
    return tuple(known.values())[:_KNOWN], scope.embedder.scale().nearness(nearest)


def _count_failure(scope: Scope, id: str) -> None:
    try:
        with scope.transaction() as records:
            for tries in records.marks(FAILED_TRIES, [id]).values():
                records.mark(FAILED_TRIES, id, tries + 1)
    except StoreError:
        logger.debug("The failure could not be counted, so the turn gets one more try.", exc_info=True)
