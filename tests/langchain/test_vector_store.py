import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import numpy as np
import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings
from langchain_core.indexing import InMemoryRecordManager, aindex, index
from langchain_core.vectorstores.utils import maximal_marginal_relevance

from langchain_textmemory import TextMemoryVectorStore
from textmemory import Draft, HashEmbedder, InvalidInputError, ModelError, ModelMismatchError, StoreError

COMPASS = {"east": (3, 0), "north-east": (1, 1), "north": (0, 2), "west": (-1, 0)}


class Fixed(Embeddings):
    def __init__(self, vectors):
        self.vectors, self.threads = vectors, set()

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        self.threads.add(threading.current_thread())
        return list(self.vectors.get(text, (1, 0)))


def texts(documents):
    return [document.page_content for document in documents]


@pytest.fixture
def store(quick):
    return TextMemoryVectorStore(quick)


@pytest.fixture
def compass():
    return TextMemoryVectorStore.from_texts(list(COMPASS), Fixed(COMPASS), [{"name": name} for name in COMPASS])


@pytest.fixture
def sizes(store):
    store.add_texts(["box 2", "box 9", "box 10", "box"], [{"size": 2}, {"size": 9}, {"size": 10}, {"tags": ["a", "b"]}])
    return store


@pytest.fixture
def mixed(quick, store):
    """One record of each origin, and two that are no longer current. Each has its id as its last word."""
    tag = {"tag": 1}
    quick.observe([{"role": "user", "content": "oak turn", "id": "turn"}], metadata=tag).result()
    quick.put([Draft(text="oak item", id="item", origin="item", metadata=tag)])
    quick.remember("oak expired", id="expired", expires_at="2001-01-01", metadata=tag)
    changes = {"note": {}, "fact": {"origin": "fact"}, "summary": {"origin": "summary"}}
    changes["replaced"] = {"origin": "fact", "replaced_by": "fact"}
    for id, fields in changes.items():
        quick.remember(f"oak {id}", id=id, metadata=tag)
        with quick._scope.transaction() as records:  # no public call writes a chosen fact or summary
            record, vectors = records.entries([id])[id]
            records.put(record.model_copy(update=fields), vectors)
    store.add_texts(["oak document"], [tag], ids=["document"])
    return ["turn", "item", "expired", *changes, "document"]


# Opening


def test_the_default_model_finds_by_meaning_after_reopening(path):
    first = TextMemoryVectorStore(path)
    first.add_texts(["The traveler is vegetarian.", "The train leaves at noon."])
    first.close()
    with pytest.raises(StoreError):
        first.similarity_search("food")
    second = TextMemoryVectorStore(str(path))
    assert texts(second.as_retriever().invoke("what does she eat?"))[0] == "The traveler is vegetarian."
    second.close()


@pytest.mark.parametrize("keyword", ["embedding", "embedder"])
def test_an_embedder_is_used_or_refused(keyword, quick):
    model = DeterministicFakeEmbedding(size=7)
    store = TextMemoryVectorStore(**{keyword: model})
    store.add_texts(["slate"])
    assert store.embeddings is model
    assert store.similarity_search_with_score_by_vector(model.embed_query("slate"))[0][1] == 1
    assert "DeterministicFakeEmbedding" in store.as_retriever().tags
    with pytest.raises(InvalidInputError, match="its own embedder"):
        TextMemoryVectorStore(quick, **{keyword: model})


def test_misplaced_embedders_are_explained():
    with pytest.raises(InvalidInputError, match="only one"):
        TextMemoryVectorStore(embedding=HashEmbedder(), embedder=HashEmbedder())
    with pytest.raises(InvalidInputError, match="embedder="):
        TextMemoryVectorStore(DeterministicFakeEmbedding(size=7))


def test_another_model_is_refused(path):
    TextMemoryVectorStore.from_texts(["slate"], DeterministicFakeEmbedding(size=7), memory=path).close()
    store = TextMemoryVectorStore(path, embedding=DeterministicFakeEmbedding(size=9))
    with pytest.raises(ModelMismatchError, match="reembed"):
        store.similarity_search("slate")
    store.close()


