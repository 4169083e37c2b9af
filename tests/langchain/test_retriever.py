import pytest
from langchain.agents import create_agent
from langchain_core.tools import create_retriever_tool
from langchain_tests.integration_tests import RetrieversIntegrationTests

from langchain_textmemory import TextMemoryRetriever
from stubs import Fixed, say
from textmemory import InvalidInputError, TextMemory


class TestStandard(RetrieversIntegrationTests):
    @pytest.fixture(autouse=True)
    def _fill(self, quick):
        quick.remember_many(["Keeps bees", "Brews cider", "Sails on Sundays", "Plays chess"])
        self.memory = quick

    retriever_constructor = property(lambda self: TextMemoryRetriever)
    retriever_constructor_params = property(lambda self: {"memory": self.memory})
    retriever_query_example = property(lambda self: "bees")


def contents(documents):
    return [document.page_content for document in documents]


@pytest.fixture
def users(quick):
    quick.collection("alice").remember("Keeps bees")
    quick.collection("bob").remember("Keeps goats")
    return TextMemoryRetriever(quick, collection_from="user_id")


async def test_two_users_through_the_retriever_of_one_agent(users, scripted, ask):
    model = scripted(lambda prompt: "Done." if prompt[-1].type == "tool" else ("search", {"query": "Keeps"}))
    agent = create_agent(model, [create_retriever_tool(users, "search", "Search memories.")])
    await ask(agent, "Pets?", context={"user_id": "alice"})
    assert model.prompts[-1][-1].text == "Keeps bees"
    await ask(agent, "Pets?", {"configurable": {"user_id": "bob"}})
    assert model.prompts[-1][-1].text == "Keeps goats"
    with pytest.raises(InvalidInputError, match="user_id"):
        await ask(agent, "Pets?")


async def test_the_user_comes_from_the_config_in_batches_and_chains(users):
    configs = [{"configurable": {"user_id": name}} for name in ("alice", "bob")]
    assert (users | contents).batch(["Keeps"] * 2, configs) == [["Keeps bees"], ["Keeps goats"]]
    assert contents(await users.ainvoke("Keeps", configs[1], k=1)) == ["Keeps goats"]
    with pytest.raises(InvalidInputError, match="user_id"):
        users.invoke("Keeps")


def test_a_calls_filter_narrows_the_retrievers_own(quick):
    quick.remember_many({"text": f"Note {n}", "metadata": {"n": n}} for n in range(4))
    retriever = TextMemoryRetriever(quick, filter={"n": [0, 1]})
    [document] = retriever.invoke("Note", filter=lambda document: document.metadata["n"] > 0)
    assert (document.page_content, document.metadata) == ("Note 1", {"n": 1})


def test_turns_are_found_and_details_say_whose_they_are(quick):
    quick.observe([say("The gate code is 4711", role="assistant", name="porter")])
    [document] = TextMemoryRetriever(quick, details=True).invoke("gate code")
    assert (document.metadata["@origin"], document.metadata["@speaker"]) == ("turn", "porter")


def test_a_low_cosine_is_cut_off_only_on_request():
    with TextMemory(embedder=Fixed({"hobby?": [1, 0], "Keeps bees": [0.35, 0.9367], "Tea": [0.05, 0.9987]})) as memory:
        memory.remember_many(["Tea", "Keeps bees"])
        assert contents(TextMemoryRetriever(memory).invoke("hobby?")) == ["Keeps bees", "Tea"]
        assert TextMemoryRetriever(memory).invoke("hobby?", min_similarity=0.5) == []


def test_unknown_options_are_refused(quick):
    with pytest.raises(InvalidInputError, match="top_k"):
        TextMemoryRetriever(quick, top_k=1)
    with pytest.raises(InvalidInputError, match="where"):
        TextMemoryRetriever(quick).invoke("bees", where={})
