import asyncio
import copy
import pickle
import subprocess
import sys
import threading
from datetime import date

import fsspec
import pytest
from llama_index.core import Document, MockEmbedding, StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.core.retrievers import VectorIndexRetriever
from llama_index.core.schema import ImageNode, IndexNode, MediaResource, Node, NodeRelationship, TextNode
from llama_index.core.vector_stores.types import MetadataFilter, MetadataFilters, VectorStoreQuery

from llamaindex_textmemory import TextMemoryEmbedding, TextMemoryVectorStore
from textmemory import Draft, HashEmbedder, InvalidInputError, ModelMismatchError, StoreError, TextMemory

FOOD = MetadataFilters(filters=[MetadataFilter(key="topic", value="food")])


def node(id, vector=None, *, text=None, source=None, **fields):
    related = {NodeRelationship.SOURCE: Document(id_=source).as_related_node_info()} if source else {}
    return TextNode(id_=id, text=id if text is None else text, embedding=vector, relationships=related, **fields)


def index_of(store, model, nodes=()):
    storage = StorageContext.from_defaults(vector_store=store)
    return VectorStoreIndex(list(nodes), storage_context=storage, embed_model=model)


def ids(nodes):
    return [node.node_id for node in nodes]


def test_an_empty_store_is_used_and_finds_nothing(store, model):
    index = VectorStoreIndex.from_vector_store(store, embed_model=model)
    assert index.vector_store is store
    assert index.as_retriever().retrieve("oak") == []
    result = store.query(VectorStoreQuery(query_str="oak"))
    assert (result.nodes, result.similarities, result.ids) == ([], [], [])


def test_documents_are_found_after_reopening(path, tmp_path):
    model = TextMemoryEmbedding()
    store = TextMemoryVectorStore(path, embed_model=model)
    storage = StorageContext.from_defaults(vector_store=store)
    documents = [Document(text="The traveler is vegetarian."), Document(text="The invoice is overdue.")]
    VectorStoreIndex.from_documents(documents, storage_context=storage, embed_model=model)
    storage.persist(tmp_path / "storage")
    store.close()

    store = TextMemoryVectorStore(path, embed_model=model)
    storage = StorageContext.from_defaults(persist_dir=tmp_path / "storage", vector_store=store)
    for index in (
        load_index_from_storage(storage, embed_model=model),
        VectorStoreIndex.from_vector_store(store, model),
    ):
        best = index.as_retriever().retrieve("what does she eat?")[0]
        assert (best.text, best.node.ref_doc_id) == (documents[0].text, documents[0].id_)
    with TextMemory(path) as memory:  # the default model is the same model
        assert memory.search("what does she eat?")[0].similarity == pytest.approx(best.score, abs=1e-4)


@pytest.mark.parametrize("remote", [False, True])
def test_an_index_in_ram_is_persisted_and_loaded(tmp_path, remote):
    model, folder = TextMemoryEmbedding(HashEmbedder()), str(tmp_path / "new" / "storage")
    fs = fsspec.filesystem("memory") if remote else None
    storage = StorageContext.from_defaults(vector_store=TextMemoryVectorStore(embed_model=model))
    documents = [Document(text=text, id_=text, metadata={"tree": True}) for text in ("oak", "elm")]
    VectorStoreIndex.from_documents(documents, storage_context=storage, embed_model=model)
    storage.persist(folder, fs=fs)

    store = TextMemoryVectorStore.from_persist_dir(folder, fs=fs, embed_model=model)
    assert store.get_nodes() == storage.vector_store.get_nodes()
    loaded = StorageContext.from_defaults(vector_store=store, persist_dir=folder, fs=fs)
    index = load_index_from_storage(loaded, embed_model=model)
    index.delete_ref_doc("oak")
    assert [hit.text for hit in index.as_retriever().retrieve("oak")] == ["elm"]
    assert (tmp_path / "new").exists() != remote