def test_collections_are_apart_and_a_given_memory_stays_open(quick):
    alice = TextMemoryVectorStore.from_documents([Document("aisle", id="1")], None, memory=quick, collection="alice")
    bob = TextMemoryVectorStore(quick.collection("bob"))
    bob.add_texts(["window"], ids=["1"])
    assert texts(alice.as_retriever().invoke("window")) == ["aisle"]
    assert alice.clear() == 1
    TextMemoryVectorStore(quick).close()
    assert texts(bob.get_by_ids(["1"])) == ["window"]
    with pytest.raises(InvalidInputError):
        TextMemoryVectorStore(quick, collection="")


# Writing


async def test_ids(store):
    made = store.add_texts(iter(["a", "b"]), ids=["x", None])
    assert made[0] == "x"
    assert texts(store.get_by_ids(made[::-1])) == ["b", "a"]
    documents = [Document("c", id=1), Document("d", id="own")]
    assert store.add_documents(documents, ids=None) == ["1", "own"]
    assert await store.aadd_documents(documents, ids=["given", None]) == ["given", "own"]
    assert store.add_texts(["e", "f"], ids=[7, UUID(int=1)]) == ["7", str(UUID(int=1))]
    assert texts(store.get_by_ids([7])) == ["e"]
    assert store.add_documents([]) == []


def test_a_blank_page_is_kept(store):
    ids = store.add_documents([Document("", metadata={"page": 1}), Document("oak")])
    assert texts(store.get_by_ids(ids)) == ["", "oak"]
    assert texts(store.max_marginal_relevance_search("oak"))[0] == "oak"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.add_texts("oak"), "must be a list"),
        (lambda s: s.add_texts(["a", "b"], [{}]), "1 metadatas for 2"),
        (lambda s: s.add_texts(["a"], ids=["x", "y"]), "2 ids for 1"),
        (lambda s: s.add_texts(["a", "b"], [{}, {"when": object()}]), "when"),
        (lambda s: s.add_texts(["a", "\ud83d"]), "surrogate"),
        (lambda s: s.add_texts(["a"], metadata=[{}]), "'metadata'"),
        (lambda s: s.add_documents(["a"]), "Document"),
        (lambda s: s.add_embeddings([[0.1, 0.2, 0.3]]), "pairs"),
        (lambda s: s.add_embeddings([("a", [1.0])]), "dimensions"),
        (lambda s: s.delete("1"), "must be a list"),
        (lambda s: s.delete(["1"], where={"a": 1}), "'where'"),
        (lambda s: s.delete(filter=[]), "filter"),
        (lambda s: s.similarity_search("a", filters={"a": 1}), "'filters'"),
        (lambda s: s.max_marginal_relevance_search("a", where={"a": 1}), "'where'"),
        (lambda s: s.similarity_search("a", filter={"a": {"$near": 1}}), r"\$near"),
        (lambda s: s.similarity_search("a", filter={"$or": {"a": 1}}), "must be a list"),
        (lambda s: s.similarity_search("a", filter={"a": {"$ne": 1, "$neq": 2}}), r"\$nin"),
    ],
)
def test_bad_input_changes_nothing(store, quick, call, message):
    store.add_texts(["kept"], ids=["1"])
    with pytest.raises(InvalidInputError, match=message):
        call(store)
    assert [record.text for record in quick.list()] == ["kept"]


def test_a_failed_embedding_stores_none_of_the_batch():
    store = TextMemoryVectorStore(embedding=Fixed({"kale": (float("nan"), 0)}))
    with pytest.raises(ModelError):
        store.add_texts(["leeks", "kale", "beets"])
    assert store.memory.count() == 0


async def test_ready_vectors_need_no_model():
    store = TextMemoryVectorStore.from_embeddings(COMPASS.items(), ids=list(COMPASS))
    assert texts(store.similarity_search_by_vector([0, 1], k=1)) == ["north"]
    assert (await store.asimilarity_search_with_score_by_vector([1, 0]))[-1] == (Document("west", id="west"), -1)
    with pytest.raises(ModelMismatchError):
        store.similarity_search("north")


