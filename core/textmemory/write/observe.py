"""Storing a conversation's turns, and seeing to their facts."""

from collections.abc import Sequence

from textmemory.embedding.records import Passes, embed_records
from textmemory.language.claims import Claim, Exchange, Extractor, Skipped
from textmemory.language.requests import ForgetRequest
from textmemory.language.statements import extract
from textmemory.language.tagger import thresholds
from textmemory.lineage import Lineage
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.stores.marks import CLOSED, FAILED_TRIES, Closed
from textmemory.write import requests
from textmemory.write.background import Background
from textmemory.write.commit import write
from textmemory.write.fields import screened
from textmemory.write.learn import answers_to, derive_again, learn, learn_pending
from textmemory.write.outcome import Observation, Outcome
from textmemory.write.propose import propose, refresh_facts
from textmemory.write.reconcile import Reconciler
from textmemory.write.tag import tagged
from textmemory.write.turns import exchanges, new_or_edited, with_positions, with_reply_links


def observe(
    scope: Scope, background: Background, extractor: Extractor | None, turns: list[Record], skipped: list[Skipped]
) -> Observation:
    outcome, passes = Outcome(skipped=skipped), Passes(scope.embedder)
    turns = screened(scope, turns, skipped)
    if new := new_or_edited(scope.records, with_reply_links(scope.records, turns), skipped):
        scope.embedder.check_embedder()
    for request, part in requests.split(scope, tagged(scope, passes, new)):
        if request and request.is_private:
            requests.keep_out(scope, part, outcome)
        elif request:
            _store(scope, passes, part, outcome, request=request)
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
    for id in ids:
        learn_pending(scope, extractor, id, outcome)
    return Observation(outcome)


def _store(
    scope: Scope,
    passes: Passes,
    turns: Sequence[Record],
    outcome: Outcome,
    *,
    pending: bool = False,
    request: ForgetRequest | None = None,
) -> None:
    """One transaction: the turns, and either their facts or marks that say that those are `pending`.

    If the first turn is a `request` to forget something, the same transaction obeys it.
    """
    keep, extracts = scope.options.keep_turns, scope.options.extracts and not pending
    unwanted = requests.subject_of(scope, request, turns[0]) if request else []
    said = exchanges(scope.records, [turn for turn in turns if not turn.hidden_at]) if extracts else []
    proposals = propose(scope, [(each, _claims(scope, each, request)) for each in said], outcome.skipped)
    facts = [proposal.fact for some in proposals.values() for proposal in some]
    records = [*turns, *facts] if keep else facts
    vectors = dict(zip([record.id for record in records], embed_records(passes, records), strict=True))

    def store(lineage: Lineage) -> Outcome:
        done = Outcome()
        new = new_or_edited(lineage.records, turns, done.skipped)  # another writer may have come first
        new = with_positions(lineage.records, new) if keep else new
        stored = lineage.records.get([turn.id for turn in new])
        lineage.reword({turn.id: (stored[turn.id], turn) for turn in new if turn.id in stored})
        lineage.link_summaries(new)
        for turn in new:
            if keep:
                lineage.put(turn, vectors[turn.id], old=stored.get(turn.id))
                done.turns.append(turn)
            else:
                lineage.records.mark(CLOSED, turn.id, Closed.OBSERVED)
            if pending and turn.role == "user":
                lineage.records.mark(FAILED_TRIES, turn.id, 0)
        reconciler = Reconciler(scope, lineage, done)
        for turn in new if said else ():
            own = proposals[turn.id]
            for proposal in refresh_facts(lineage, turn, own, built_in=True) if turn.id in stored else own:
                reconciler.add(proposal, vectors[proposal.fact.id], turn)
        if request:
            requests.take_back(scope, lineage, unwanted, turns, done)
        return done

    outcome.extend(write(scope, scope.embedder.check_embedder(), store, compares=bool(facts)))
    if request and outcome.erased:
        scope.store.scrub()


def _claims(scope: Scope, exchange: Exchange, request: ForgetRequest | None) -> list[Claim | Skipped]:
    """What the built-in model finds, apart from what the turn itself asks to have forgotten."""
    found = extract(exchange, thresholds(scope.embedder.variant))
    return [each for each in found if not (request and isinstance(each, Claim) and request.is_about(each.text))]
