"""Extracting the facts of turns that are already stored, or never will be. No lock is held while a model works."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from textmemory.embedding.records import Passes, embed_records
from textmemory.errors import StoreError
from textmemory.filters.tree import all_of, among, turns_at
from textmemory.language.claims import Claim, Exchange, Extractor, Skipped
from textmemory.language.llm import LLMExtractor
from textmemory.language.statements import category_of, extract, may_hold_a_fact
from textmemory.language.tagger import FACT_LABELS, tags_of, thresholds
from textmemory.language.vetting import vetted
from textmemory.lineage import Lineage
from textmemory.read.sessions import LONG_PAUSE
from textmemory.records import Record
from textmemory.records.bookkeeping import bookkeeping, is_quote, text_of
from textmemory.scope import Scope
from textmemory.stores.collection import Records, Transaction
from textmemory.stores.marks import CLOSED, FAILED_TRIES, Closed
from textmemory.support import checks
from textmemory.text.terms import stems, telling, terms
from textmemory.write.commit import writing
from textmemory.write.outcome import Failure, Outcome
from textmemory.write.propose import Proposal, exchanges, propose
from textmemory.write.reconcile import CURRENT, Reconciler, facts_of

logger = logging.getLogger("textmemory")

_KNOWN = 24
_MOST_QUERIES = 6
_MAY_CORRECT = 0.5  # how near a turn is to a known fact, from which an LLM is asked about it in any case
_LABELS = ("kind", "importance", "category", "happens_at", "happens_until")


def learn_pending(
    scope: Scope, extractor: Extractor, ids: Sequence[str], outcome: Outcome, stopped: Callable[[], bool] = bool
) -> Outcome:
    """Extract from those of the turns that are still pending. One that fails stays so, with its count of tries."""
    for id in ids:
        if stopped():
            outcome.failed.append(Failure("The memory was closed. Extraction goes on when it is next opened.", (id,)))
            continue
        turns = list(scope.records.get(scope.records.marks(FAILED_TRIES, [id])).values())
        if turns and not learn(scope, extractor, exchanges_of(scope.records, turns), outcome):
            _count_failure(scope, id)
    return outcome


def exchanges_of(records: Records, turns: Sequence[Record]) -> list[Exchange]:
    steps = (-2, -1, 1)
    around = records.select(turns_at((t.session, (t.position or 0) + step) for t in turns for step in steps))
    at = {(turn.session, turn.position): turn for turn in around}
    found = []
    for turn in turns:
        *before, after = (at.get((turn.session, (turn.position or 0) + step)) for step in steps)
        lately = [each for each in before if each and before[-1] and abs(turn.at - each.at) < LONG_PAUSE]
        found += exchanges([turn, *filter(None, [after])], lately)[:1]
    return found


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
    with writing(scope, model, adds=True, compares=bool(proposals)) as lineage:
        reconciler = Reconciler(scope, lineage, part, again=again)
        for turn in (exchange.turn for exchange in said):
            if not _take(lineage.records, turn, again=again, finishes=finishes and extractor is not None):
                part.skipped.append(Skipped("forgotten, edited or extracted meanwhile", "", turn.id))
                continue
            own = [proposal for proposal in proposals if proposal.fact.sources[0] == turn.id]
            for proposal in _renew(lineage, turn, own, only_quotes=extractor is None):
                reconciler.add(proposal, vectors[proposal.fact.id], turn)
        reconciler.settle_again()
    for name in ("added", "replaced", "skipped"):
        getattr(outcome, name).extend(getattr(part, name))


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
    stored, is_pending = records.get([turn.id]).get(turn.id), bool(records.marks(FAILED_TRIES, [turn.id]))
    if stored is None or stored.text != turn.text or not (is_pending or again):
        return False
    if is_pending and finishes:
        records.mark(FAILED_TRIES, turn.id, None)
    return True


def _renew(lineage: Lineage, turn: Record, proposals: Sequence[Proposal], *, only_quotes: bool) -> list[Proposal]:
    """Set new facts against those that the turn has already, and return the ones to add.

    A fact that no one has touched gives way. Any other stays, and is not added again in other words.
    """
    new = {proposal.fact.text: proposal for proposal in proposals}
    kept, dropped = [], []
    for fact in [
        each for each in lineage.dependants([turn.id]) if turn.id in each.sources and each.origin != "summary"
    ]:
        is_untouched = fact.origin == "fact" and fact.updated_at == fact.created_at and not fact.replaced_by
        if (
            not is_untouched
            or len(fact.sources) > 1
            or (only_quotes and not is_quote(fact) and not bookkeeping(fact).asked_in)
        ):
            kept.append(telling(text_of(fact)))
            new.pop(fact.text, None)
        elif same := new.pop(fact.text, None):
            lineage.annotate(fact, **{name: getattr(same.fact, name) for name in _LABELS})
            lineage.unsettled[fact.id] = None
        else:
            dropped.append(fact)
    lineage.remove(dropped)
    told = set().union(*kept)
    return [each for each in new.values() if not _is_told(text_of(each.fact), kept, told)]


def _is_told(text: str, kept: Sequence[set[str]], told: set[str]) -> bool:
    words = telling(text)
    return any(fact and fact <= stems(text) for fact in kept) or (bool(kept) and 2 * len(words & told) > len(words))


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