def test_deleted_documents_leave_the_index(path):
    vectors = {f"n{n}": (np.cos(n / 4), np.sin(n / 4)) for n in range(11)}
    names = list(vectors)
    store = TextMemoryVectorStore.from_texts(names[:10], Fixed(vectors), ids=names[:10], memory=path)
    store.similarity_search("n0")
    assert store.delete([*names[:3], "unknown"]) is True
    store.add_texts(["n10"])
    for opened in (store, TextMemoryVectorStore(path, embedding=Fixed(vectors))):
        assert texts(opened.similarity_search("n0", k=5)) == names[3:8]
        assert [opened.similarity_search(name)[0].page_content for name in names[3:]] == names[3:]
        opened.close()


def test_threads_share_a_store(store):
    def add_and_find(n):
        store.add_texts([f"word{n}"], [{"n": n}])
        return store.similarity_search(f"word{n}", filter={"n": n})[0].page_content

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(add_and_find, range(40))) == [f"word{n}" for n in range(40)]


# Beside other records


def test_it_reads_only_current_documents_notes_facts_and_summaries(store, mixed):
    readable, shown = {"document", "note", "fact", "summary"}, []
    assert {d.id for d in store.get_by_ids(mixed)} == readable
    assert {d.id for d in store.similarity_search("oak", k=20)} == readable
    assert {d.id for d in store.max_marginal_relevance_search("oak", k=20)} == readable
    assert store.similarity_search("oak", filter={"@origin": "item"}) == []
    store.similarity_search("oak", filter=lambda document: shown.append(document.id))
    assert set(shown) == readable


@pytest.mark.parametrize("id", ["turn", "item", "replaced"])
def test_it_overwrites_nothing_that_it_cannot_read(store, quick, mixed, id):
    with pytest.raises(InvalidInputError, match=id):
        store.add_texts(["new", "new"], ids=["fresh", id])
    assert [record.text for record in quick.get_many(["fresh", id])] == [f"oak {id}"]


@pytest.mark.parametrize(
    ("call", "gone"),
    [
        (lambda s: s.clear(), {"document"}),
        (lambda s: s.delete(filter={"tag": 1}), {"document"}),
        (lambda s: s.delete(filter=lambda document: "oak" in document.page_content), {"document"}),
        (lambda s: s.delete(["note", "document"], filter={"tag": 1}), {"document"}),
        (lambda s: s.delete(["turn", "item", "note", "document"]), {"note", "document"}),
        (lambda s: s.delete(["document"], filter={"tag": 2}), set()),
        (lambda s: s.delete(), set()),
        (lambda s: s.delete([]), set()),
        (lambda s: s.delete([], filter={"tag": 1}), set()),
        (lambda s: s.delete(filter={}), set()),
        (lambda s: s.delete(filter={"$and": [{}]}), set()),
    ],
)
def test_what_is_erased(store, quick, mixed, call, gone):
    call(store)
    assert set(mixed) - {record.id for record in quick.get_many(mixed)} == gone


# Filters and scores


@pytest.mark.parametrize(
    ("filter", "expected"),
    [
        ({}, {2, 9, 10, None}),
        ({"size": {"$gt": 2}}, {9, 10}),
        ({"$or": [{"size": 2}, {"size": 10}]}, {2, 10}),
        ({"$or": [{"size": 2}, {"size": 10}], "size": {"$lt": 5}}, {2}),
        ({"$not": {"size": [9, 10]}}, {2, None}),
        ({"size": {"$ne": 9}}, {2, 10, None}),
        ({"$and": [{"size": {"$neq": 9}}, {"size": [2, 9]}]}, {2}),
        ({"size": {"$not": {"$neq": 9}}}, {9}),
        ({"size": []}, set()),
        ({"tags": {"$eq": ["a", "b"]}}, {None}),
        (lambda document: document.page_content == "box 9", {9}),
        ({"$or": [lambda document: document.metadata.get("size") == 9, {"size": 2}]}, {2, 9}),
    ],
)
def test_filters(sizes, filter, expected):
    for search in (sizes.similarity_search, sizes.max_marginal_relevance_search):
        assert {document.metadata.get("size") for document in search("box", filter=filter)} == expected


