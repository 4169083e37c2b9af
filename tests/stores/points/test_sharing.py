"""Several clients, threads and tenants on one store."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from stubs import Seeded, ids, say, texts
from textmemory import StoreError, TextMemory
from textmemory.stores.location import open_store
from textmemory.stores.points.derived import Derived
from textmemory.stores.points.store import PointStore


def test_keywords_follow_another_clients_writes(open_memory):
    reader, writer = open_memory(), open_memory()
    writer.remember("quartz", id="a")
    assert ids(reader.search_hybrid("quartz", alpha=0)) == ["a"]
    writer.update("a", text="mica")
    writer.remember("quartz", id="b")
    assert [ids(reader.search_hybrid(word, alpha=0)) for word in ("quartz", "mica")] == [["b"], ["a"]]
    writer.clear()
    writer.remember("slate", id="a")
    assert ids(reader.search_hybrid("quartz mica", alpha=0)) == []


def test_threads_may_make_the_first_writes_together(open_memory):
    memories = [open_memory(), open_memory()]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: memories[n % 2].collection(str(n % 3)).observe([say(f"hello {n}")]), range(12)))
    for name in "012":
        assert [turn.position for turn in memories[0].collection(name).list()] == [0, 1, 2, 3]


def test_records_that_share_a_sequence_are_all_listed(open_memory, monkeypatch):
    memory = open_memory()
    monkeypatch.setattr("textmemory.stores.points.store._PAGE", 2)
    monkeypatch.setattr(PointStore, "_next_sequence", lambda *_: 0)  # as processes that write at once would read
    made = [record for size in (3, 1, 1, 1, 1, 1, 1, 1, 1, 4) for record in memory.remember_many(["oak"] * size)]
    made.sort(key=lambda record: (record.sequence, record.id))
    assert memory.list() == memory.list(newest_first=True)[::-1] == made


def test_rarity_comes_from_the_tenants_own_records(open_memory):
    notes, memory = ["oak elm", "oak", "elm", "elm ash", "elm fir fir"], open_memory()
    memory.collection("other").remember_many(["oak"] * 30)
    with TextMemory(embedder=Seeded()) as reference:
        for each in (memory, reference):
            each.remember_many(notes)
        ours, expected = (each.search_hybrid("oak elm", alpha=0) for each in (memory, reference))
    assert texts(ours) == texts(expected)
    assert [hit.score for hit in ours] == pytest.approx([hit.score for hit in expected])


def test_a_write_that_a_switch_passes_by_is_not_acknowledged(open_memory, monkeypatch):
    memory, other = open_memory(), open_memory()
    memory.remember("oak")
    apply = PointStore.apply
    monkeypatch.setattr(PointStore, "apply", lambda *arguments: (other.reembed(Seeded(seed=1)), apply(*arguments)))
    with pytest.raises(StoreError):
        memory.remember("elm")
    assert texts(other.list()) == ["oak"]


def test_a_newer_format_is_refused(location, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr("textmemory.stores.points.ledger.FORMAT", 99)
        TextMemory(location).close()
    with pytest.raises(StoreError, match="newer format"):
        TextMemory(location)


def test_a_missing_store_is_not_made_unasked(location):
    with pytest.raises(StoreError, match="no store"):
        TextMemory(location, create=False)
    TextMemory(location).close()
    with closing(open_store(location, cache_bytes=0, create=False)) as store:
        assert store.collections() == []


def test_what_is_derived_stays_under_its_cap():
    derived = Derived(250)
    for name in "abcde":
        with derived.use(name, "v", lambda _: memoryview(bytes(100))):
            pass
    assert derived.nbytes == 200
    assert [derived.drop(name)[0] for name in "cde"] == ["", "v", "v"]
