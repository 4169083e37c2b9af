"""Extracting the facts of turns that are already stored, or never will be. No lock is held while a model works."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest

from textmemory.embedding.records import Passes, Progress, embed_records
from textmemory.errors import StoreError
from textmemory.filters.tree import Field, Test, all_of, among, current
from textmemory.language.claims import Claim, Exchange, Extractor, Skipped
from textmemory.language.llm import LLMExtractor
from textmemory.language.statements import category_of, extract, may_hold_a_fact
from textmemory.language.tagger import FACT_LABELS, tags_of, thresholds
from textmemory.language.vetting import vetted
from textmemory.lineage import Lineage
from textmemory.links import Links
from textmemory.records import Record
from textmemory.records.tags import stored_tags, with_tags
from textmemory.scope import Scope, now
from textmemory.stores.collection import Transaction
from textmemory.stores.marks import CLOSED, FAILED_TRIES, Closed
from textmemory.support import checks
from textmemory.text.terms import terms
from textmemory.write.commit import write
from textmemory.write.outcome import Failure, Outcome
from textmemory.write.propose import propose, refresh_facts
from textmemory.write.reconcile import CURRENT, Reconciler, facts_of
from textmemory.write.tag import tagged
from textmemory.write.turns import exchanges

logger = logging.getLogger("textmemory")

_AT_ONCE = 200  # turns that are learnt again in one transaction, with no LLM
_KNOWN = 24
_MOST_QUERIES = 6
_MAY_CORRECT = 0.5  # how near a turn is to a known fact, from which an LLM is asked about it in any case


def learn_pending(scope: Scope, extractor: Extractor, id: str, outcome: Outcome) -> None:
    """Extract from a turn, if it is still pending. If that fails it stays so, with its count of tries."""
    turn = scope.records.one(id) if scope.records.marks(FAILED_TRIES, [id]) else None
    if turn and turn.hidden_at:  # so that no model is shown it
        with scope.transaction() as records:
            records.mark(FAILED_TRIES, id, None)
    elif turn and not learn(scope, extractor, exchanges(scope.records, [turn], with_stored_replies=True), outcome):
        with suppress(StoreError), scope.transaction() as records:  # at worst, the turn gets one more try
            for tries in records.marks(FAILED_TRIES, [id]).values():
                records.mark(FAILED_TRIES, id, tries + 1)


def learn(
    scope: Scope, extractor: Extractor | None, said: Sequence[Exchange], outcome: Outcome, *, again: bool = False
) -> bool:
    """Store the exchanges' facts. With no extractor, the built-in model finds them.

    An extractor's failure is reported, and the result is False. The built-in facts serve until an LLM succeeds.
    """
    try:
        _learn(scope, extractor, said, outcome, again)
    except Exception as error:  # the extractor and the hook are the user's code, and may raise anything
        if extractor is None:
            raise
        ids = tuple(exchange.turn.id for exchange in said)
        logger.warning("The extractor failed on the turn %r: %s", ", ".join(ids), error)
        outcome.failed.append(Failure(f"{type(error).__name__}: {error}", ids))
        if isinstance(extractor, LLMExtractor):
            with suppress(Exception):  # the turn is already reported as failed
                _learn(scope, None, said, outcome, again)
        return False
    return True


def relearn(scopes: Sequence[Scope], progress: Progress | None) -> Outcome:
    """Tag all the current turns again, and extract from them."""
    outcome = Outcome()
    stored = all_of(current(now()), among("origin", ["turn"]))
    done, total = 0, sum(scope.records.count(all_of(stored, among("role", ["user"]))) for scope in scopes)
    for scope in scopes:
        extractor, last = scope.options.extractor, -1
        while turns := scope.records.select(all_of(stored, Test(Field("sequence"), "gt", last)), limit=_AT_ONCE):
            said = exchanges(scope.records, _retag(scope, turns), with_stored_replies=extractor is not None)
            last = turns[-1].sequence
            size = 1 if extractor else _AT_ONCE
            for some in (said[start : start + size] for start in range(0, len(said), size)):
                learn(scope, extractor, some, outcome, again=True)
                done += len(some)
                if progress:
                    progress(done, max(done, total))
    return outcome


def answers_to(scope: Scope, turns: Collection[str]) -> list[Record]:
    """The user's turns that follow these, and may lean on their words."""
    return [turn for turn in Links(scope.records).responses(turns) if turn.role == "user"]


