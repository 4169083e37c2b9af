import pytest
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters

from llamaindex_textmemory import TextMemoryRetriever
from stubs import say
from textmemory import InvalidInputError


async def test_it_gives_what_recall_gives(memory):
    memory.remember_many(["The invoice is overdue.", {"text": "The traveler is vegetarian.", "metadata": {"a": 1}}])
    memory.observe([say("We had soup for dinner.")])
    retriever, hits = TextMemoryRetriever(memory, similarity_top_k=2), memory.recall("What does she eat?", 2)
    for nodes in (retriever.retrieve("What does she eat?"), await retriever.aretrieve("What does she eat?")):
        assert [(n.node_id, n.text, n.metadata) for n in nodes] == [
            (hit.record.id, hit.record.text, hit.record.metadata) for hit in hits
        ]
        assert [node.score for node in nodes] == pytest.approx([hit.score for hit in hits], abs=1e-3)


def test_a_query_engine_sees_one_collection_through_both_filters(quick, script):
    ann = quick.collection("ann")
    ann.remember_many({"text": f"Hive {a}{b}", "metadata": {"a": a, "b": b}} for a in "xy" for b in "xy")
    quick.collection("bob").remember("Hive of Bob", metadata={"a": "x", "b": "y"})
    filters = MetadataFilters(filters=[MetadataFilter(key="b", value="y")])
    model, retriever = script(), TextMemoryRetriever(quick, collection="ann", filter={"a": "x"}, filters=filters)
    RetrieverQueryEngine.from_args(retriever, llm=model.llm).query("hive")
    assert model.prompts[0].count("Hive ") == model.prompts[0].count("Hive xy") == 1


def test_both_names_for_k_are_refused(quick):
    with pytest.raises(InvalidInputError, match="same option"):
        TextMemoryRetriever(quick, k=1, similarity_top_k=2)
