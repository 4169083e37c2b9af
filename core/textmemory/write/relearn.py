"""Extracting again from the stored turns."""

from collections.abc import Sequence

from textmemory.embedding.records import Progress
from textmemory.filters.tree import Field, Test, all_of, among, current
from textmemory.scope import Scope, now
from textmemory.write.learn import exchanges_of, learn
from textmemory.write.outcome import Outcome

_AT_ONCE = 100  # turns in one transaction, with no LLM


def relearn(scopes: Sequence[Scope], progress: Progress | None) -> Outcome:
    outcome = Outcome()
    said = all_of(current(now()), among("origin", ["turn"]), among("role", ["user"]))
    done, total = 0, sum(scope.records.count(said) for scope in scopes)
    for scope in scopes:
        extractor, last = scope.options.extractor, -1
        size = 1 if extractor else _AT_ONCE
        while turns := scope.records.select(all_of(said, Test(Field("sequence"), "gt", last)), limit=size):
            learn(scope, extractor, exchanges_of(scope.records, turns), outcome, again=True)
            done, last = done + len(turns), turns[-1].sequence
            if progress:
                progress(done, max(done, total))
    return outcome
