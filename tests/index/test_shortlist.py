"""A large collection's shortlist finds what the flat index does."""

import numpy as np
import pytest

from textmemory import TextMemory

SIZE = 24_000


def ids(memory, query, **options):
    return [hit.record.id for hit in memory.search(query, 10, **options)]


@pytest.fixture(scope="module", params=["clustered", "uniform"])
def large(request):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(SIZE + 400, 62))
    if request.param == "clustered":
        vectors = 0.5 * vectors + rng.normal(size=(500, 62))[rng.integers(500, size=len(vectors))]
    with TextMemory() as memory:
        memory.remember_many(
            {"id": str(n), "text": "x", "vector": vectors[n], "metadata": {"n": n % 3, "rare": n % 5000}}
            for n in range(SIZE)
        )
        memory.flush()
        with memory._scope.store._catalogs.use("default") as catalog:
            assert catalog.flat.shortlist.ready
        yield memory, vectors[SIZE:]


@pytest.mark.parametrize("where", [None, {"n": 1}, {"rare": 7}])
def test_it_finds_the_true_top_ten(large, where):
    memory, queries = large
    pairs = [(ids(memory, q, filter=where), ids(memory, q, filter=where, exact=True)) for q in queries[:100]]
    assert all(len(found) == len(true) for found, true in pairs)
    assert np.mean([len(set(found) & set(true)) / len(true) for found, true in pairs]) >= 0.99


def test_it_follows_writes(large):
    memory, queries = large
    for batch in (queries[100:101], queries[101:]):  # one that it has not taken in yet, then enough for it to grow
        records = memory.remember_many({"text": "new", "vector": vector} for vector in batch)
        assert ids(memory, batch[0])[0] == records[0].id
        memory.forget(records[0].id)
        assert records[0].id not in ids(memory, batch[0])
