"""Tagging stored turns again, and extracting from them."""

from collections.abc import Collection, Sequence

from textmemory.embedding.records import Passes, Progress
from textmemory.filters.tree import Field, Test, all_of, among, current
from textmemory.language.claims import Extractor
from textmemory.links import Links
from textmemory.records import Record
from textmemory.records.tags import stored_tags, with_tags
from textmemory.scope import Scope, now
from textmemory.stores.marks import FAILED_TRIES
from textmemory.write.learn import learn
from textmemory.write.outcome import Outcome
from textmemory.write.tag import tagged
from textmemory.write.turns import exchanges

_AT_ONCE = 200  # turns in one transaction, with no LLM


def relearn(scopes: Sequence[Scope], progress: Progress | None) -> Outcome:
    outcome = Outcome()
    stored = all_of(current(now()), among("origin", ["turn"]))
    done, total = 0, sum(scope.records.count(all_of(stored, among("role", ["user"]))) for scope in scopes)
    for scope in scopes:
        extractor, last = scope.options.extractor, -1
        while turns := scope.records.select(all_of(stored, Test(Field("sequence"), "gt", last)), limit=_AT_ONCE):
            said = exchanges(scope.records, _retag(scope, turns), with_stored_replies=extractor is not None)
            last = turns[-1].sequence
            for some in [[exchange] for exchange in said] if extractor else filter(None, [said]):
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


def _retag(scope: Scope, turns: Sequence[Record], *, pending: bool = False) -> list[Record]:
    scope.embedder.check_embedder()
    new = {turn.id: turn for turn in tagged(Passes(scope.embedder), scope.records, turns)}
    with scope.transaction() as records:
        for old, vectors in records.entries([turn.id for turn in turns if pending or turn != new[turn.id]]).values():
            if old.text == (turn := new[old.id]).text:
                old = old.model_copy(update={"category": old.category or turn.category})
                records.put(with_tags(old, stored_tags(turn)), vectors)
                if pending and turn.role == "user":
                    records.mark(FAILED_TRIES, turn.id, 0)
    return list(new.values())