@pytest.mark.parametrize("filter", [{"owner": "small"}, lambda document: document.metadata["owner"] == "small"])
def test_a_rare_match_is_found(filter):
    store = TextMemoryVectorStore()
    store.add_embeddings([("near", (1, n / 1e4)) for n in range(2000)], [{"owner": "big"}] * 2000)
    store.add_embeddings(list(COMPASS.items())[1:], [{"owner": "small"}] * 3)
    assert texts(store.similarity_search_by_vector([1, 0], k=3, filter=filter, fetch_k=5)) == list(COMPASS)[1:]


async def test_relevance_runs_from_one_down_to_zero(compass):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        scored = compass.similarity_search_with_relevance_scores("query")
        assert await compass.asimilarity_search_with_relevance_scores("query") == scored
    assert [document.page_content for document, _ in scored] == list(COMPASS)
    assert [score for _, score in scored] == pytest.approx([1, 0.5**0.5, 0, 0])


def test_a_perfect_match_never_scores_over_one():
    words = [f"word {n}" for n in range(50)]
    store = TextMemoryVectorStore.from_texts(words, DeterministicFakeEmbedding(size=384))
    assert {store.similarity_search_with_relevance_scores(word, k=1)[0][1] for word in words} == {1}


def test_there_is_no_default_cut_off():
    store = TextMemoryVectorStore.from_texts(["other", "bees"], Fixed({"bees": (0.35, 0.94), "other": (0.05, 1)}))
    assert texts(store.as_retriever().invoke("query")) == ["bees", "other"]


@pytest.mark.parametrize("lambda_mult", [0, 0.3, 0.7, 1])
def test_mmr_agrees_with_langchain(lambda_mult):
    query, *vectors = np.random.default_rng(0).normal(size=(21, 8)).tolist()
    store = TextMemoryVectorStore.from_embeddings((str(n), vector) for n, vector in enumerate(vectors))
    found = store.max_marginal_relevance_search_by_vector(query, k=6, lambda_mult=lambda_mult)
    assert list(map(int, texts(found))) == maximal_marginal_relevance(np.array(query), vectors, lambda_mult, 6)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"search_kwargs": {"k": 2}}, ["east", "north-east"]),
        ({"search_kwargs": {"score_threshold": 0.95}}, ["east"]),
        ({"search_type": "similarity_score_threshold", "search_kwargs": {"score_threshold": 0.95}}, ["east"]),
        ({"search_type": "mmr", "search_kwargs": {"k": 2, "lambda_mult": 0.1}}, ["east", "west"]),
        ({"k": 1, "filter": {"name": ["north", "west"]}, "tags": ["mine"]}, ["north"]),
    ],
)
async def test_retrievers(compass, options, expected):
    retriever = compass.as_retriever(**options)
    assert texts(retriever.invoke("query")) == texts(await retriever.ainvoke("query")) == expected


async def test_async_calls_leave_the_loop_free():
    model = Fixed(COMPASS)
    store = await TextMemoryVectorStore.afrom_texts(["east"], model)
    await store.aadd_texts(["west"], [{"side": "left"}])
    await store.adelete(filter={"side": "left"})
    assert texts(await store.amax_marginal_relevance_search("query")) == ["east"]
    assert await store.aclear() == 1
    assert threading.current_thread() not in model.threads


@pytest.mark.parametrize("cleanup", ["incremental", "full"])
@pytest.mark.parametrize("asynchronous", [False, True])
async def test_the_indexing_api(store, quick, cleanup, asynchronous):
    manager = InMemoryRecordManager("test")

    async def run(*contents):
        documents = [Document(text, metadata={"source": "a.txt"}) for text in contents]
        result = (aindex if asynchronous else index)(
            documents, manager, store, cleanup=cleanup, source_id_key="source", key_encoder="sha256"
        )
        result = await result if asynchronous else result
        return result["num_added"], result["num_skipped"], result["num_deleted"]

    quick.remember("a note")
    assert await run("oak", "elm", "ash") == (3, 0, 0)
    store.delete(filter={"@text": "ash"})  # the record manager will ask for it to be deleted again
    assert await run("oak", "fir") == (1, 1, 2)
    assert [record.text for record in quick.list()] == ["a note", "oak", "fir"]
