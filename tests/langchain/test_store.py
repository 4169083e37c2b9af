import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.store.base import GetOp, PutOp

from langchain_textmemory import TextMemoryStore, TextMemoryVectorStore
from textmemory import HashEmbedder, InvalidInputError, TextMemory

ALICE = ("users", "alice")


class Watched:
    name = "watched"

    def __init__(self):
        self.texts, self.threads = [], set()

    def embed(self, texts):
        self.texts += texts
        self.threads.add(threading.current_thread())
        return HashEmbedder().embed(texts)


@pytest.fixture
def store(quick):
    return TextMemoryStore(quick)


def keys(found):
    return [item.key for item in found]


def expire(memory):
    for record in memory.list(filter={"@expires_at": {"$exists": True}}):
        memory.update(record.id, expires_at=datetime.now(UTC) - timedelta(seconds=1))


def test_it_searches_by_meaning_after_a_restart(path):
    value = {"text": "She is vegetarian", "since": datetime(2020, 1, 2, tzinfo=UTC), "more": {"tags": [1, None]}}
    with TextMemoryStore(path, index={"fields": ["text"]}) as store:
        store.put(ALICE, "car", {"text": "She drives a Honda"})
        store.put(ALICE, "food", value)
        before = store.get(ALICE, "food")
    with TextMemoryStore(path) as store:
        assert store.get(ALICE, "food") == before
        assert before.value == value
        assert keys(store.search(("users",), query="what does she eat?")) == ["food", "car"]


def test_a_put_without_an_index_drops_the_old_vector(store):
    store.put(ALICE, "k", {"text": "harbour tides"})
    first = store.get(ALICE, "k")
    store.put(ALICE, "k", {"text": "bread recipe"}, index=False)
    [found] = store.search(ALICE, query="harbour tides")
    assert (found.score, found.value) == (None, {"text": "bread recipe"})
    assert found.created_at == first.created_at
    assert found.updated_at >= first.updated_at


def test_pages_run_on_from_scored_items_into_the_rest(store):
    for number in range(6):
        store.put(ALICE, str(number), {"text": "tea " + "x" * number}, index=None if number % 2 else False)
    whole = store.search(ALICE, query="tea")
    assert [item.score is None for item in whole] == [False] * 3 + [True] * 3
    assert [key for at in (0, 2, 4, 6) for key in keys(store.search(ALICE, query="tea", limit=2, offset=at))] == keys(
        whole
    )


def test_any_names_are_kept_apart(store):
    deep = tuple("abcdefghijklmnopqrstuvwxyz")
    places = [
        (("a/b",), "c"),
        (("a", "b"), "c"),
        (("a",), "b/c"),
        (("%",), ""),
        (("é" * 2000,), "k" * 2000),
        (deep, "k"),
    ]
    for number, place in enumerate(places):
        store.put(*place, {"n": number, "@id": "mine", "$x": 1})
    assert [store.get(*place).value["n"] for place in places] == list(range(6))
    assert keys(store.search(deep[:20], filter={"@id": "mine"})) == ["k"]
    assert store.search((*deep[:19], "other")) == []


def test_items_are_apart_from_other_records_and_collections(quick, store):
    note = quick.remember("green tea", id="k")
    store.put(ALICE, "k", {"text": "green tea"})
    assert keys(store.search((), query="green tea")) == ["k"]
    assert [hit.record.id for hit in quick.recall("green tea")] == [note.id]
    assert [document.id for document in TextMemoryVectorStore(quick).similarity_search("green tea")] == [note.id]
    assert TextMemoryStore(quick, collection="other").search(()) == []
    store.delete(ALICE, "k")
    store.close()
    assert quick.list() == [note]


def test_a_prefix_is_erased_with_its_expired_items(quick, store):
    for namespace in (ALICE, (*ALICE, "work"), ("users", "alicia")):
        store.put(namespace, "k", {"text": "tea"})
    store.put(ALICE, "old", {}, ttl=0)
    for prefix in ((), "users"):
        with pytest.raises(InvalidInputError):
            store.delete_namespace(prefix)
    assert store.delete_namespace(("users", "*")) == 0
    assert store.delete_namespace(ALICE) == 3
    assert store.list_namespaces() == [("users", "alicia")]


def test_expired_items_are_hidden_then_swept(quick):
    store = TextMemoryStore(quick, ttl={"default_ttl": 5})
    note = quick.remember("a note", expires_at="2000-01-01")
    store.put(("brief",), "k", {"text": "tea"})
    store.put(("lasting",), "k", {"text": "tea"}, ttl=None)
    expire(quick)
    assert store.get(("brief",), "k") is None
    assert store.search(("brief",)) == store.search(("brief",), query="tea") == []
    assert store.list_namespaces() == [("lasting",)]
    assert [store.sweep_ttl(), store.sweep_ttl()] == [1, 0]
    assert quick.get(note.id) == note


@pytest.mark.parametrize(("minutes", "left"), [(0, 0), (60, 1), (None, 1)])
def test_a_write_sweeps_when_the_interval_is_over(quick, minutes, left):
    store = TextMemoryStore(quick, ttl={"sweep_interval_minutes": minutes})
    store.put(ALICE, "old", {}, ttl=0)
    store.put(ALICE, "new", {})
    assert store.sweep_ttl() == left