def test_vectors_of_an_unnamed_model_are_persisted_to_the_default_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = TextMemoryVectorStore(collection="ann")
    store.add([TextNode(id_="oak", text="oak", embedding=[1, 0]), TextNode(id_="elm", text="elm", embedding=[0, 1])])
    store.persist()
    assert TextMemoryVectorStore.from_persist_dir().query(VectorStoreQuery([0, 1])).ids == ["elm"]


def test_persist_leaves_out_other_collections(quick, tmp_path):
    quick.remember("Keeps bees")
    quick.collection("bob").remember("Keeps wasps")
    TextMemoryVectorStore(quick).persist(tmp_path / "saved")
    assert "bees" in (saved := (tmp_path / "saved").read_text()) and "wasps" not in saved
    with pytest.raises(InvalidInputError, match="its own location"):
        TextMemoryVectorStore.from_persist_dir(tmp_path)


def test_nodes_come_back_whole(store):
    metadata = {"doc_id": "mine", "ref_doc_id": 1, "_node_content": "x", "deep": {"a": [1]}, "on": date(2025, 3, 1)}
    nodes = [
        node("text", source="d", metadata=metadata, excluded_llm_metadata_keys=["deep"], metadata_separator="; "),
        node("blank", text=""),
        IndexNode(text="pointer", index_id="other"),
        ImageNode(text="a cat", image_path="cat.png"),
        Node(text_resource=MediaResource(text="both"), audio_resource=MediaResource(data=b"\xff\x00")),
        *TokenTextSplitter(chunk_size=30, chunk_overlap=0)(
            [Document(text="Oaks grow slowly. " * 20, metadata={"a": 1})]
        ),
    ]
    assert store.add(nodes) == ids(nodes)
    assert store.get_nodes() == nodes
    assert store.client.get("text").metadata == metadata
    assert ids(store.get_nodes(["blank", "unknown", "text"])) == ["blank", "text"]
    assert store.get_nodes([]) == []


def test_a_document_comes_back_as_text_and_is_its_own_source(store):
    store.add([Document(id_="d", text="oak", metadata={"a": 1})])
    assert store.get_nodes() == [TextNode(id_="d", text="oak", metadata={"a": 1})]
    store.delete("d")
    assert store.get_nodes() == []


def test_similarity_is_the_cosine_of_the_nodes_own_vectors():
    store = TextMemoryVectorStore()
    store.add([node("d", [-1, 0]), node("c", [0, 2]), node("b", [1, 1]), node("a", [0, -1])])
    store.add([node("a", [3, 0])])
    result = store.query(VectorStoreQuery([1, 0], 10))
    assert result.ids == ids(result.nodes) == ["a", "b", "c", "d"]
    assert result.similarities == pytest.approx([1, 0.5**0.5, 0, -1])
    with pytest.raises(ModelMismatchError):
        store.client.search("these vectors are not the default model's")


def test_reembedding_reads_the_metadata_as_llamaindex_does(store, model):
    index = index_of(store, model, [node("a", text="oak", metadata={"place": "harbour"})])
    before = index.as_retriever().retrieve("harbour")[0].score
    store.client.reembed(HashEmbedder())
    assert index.as_retriever().retrieve("harbour")[0].score == pytest.approx(before)
    assert before > 0.1


def test_another_model_is_refused(memory, path):
    memory.remember("slate")
    for options in ({}, {"embed_model": MockEmbedding(384)}, {"embedder": MockEmbedding(384)}):
        with pytest.raises(ModelMismatchError):
            index_of(TextMemoryVectorStore(path, **options), MockEmbedding(384), [node("a")])
    assert memory.count() == 1


def test_a_model_is_never_ignored(quick, model):
    for options in ({"embed_model": model}, {"embedder": model}):
        with pytest.raises(InvalidInputError, match="own embedder"):
            TextMemoryVectorStore(quick, **options)
    with pytest.raises(InvalidInputError, match="same option"):
        TextMemoryVectorStore(embed_model=model, embedder=model)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (node("b", [1, 0], metadata={"odd": object()}), "odd"),
        (node("b", [1, 0], text="\ud83d"), "surrogate"),
        (node("b", [1, float("nan")]), "vector"),
        (node("b", [1, 0, 0]), "vector"),
        (IndexNode(text="b", index_id="b", obj=object()), "JSON"),
        ("text", "nodes"),
    ],
)
def test_a_bad_node_fails_its_whole_batch(bad, message):
    store = TextMemoryVectorStore()
    with pytest.raises(InvalidInputError, match=message):
        store.add([node("a", [1, 0]), bad])
    assert store.get_nodes() == []


