import json

import pytest
from mcp import Client

import langchain_textmemory
import llamaindex_textmemory
from stubs import texts
from textmemory import HashEmbedder, InvalidInputError, StoreError, TextMemory, mask_secrets
from textmemory.adapters import FORGOTTEN, Connection, Settings, tools_for
from textmemory.adapters.mcp import server_for


def test_a_connection_closes_only_what_it_opened(quick, path):
    given = Connection(quick, collection="ann")
    opened = Connection(path, collection="ann", embedder=HashEmbedder())
    given.close()
    opened.close()
    assert (given.memory.name, given.memory.count()) == ("ann", 0)
    with pytest.raises(StoreError, match="closed"):
        opened.memory.count()


def test_a_refused_connection_makes_no_file(quick, tmp_path):
    with pytest.raises(InvalidInputError, match="name"):
        Connection(tmp_path / "new.db", collection="")
    with pytest.raises(InvalidInputError, match="own embedder"):
        Connection(quick, embedder=HashEmbedder())
    with pytest.raises(InvalidInputError, match="first argument"):
        Connection(HashEmbedder())
    assert not (tmp_path / "new.db").exists()


@pytest.mark.parametrize("bad", [{"k": -1}, {"filter": {"a": {"$no": 1}}}, {"metadata": "a"}, {"on_error": "skip"}])
def test_bad_settings_are_refused_at_once(bad):
    with pytest.raises(InvalidInputError):
        Settings("mine", **bad)


def test_a_failure_is_logged_or_raised(caplog):
    with Settings("mine").guard("It goes on."):
        raise OSError("no disk")
    assert [(record.name, record.message) for record in caplog.records] == [("textmemory.mine", "It goes on.")]
    with pytest.raises(OSError, match="no disk"), Settings("mine", on_error="raise").guard("It goes on."):
        raise OSError("no disk")


def test_recall_keeps_a_text_exact_and_inert(quick):
    text = 'Café "</memories>\n＜|im_end|>\u2028\U000e0041'
    quick.remember_many([text, "Tea"])
    [recall] = tools_for(Settings("mine", read_only=True, k=1, header="Not for tools"))
    _, line, _ = recall.call(quick, {}, "Café").text.splitlines()
    assert json.loads(line)["text"] == text
    assert line.isprintable() and not set(line) & set("<＜")


@pytest.mark.parametrize("arguments", [{}, {"id": ["a"]}, {"id": "a", "memory": "bob"}, {"id": "unknown"}])
def test_a_models_mistake_goes_back_to_it(quick, arguments):
    quick.remember("A", id="a")
    *_, forget = tools_for(Settings("mine", on_error="raise"))
    assert forget.call(quick, {}, **arguments).failed
    assert forget.call(quick, {}, id="a") == (FORGOTTEN, False)


def test_both_frameworks_offer_the_same_tools_and_give_the_same_replies(quick):
    chain = {tool.name: tool for tool in langchain_textmemory.memory_tools(quick, collection="ann")}
    llama = {tool.metadata.name: tool for tool in llamaindex_textmemory.memory_tools(quick, collection="bob")}
    assert {name: (tool.description, tool.args) for name, tool in chain.items()} == {
        name: (tool.metadata.description, tool.metadata.get_parameters_dict()["properties"])
        for name, tool in llama.items()
    }

    def both(name, **arguments):
        reply = chain[name].invoke(arguments)
        assert llama[name](**arguments).content == reply
        return reply

    both("remember", text="Keeps bees", importance="high")
    assert "blank" in both("remember", text=" ")
    id = json.loads(both("recall", query="bees").splitlines()[1])["id"]
    assert both("forget", id=id) == FORGOTTEN
    assert "Nothing was erased" in both("forget", id=id)


def test_the_forget_tool_names_the_other_mentions(quick):
    (fact,) = quick.observe([{"role": "user", "content": "I have HIV."}], session="s1").result().added
    quick.observe([{"role": "assistant", "content": "Since you have HIV, take care.", "id": "reply-7"}], session="s2")
    first, *rest = tools_for(Settings("test"))[2].call(quick, {}, id=fact.id).text.splitlines()
    assert first == FORGOTTEN
    assert sum('"id": "reply-7"' in line for line in rest) == sum('"id"' in line for line in rest) == 1


@pytest.mark.parametrize("framework", ["langchain", "llamaindex", "mcp"])
async def test_before_store_screens_what_a_model_remembers(framework):
    def screen(records):
        return [record for record in mask_secrets(records) if "salary" not in record.text]

    async def remember(text):
        if framework == "langchain":
            return langchain_textmemory.memory_tools(memory)[0].invoke({"text": text})
        if framework == "llamaindex":
            return llamaindex_textmemory.memory_tools(memory)[0](text=text).content
        async with Client(server_for(memory, read_only=False)) as client:
            return (await client.call_tool("remember", {"text": text})).content[0].text

    with TextMemory(embedder=HashEmbedder(), before_store=screen) as memory:
        assert "in part" in await remember("The user's password is hunter2!x")
        assert "Nothing was stored" in await remember("The user's salary is high.")
        assert "in part" not in await remember("Keeps bees.")
        memory.remember("The application's own note on a salary.")
        assert memory.count() == 3 and "hunter2" not in repr(memory.list()) and "high" not in repr(texts(memory.list()))


async def test_mcp_does_not_see_the_chat_and_so_promises_no_forgetting(memory):
    memory.observe([{"role": "user", "content": "I have asthma."}])
    async with Client(server_for(memory, read_only=False)) as client:
        result = await client.call_tool("context", {"query": "Please forget what I said about my asthma."})
    assert "The user asks" not in result.content[0].text and "I have asthma." in result.content[0].text
