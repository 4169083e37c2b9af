"""Random histories give the same answers as LangGraph's own InMemoryStore."""

import pytest
from hypothesis import Phase, given, seed, settings, strategies as st
from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from langchain_textmemory import TextMemoryStore

INDEX = {"dims": 16, "embed": DeterministicFakeEmbedding(size=16), "fields": ["text"]}

labels = st.sampled_from(["a", "aa", "a/a", "*"])
namespaces = st.lists(labels, min_size=1, max_size=3).map(tuple)
prefixes = st.lists(labels, max_size=2).map(tuple)
keys = st.sampled_from(["a", "b"])
numbers = st.sampled_from([0, 1, 1.0, 2.5, "2", True])
scalars = st.sampled_from([None, "x", "y", 1, True])
anything = scalars | st.lists(scalars, max_size=2) | st.dictionaries(keys, scalars)
values = st.fixed_dictionaries({"n": numbers}, optional={"v": anything})
indexes = st.sampled_from([None, False, ["{text,absent}"], ["parts[*]", "text"], ["absent"]])
puts = st.builds(PutOp, namespaces, keys, st.one_of(values, values, st.none()), indexes, st.none())
filters = st.none() | st.fixed_dictionaries(
    {},
    optional={
        "n": numbers | st.dictionaries(st.sampled_from(["$gt", "$gte", "$lt", "$lte"]), numbers, min_size=1),
        "v": anything | st.dictionaries(st.sampled_from(["$eq", "$ne"]), anything, min_size=1),
    },
)
conditions = st.lists(st.builds(MatchCondition, st.sampled_from(["prefix", "suffix"]), prefixes), max_size=2).map(tuple)
searches = st.builds(SearchOp, prefixes, filters, st.just(99), st.just(0), st.sampled_from([None, "tea"]))
listings = st.builds(ListNamespacesOp, conditions, st.none() | st.integers(1, 3), st.integers(0, 9), st.integers(0, 2))
reads = st.builds(GetOp, namespaces, keys) | searches | listings


def reference(current):
    """A new one each time, as InMemoryStore keeps stale vectors and emptied namespaces."""
    store = InMemoryStore(index=INDEX)
    store.batch([op for op in current.values() if op.value is not None])
    return store


def with_texts(op, number):
    """InMemoryStore cannot embed one text twice in a batch, so each put gets its own."""
    texts = {"text": f"text {number}", "parts": [f"first {number}", f"second {number}"]}
    return op._replace(value=op.value | texts) if isinstance(op, PutOp) and op.value else op


def content(item):
    return item and (item.namespace, item.key, item.value)


def check(op, ours, theirs):
    if isinstance(op, SearchOp):
        assert [item.score for item in ours] == pytest.approx([item.score for item in theirs], abs=1e-5)
        assert [content(i) for i in ours if i.score is not None] == [content(i) for i in theirs if i.score is not None]
        assert sorted(map(content, ours)) == sorted(map(content, theirs))
    elif isinstance(op, GetOp):
        assert content(ours) == content(theirs)
    else:
        assert ours == theirs


@seed(5)
@settings(max_examples=60, deadline=None, database=None, phases=[Phase.generate])  # shrinking takes minutes
@given(st.lists(puts, min_size=5, max_size=15), st.lists(st.lists(puts | reads, min_size=2, max_size=6), max_size=4))
def test_it_answers_as_the_reference_does(first, later):
    current = {}
    everything = [SearchOp((), limit=99, query="tea"), ListNamespacesOp()]
    with TextMemoryStore(":memory:", index=INDEX) as store:
        for step, batch in enumerate([first, *later, everything]):
            ops = [with_texts(op, f"{step}-{place}") for place, op in enumerate(batch)]
            for op, result in zip(ops, store.batch(ops), strict=True):
                check(op, result, reference(current).batch([op])[0] if not isinstance(op, PutOp) else None)
            current |= {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