def derive_again(scope: Scope, extractor: Extractor | None, turns: Sequence[Record], outcome: Outcome) -> list[str]:
    """After an edit to some turns, or to those before them. Returns the ids of those that wait for the extractor."""
    if not (turns := [turn for turn in turns if not turn.hidden_at]):
        return []
    turns = _retag(scope, turns, pending=extractor is not None)
    if scope.options.extracts and extractor is None:
        learn(scope, None, exchanges(scope.records, turns), outcome, again=True)
    return [turn.id for turn in turns if turn.role == "user"] if extractor else []


def _learn(scope: Scope, extractor: Extractor | None, said: Sequence[Exchange], outcome: Outcome, again: bool) -> None:
    model, passes, skipped = scope.embedder.check_embedder(), Passes(scope.embedder), list[Skipped]()
    proposals = propose(scope, [(each, _extract(scope, extractor, each, passes)) for each in said], skipped)
    facts = [proposal.fact for some in proposals.values() for proposal in some]
    vectors = dict(zip([fact.id for fact in facts], embed_records(passes, facts), strict=True))

    def store(lineage: Lineage) -> Outcome:
        done = Outcome(skipped=list(skipped))
        reconciler = Reconciler(scope, lineage, done, again=again)
        for turn in (exchange.turn for exchange in said):
            if not _claim_turn(lineage.records, turn, again=again, finishes=extractor is not None):
                done.skipped.append(Skipped("forgotten, edited or extracted meanwhile", "", turn.id))
                continue
            for proposal in refresh_facts(lineage, turn, proposals[turn.id], built_in=extractor is None):
                reconciler.add(proposal, vectors[proposal.fact.id], turn)
        reconciler.settle_again()
        return done

    outcome.extend(write(scope, model, store, compares=bool(facts)))


def _extract(
    scope: Scope, extractor: Extractor | None, exchange: Exchange, passes: Passes
) -> Sequence[Claim | Skipped | str]:
    least = thresholds(scope.embedder.variant)
    if extractor is None:
        return extract(exchange, least)
    known, nearest = _known(scope, exchange.turn)
    exchange = replace(exchange, known=known)
    if not isinstance(extractor, LLMExtractor):
        return checks.many(extractor(exchange), "What an extractor returns")
    if scope.options.ask_llm == "likely" and nearest < _MAY_CORRECT and not may_hold_a_fact(exchange, least):
        return [Skipped("the llm was not asked, as the turn seems to hold no fact", "", exchange.turn.id)]

    def nearness(text: str, others: Sequence[str]) -> float:
        vectors = passes.embed([text, *others])
        return scope.embedder.scale().nearness(float((vectors[1:] @ vectors[0]).max()))

    built_in = [each for each in extract(exchange, least) if isinstance(each, Claim)]
    return vetted(extractor(exchange), exchange, built_in, nearness)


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


def _claim_turn(records: Transaction, turn: Record, *, again: bool, finishes: bool) -> bool:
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


def _retag(scope: Scope, turns: Sequence[Record], *, pending: bool = False) -> list[Record]:
    scope.embedder.check_embedder()
    new = {turn.id: turn for turn in tagged(scope, Passes(scope.embedder), turns)}
    with scope.transaction() as records:
        for old, vectors in records.entries([turn.id for turn in turns if pending or turn != new[turn.id]]).values():
            if old.text == (turn := new[old.id]).text:
                old = old.model_copy(update={"category": old.category or turn.category})
                records.put(with_tags(old, stored_tags(turn)), vectors)
                if pending and turn.role == "user":
                    records.mark(FAILED_TRIES, turn.id, 0)
    return list(new.values())
