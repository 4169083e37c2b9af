import pytest

from stubs import Seeded, ids, texts
from textmemory import TextMemory


@pytest.mark.parametrize("cache_mb", [0, 1])
def test_indexes_are_dropped_under_the_cap_and_load_again(cache_mb):
    with TextMemory(embedder=Seeded(1024), cache_mb=cache_mb) as memory:
        users = [memory.collection(f"user{n}") for n in range(8)]
        for user in users:
            user.remember_many(f"{user.name} {n}" for n in range(70))
        for user in users * 2:
            assert texts(user.search(f"{user.name} 7", 1)) == [f"{user.name} 7"]
        assert len(memory._scope.store._catalogs._loaded) == (3 if cache_mb else 1)


def test_an_index_that_is_far_behind_loads_again(path, monkeypatch):
    monkeypatch.setattr("textmemory.stores.sqlite.store._REMOVALS_KEPT", 3)
    with TextMemory(path, embedder=Seeded()) as writer, TextMemory(path, embedder=Seeded()) as reader:
        left = ids(writer.remember_many(f"note {n}" for n in range(30)))
        for behind in range(7):
            for _ in range(behind):
                writer.forget(left.pop())
            assert sorted(ids(reader.search("note", len(left)))) == sorted(left)


def test_a_collection_that_another_cleared_and_filled_is_seen(path):
    with TextMemory(path, embedder=Seeded()) as writer, TextMemory(path, embedder=Seeded()) as reader:
        for word in ("oak", "elm"):
            writer.clear()
            writer.remember(word)
            assert texts(reader.search(word, min_similarity=0.99)) == [word]
