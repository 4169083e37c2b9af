"""Tagging the stored turns again, and extracting from them."""

from collections.abc import Sequence

from textmemory.embedding.records import Passes, Progress
from textmemory.filters.tree import Field, Test, all_of, among, current
from textmemory.records import Record
from textmemory.records.tags import stored_tags, with_tags
from textmemory.scope import Scope, now
from textmemory.write.commit import writing
from textmemory.write.learn import exchanges_of, learn
from textmemory.write.outcome import Outcome
from textmemory.write.tag import retagged

_AT_ONCE = 200  # turns in one transaction, with no LLM


def relearn(scopes: Sequence[Scope], progress: Progress | None) -> Outcome:
    outcome = Outcome()
    stored = all_of(current(now()), among("origin", ["turn"]))
    done, total = 0, sum(scope.records.count(all_of(stored, among("role", ["user"]))) for scope in scopes)
    for scope in scopes:
        extractor, last = scope.options.extractor, -1
        while turns := scope.records.select(all_of(stored, Test(Field("sequence"), "gt", last)), limit=_AT_ONCE):
            said, last = exchanges_of(scope.records, _tag(scope, turns)), turns[-1].sequence
            for some in [[exchange] for exchange in said] if extractor else filter(None, [said]):
                learn(scope, extractor, some, outcome, again=True)
                done += len(some)
                if progress:
                    progress(done, max(done, total))
    return outcome


def _tag(scope: Scope, turns: Sequence[Record]) -> list[Record]:
    """Store new tags on the turns, and return the user's."""
    scope.embedder.check_embedder()
    said = exchanges_of(scope.records, [turn for turn in turns if turn.role == "user"])
    tagged = retagged(Passes(scope.embedder), turns, {exchange.turn.id: exchange.before for exchange in said})
    new = {turn.id: turn for turn, old in zip(tagged, turns, strict=True) if turn != old}
    with writing(scope) as lineage:
        for old, vectors in lineage.records.entries(new).values():
            if old.text == (turn := new[old.id]).text:
                old = old.model_copy(update={"category": old.category or turn.category})
                lineage.records.put(with_tags(old, stored_tags(turn)), vectors)
    return [turn for turn in tagged if turn.role == "user"]