def test_mmr_takes_its_threshold_from_the_query_or_the_retriever(store, model):
    texts = {"a": "oak tree", "b": "oak tree", "c": "oak table leg"}
    index = index_of(store, model, [node(id, text=text) for id, text in texts.items()])
    for threshold, second in ((0, "c"), (1, "b")):
        options = {"mmr_threshold": threshold}
        retriever = index.as_retriever(vector_store_query_mode="mmr", vector_store_kwargs=options)
        assert ids(retriever.retrieve("oak tree")) == ["a", second]
        assert store.query(VectorStoreQuery(None, 2, query_str="oak tree", mode="mmr", **options)).ids == ["a", second]


def test_hybrid_weighs_keywords_against_vectors():
    store = TextMemoryVectorStore()
    store.add([node("near", [1, 0]), node("zebra", [0, 1])])
    for alpha, expected in ((0, ["zebra"]), (0.2, ["zebra", "near"]), (0.8, ["near", "zebra"])):
        result = store.query(VectorStoreQuery([1, 0], 1, query_str="zebra", mode="hybrid", alpha=alpha, hybrid_top_k=2))
        assert result.ids == expected
        assert result.similarities == sorted(result.similarities, reverse=True)


@pytest.mark.parametrize("mode", ["text_search", "sparse"])
def test_keyword_search_needs_no_model(mode):
    index = index_of(TextMemoryVectorStore(), MockEmbedding(2), [node("oak"), node("zebras")])
    assert ids(index.as_retriever(vector_store_query_mode=mode).retrieve("zebra")) == ["zebras"]


@pytest.mark.parametrize("mode", ["semantic_hybrid", "svm", "linear_regression", "logistic_regression"])
def test_other_modes_are_refused(store, mode):
    with pytest.raises(InvalidInputError, match=mode):
        store.query(VectorStoreQuery(query_str="oak", mode=mode))


@pytest.mark.parametrize("mode", ["default", "mmr", "hybrid", "text_search"])
def test_every_mode_obeys_ids_and_filters(store, mode):
    store.add([node("a", text="oak", source="d"), node("b", text="oak", metadata={"topic": "food"})])

    def found(**limits):
        return store.query(VectorStoreQuery(None, 5, query_str="oak", mode=mode, **limits)).ids

    assert sorted(found(node_ids=[])) == ["a", "b"]
    assert found(node_ids=["b"]) == found(filters=FOOD) == ["b"]
    assert found(doc_ids=["d"]) == ["a"]
    assert found(doc_ids=[]) == []
    with pytest.raises(InvalidInputError, match="query_str"):
        store.query(VectorStoreQuery(mode=mode))


def test_a_plain_retriever_sees_text_nodes_beside_index_nodes(store, model):
    index = index_of(store, model, [node("oak"), IndexNode(id_="elm", text="elm", index_id="other")])
    assert ids(index.as_retriever().retrieve("oak")) == ["elm"]  # LlamaIndex restricts it to that node
    assert ids(VectorIndexRetriever(index).retrieve("oak")) == ["oak", "elm"]


def test_deleting_a_source_and_then_a_node(store, model):
    index = index_of(store, model, [node(f"n{n}", source="d1" if n < 3 else "d2") for n in range(5)])
    index.delete_ref_doc("d1")
    index.delete_nodes(["n3", "unknown"])
    assert [hit.text for hit in index.as_retriever(similarity_top_k=9).retrieve("n0")] == ["n4"]


def test_deletes_that_name_nothing_erase_nothing(store):
    store.add([node("a", metadata={"topic": "food", "ref_doc_id": "d"})])
    store.delete_nodes([])
    store.delete_nodes([], FOOD)
    store.delete("None")
    store.delete("d")
    for call in (lambda: store.delete(None), lambda: store.delete_nodes("a")):
        with pytest.raises(InvalidInputError):
            call()
    assert ids(store.get_nodes()) == ["a"]


