"""Storing a conversation's turns, and seeing to their facts."""

from collections.abc import Callable, Sequence

from textmemory.embedding.records import Passes, embed_records
from textmemory.language.claims import Claim, Extractor, Skipped
from textmemory.language.requests import Request
from textmemory.language.statements import extract
from textmemory.language.tagger import thresholds
from textmemory.lineage import Lineage
from textmemory.read.mentions import asked_to_forget
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.stores.marks import CLOSED, FAILED_TRIES, Closed
from textmemory.write import requests
from textmemory.write.background import Background
from textmemory.write.commit import write
from textmemory.write.learn import learn, learn_pending
from textmemory.write.outcome import Observation, Outcome
from textmemory.write.propose import propose
from textmemory.write.reconcile import Reconciler
from textmemory.write.relearn import answers_to, derive_again
from textmemory.write.renew import renewed
from textmemory.write.screen import screened
from textmemory.write.tag import tagged
from textmemory.write.turns import exchanges, linked, numbered, unseen


def observe(
    scope: Scope, background: Background, extractor: Extractor | None, turns: list[Record], skipped: list[Skipped]
) -> Observation:
    outcome, passes = Outcome(skipped=skipped), Passes(scope.embedder)
    turns = screened(scope, turns, skipped)
    if new := unseen(scope.records, linked(scope.records, turns), skipped):
        scope.embedder.check_embedder()
    for request, part in requests.parted(scope, tagged(passes, scope.records, new)):
        if request:
            _obey(scope, passes, request, part, outcome)
        elif extractor and not scope.options.keep_turns:
            for exchange in exchanges(scope.records, part):
                learn(scope, extractor, [exchange], outcome)
        else:
            _store(scope, passes, part, outcome, pending=extractor is not None)

    edited = [turn.id for turn in outcome.turns if turn.created_at != turn.updated_at]
    answers = [turn for turn in answers_to(scope, edited) if turn.id not in {each.id for each in new}]
    waiting = derive_again(scope, extractor, answers, outcome)
    if extractor is None:
        return Observation(outcome)
    # A repeated message whose extraction failed is still pending, and gets another try.
    pending = scope.records.marks(FAILED_TRIES, [turn.id for turn in turns])
    ids = [*dict.fromkeys(turn.id for turn in turns if turn.id in pending), *waiting]
    return extract_pending(scope, background, extractor, ids, outcome)


def extract_pending(
    scope: Scope, background: Background, extractor: Extractor, ids: Sequence[str], outcome: Outcome
) -> Observation:
    if ids and scope.options.background:
        return Observation(background.submit(scope.collection, extractor, ids, outcome), outcome.turns)
    return Observation(learn_pending(scope, extractor, ids, outcome))


def _obey(scope: Scope, passes: Passes, request: Request, exchange: Sequence[Record], outcome: Outcome) -> None:
    if request.is_private:
        requests.keep_out(scope, exchange, outcome)
        return
    turn = exchange[0]
    earlier = exchanges(scope.records, [turn])[0].earlier
    found = asked_to_forget(scope, request, turn.speaker, turn.at, earlier)

    def take_back(lineage: Lineage, done: Outcome) -> None:
        requests.take_back(scope, lineage, found, exchange, done)

    _store(scope, passes, exchange, outcome, keeps=lambda claim: not request.is_about(claim.text), then=take_back)
    if outcome.erased:
        scope.store.scrub()


def _store(
    scope: Scope,
    passes: Passes,
    turns: Sequence[Record],
    outcome: Outcome,
    *,
    pending: bool = False,
    keeps: Callable[[Claim], bool] = bool,
    then: Callable[[Lineage, Outcome], None] | None = None,
) -> None:
    """One transaction: the turns, and either their facts or marks that say that those are still to come."""
    keep, least = scope.options.keep_turns, thresholds(scope.embedder.variant)
    visible = [turn for turn in turns if not turn.hidden_at]
    said = exchanges(scope.records, visible) if scope.options.extracts and not pending else []
    found = [[each for each in extract(one, least) if isinstance(each, Skipped) or keeps(each)] for one in said]
    proposals = propose(scope, said, found, outcome.skipped)
    records = [*(turns if keep else ()), *(proposal.fact for proposal in proposals)]
    vectors = dict(zip([record.id for record in records], embed_records(passes, records), strict=True))

    def store(lineage: Lineage) -> Outcome:
        reconciler = Reconciler(scope, lineage, done := Outcome())
        new = unseen(lineage.records, turns, done.skipped)  # another writer may have come first
        new = numbered(lineage, new) if keep else new
        stored = lineage.records.get([turn.id for turn in new])
        lineage.reword({turn.id: (stored[turn.id], turn) for turn in new if turn.id in stored})
        for turn in new:
            if keep:
                lineage.put(turn, vectors[turn.id], old=stored.get(turn.id))
                done.turns.append(turn)
            else:
                lineage.records.mark(CLOSED, turn.id, Closed.OBSERVED)
            if pending and turn.role == "user":
                lineage.records.mark(FAILED_TRIES, turn.id, 0)
        for turn in new if said else ():
            own = [proposal for proposal in proposals if proposal.fact.sources[0] == turn.id]
            for proposal in renewed(lineage, turn, own, only_quotes=True) if turn.id in stored else own:
                reconciler.add(proposal, vectors[proposal.fact.id], turn)
        if then:
            then(lineage, done)
        return done

    outcome.extend(write(scope, scope.embedder.check_embedder(), store, compares=bool(proposals)))