@pytest.mark.parametrize("read", [lambda s, **kw: s.get(ALICE, "k", **kw), lambda s, **kw: s.search(ALICE, **kw)[0]])
def test_a_read_renews_the_ttl_and_changes_nothing_else(read):
    embedder = Watched()
    with TextMemoryStore(":memory:", embedder=embedder) as store:
        store.put(ALICE, "k", {"text": "tea"}, ttl=600)
        [record], embedded = store.memory.list(), list(embedder.texts)
        soon = store.memory.update(record.id, expires_at=datetime.now(UTC) + timedelta(hours=1)).expires_at
        item = read(store, refresh_ttl=False)
        assert store.memory.get(record.id).expires_at == soon
        assert read(store) == read(store) == item
        assert store.memory.get(record.id).expires_at >= record.expires_at
        assert embedder.texts == embedded
        assert store.search(ALICE, query="tea")[0].score > 0


@pytest.mark.parametrize("value", [{"text": "for good"}, None])
def test_a_refresh_yields_to_a_write_that_overtook_it(quick, store, monkeypatch, value):
    store.put(ALICE, "k", {"text": "brief"}, ttl=5)
    update = quick.update

    def overtaken(id, **fields):
        monkeypatch.undo()
        store.batch([PutOp(ALICE, "k", value)])
        return update(id, **fields)

    monkeypatch.setattr(quick, "update", overtaken)
    store.get(ALICE, "k")
    assert [(record.metadata, record.expires_at) for record in quick.list()] == ([(value, None)] if value else [])


def test_index_false_never_calls_the_model():
    embedder = Watched()
    with TextMemoryStore(":memory:", index=False, embedder=embedder) as store:
        store.put(ALICE, "k", {"text": "tea"}, index=["text"])
        assert [item.score for item in store.search(ALICE, query="tea")] == [None]
    assert embedder.texts == []


@pytest.mark.parametrize(
    "embed", [DeterministicFakeEmbedding(size=8), DeterministicFakeEmbedding(size=8).embed_documents]
)
def test_langgraphs_index_config_is_taken_as_it_is(embed):
    with TextMemoryStore(":memory:", index={"dims": 8, "embed": embed, "fields": ["notes[*]"]}) as store:
        store.put(ALICE, "k", {"notes": ["tea", "rain", "tea"]})
        assert store.search(ALICE, query="rain")[0].score == pytest.approx(1)


def test_orderings_skip_what_they_cannot_compare(store):
    for key, value in {"none": {}, "list": {"v": []}, "day": {"v": "2024-05-01"}, "ten": {"v": 10}}.items():
        store.put(ALICE, key, value)
    assert keys(store.search(ALICE, filter={"v": {"$gt": "9"}})) == ["ten"]
    assert keys(store.search(ALICE, filter={"v": {"$gte": "2024-01-01"}})) == ["day"]


@pytest.mark.parametrize(
    "bad",
    [
        PutOp(ALICE, "b", {"v": object()}),
        PutOp(ALICE, "b", {"v": float("nan")}),
        PutOp(ALICE, "b", {1: "a", "b": 2}),
        PutOp(ALICE, "b", "text"),
        PutOp(ALICE, "b", {}, index="text"),
        PutOp(ALICE, "b", {}, ttl=-1),
        PutOp(ALICE, "b", {}, ttl=float("inf")),
        GetOp("users", "b"),
        "get",
    ],
)
def test_a_bad_batch_changes_nothing(store, bad):
    store.put(ALICE, "kept", {})
    with pytest.raises(InvalidInputError):
        store.batch([PutOp(ALICE, "a", {}), PutOp(ALICE, "kept", None), bad])
    assert keys(store.search(())) == ["kept"]


@pytest.mark.parametrize("options", [{"filter": {"v": {"$in": [1]}}}, {"filter": {"$or": []}}, {"limit": -1}])
def test_a_bad_search_is_refused_even_when_empty(store, options):
    with pytest.raises(InvalidInputError):
        store.search(ALICE, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"ttl": 5},
        {"ttl": {"default_ttl": "5"}},
        {"index": {"field": ["text"]}},
        {"index": {"fields": "text"}},
        {"index": {"embed": DeterministicFakeEmbedding(size=8)}, "embedder": HashEmbedder()},
    ],
)
def test_bad_options_create_no_file(path, options):
    with pytest.raises(InvalidInputError):
        TextMemoryStore(path, **options)
    assert not path.exists()


def test_threads_share_a_store(path):
    def work(user):
        for number in range(10):
            store.put((user,), str(number), {"text": f"{user} {number}"}, ttl=60)
            store.put(("all",), "last", {"by": user})
        return [item.namespace for item in store.search((user,), query=user, limit=99)]

    with TextMemory(path, embedder=HashEmbedder()) as memory, ThreadPoolExecutor(4) as pool:
        store = TextMemoryStore(memory)
        assert list(pool.map(work, "abcd")) == [[(user,)] * 10 for user in "abcd"]
        assert memory.count() == 41


async def test_async_calls_stay_off_the_loop(path):
    embedder = Watched()
    with TextMemoryStore(path, embedder=embedder) as store:
        await asyncio.gather(*(store.aput(ALICE, word, {"text": word}) for word in ("tea", "rain", "snow")))
        await store.aput(ALICE, "old", {}, ttl=0)
        await store.adelete(ALICE, "snow")
        assert keys(await store.asearch(ALICE, query="rain")) == ["rain", "tea"]
        assert (await store.aget(ALICE, "tea")).value == {"text": "tea"}
        assert await store.alist_namespaces() == [ALICE]
        assert (await store.asweep_ttl(), await store.adelete_namespace(ALICE)) == (1, 2)
    assert threading.current_thread() not in embedder.threads