def test_it_reads_what_others_wrote_and_erases_only_documents_in_bulk(store, quick):
    food = {"topic": "food"}
    quick.remember("rice", id="note", metadata=food)
    quick.observe([{"role": "user", "content": "rice?", "id": "turn"}], metadata=food)
    quick.put([Draft(text="rice", id=origin, origin=origin, metadata=food) for origin in ("document", "item")])
    store.add([node("mine")])
    assert store.get_nodes(filters=FOOD) == [node(id, text="rice", metadata=food) for id in ("note", "document")]
    assert set(store.query(VectorStoreQuery(None, 9, query_str="rice")).ids) == {"note", "document", "mine"}
    store.delete_nodes(filters=FOOD)
    assert ids(store.get_nodes()) == ["note", "mine"]
    store.clear()
    assert ids(store.get_nodes()) == ["note"]
    store.delete_nodes(["note", "turn", "item"])
    assert [record.id for record in quick.get_many(["note", "turn", "item"])] == ["turn", "item"]


def test_collections_are_isolated(quick):
    alice, bob = TextMemoryVectorStore(quick.collection("alice")), TextMemoryVectorStore(quick, collection="bob")
    for store in (alice, bob):
        store.add([node("a")])
    alice.clear()
    assert (ids(alice.get_nodes()), ids(bob.get_nodes()), quick.collections()) == ([], ["a"], ["bob"])
    with pytest.raises(InvalidInputError):
        TextMemoryVectorStore(quick, collection="")


def test_it_closes_only_what_it_opened(store, path):
    own = TextMemoryVectorStore(path, collection="alice")
    store.close()
    own.close()
    assert store.get_nodes() == []
    with pytest.raises(StoreError, match="closed"):
        own.get_nodes()


def test_an_ingestion_pipeline_and_copies_reach_the_same_memory(store, model):
    IngestionPipeline(transformations=[model], vector_store=copy.deepcopy(store)).run(nodes=[node("a")])
    assert ids(store.get_nodes()) == ["a"]


async def test_async_methods_leave_the_loop_free(store, model, monkeypatch):
    threads = []

    def watch(owner, name):
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: threads.append(threading.get_ident()) or method(*a, **k))

    for name in ("put", "list", "search", "forget"):
        watch(TextMemory, name)
    watch(HashEmbedder, "embed")
    index = index_of(store, model)
    await asyncio.gather(*(index.ainsert_nodes([node(id, source=id)]) for id in ("oak", "elm", "ash")))
    assert (await index.as_retriever().aretrieve("elm"))[0].text == "elm"
    await store.adelete("oak")
    await store.adelete_nodes(["elm"])
    assert ids(await store.aget_nodes()) == ["ash"]
    await store.aclear()
    assert await store.aget_nodes() == []
    assert threads
    assert threading.get_ident() not in threads


def test_the_embedding_keeps_its_embedders_name_and_query_method(model):
    class Lopsided:
        name = "lopsided"

        def embed(self, texts):
            return [[1, 0] for _ in texts]

        def embed_query(self, text):
            return [0, 1]

    wrapped = TextMemoryEmbedding(Lopsided())
    assert (wrapped.get_text_embedding("a"), wrapped.get_query_embedding("a")) == ([1, 0], [0, 1])
    assert pickle.loads(pickle.dumps(model)).name == HashEmbedder().name  # as a pipeline's workers get it
    with pytest.raises(InvalidInputError, match="OnnxEmbedder"):
        TextMemoryEmbedding("a-model-name")


def test_a_missing_llamaindex_gives_the_install_command():
    code = "import sys; sys.modules['llama_index'] = None; import llamaindex_textmemory as m; print('ok'); "
    run = subprocess.run([sys.executable, "-c", code + "m.TextMemoryVectorStore"], capture_output=True, text=True)
    assert run.stdout == "ok\n"
    assert 'pip install "textmemory[llamaindex]"' in run.stderr
