"""Storing a conversation's turns, and seeing to their facts."""

from collections.abc import Sequence

from textmemory.embedding.records import Passes, embed_records
from textmemory.language.claims import Extractor, Skipped
from textmemory.language.statements import extract
from textmemory.language.tagger import thresholds
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.stores.marks import CLOSED, FAILED_TRIES, Closed
from textmemory.write.background import Background
from textmemory.write.commit import writing
from textmemory.write.learn import learn, learn_pending
from textmemory.write.outcome import Observation, Outcome
from textmemory.write.propose import exchanges, propose
from textmemory.write.reconcile import Reconciler
from textmemory.write.screen import screened
from textmemory.write.tag import tagged
from textmemory.write.turns import assign_positions, preceding, unseen


def observe(
    scope: Scope, background: Background, extractor: Extractor | None, turns: list[Record], skipped: list[Skipped]
) -> Observation:
    outcome = Outcome(skipped=skipped)
    turns = screened(scope, turns, skipped)
    new = unseen(scope.records, turns, skipped)
    if extractor is None:
        _store(scope, new, outcome, pending=False)
        return Observation(outcome)
    if not scope.options.keep_turns:
        for exchange in exchanges(tagged(Passes(scope.embedder), new)):
            learn(scope, extractor, [exchange], outcome)
        return Observation(outcome)

    _store(scope, new, outcome, pending=True)
    # A repeated message whose extraction failed is still pending, and gets another try.
    pending = scope.records.marks(FAILED_TRIES, [turn.id for turn in turns])
    ids = list(dict.fromkeys(turn.id for turn in turns if turn.id in pending))
    if ids and scope.options.background:
        return Observation(background.submit(scope.collection, extractor, ids, outcome), outcome.turns)
    return Observation(learn_pending(scope, extractor, ids, outcome))


def _store(scope: Scope, turns: Sequence[Record], outcome: Outcome, *, pending: bool) -> None:
    """One transaction: the turns, and either their facts or marks that say that those are still to come."""
    if not turns:
        return
    model, embedder, keep = scope.embedder.check_embedder(), Passes(scope.embedder), scope.options.keep_turns
    before = preceding(scope.records, turns[0]) if keep else []
    turns = tagged(embedder, turns, before)
    said = exchanges(turns, before) if scope.options.extracts and not pending else []
    found = [extract(exchange, thresholds(scope.embedder.variant)) for exchange in said]
    proposals = propose(scope, said, found, outcome.skipped)
    records = [*(turns if keep else ()), *(proposal.fact for proposal in proposals)]
    vectors = dict(zip([record.id for record in records], embed_records(embedder, records), strict=True))

    with writing(scope, model, adds=True, compares=bool(proposals)) as lineage:
        turns = unseen(lineage.records, turns, outcome.skipped)  # another writer may have come first
        by_id = {turn.id: turn for turn in (assign_positions(lineage, turns) if keep else turns)}
        for turn in by_id.values():
            if keep:
                lineage.records.put(turn, vectors[turn.id])
                outcome.turns.append(turn)
            else:
                lineage.records.mark(CLOSED, turn.id, Closed.OBSERVED)
            if pending and turn.role == "user":
                lineage.records.mark(FAILED_TRIES, turn.id, 0)
        reconciler = Reconciler(scope, lineage, outcome)
        for proposal in proposals:
            if source := by_id.get(proposal.fact.sources[0]):
                reconciler.add(proposal, vectors[proposal.fact.id], source)
