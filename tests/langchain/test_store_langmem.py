"""LangMem on the store, with only the model scripted."""

import json

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langmem import create_manage_memory_tool, create_memory_store_manager, create_search_memory_tool
from pydantic import BaseModel

from langchain_textmemory import TextMemoryStore

NAMESPACE = ("memories", "{user_id}")
HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


class Pref(BaseModel):
    """Something the user prefers."""

    drink: str


def agent(store, tool, **args):
    call = AIMessage("", tool_calls=[{"name": tool, "args": args, "id": "1"}])
    tools = [create_manage_memory_tool(NAMESPACE), create_search_memory_tool(NAMESPACE)]
    return create_agent(Model(messages=iter([call, "Done."])), tools, store=store)


def use(store, user, tool, **args):
    return agent(store, tool, **args).invoke(HELLO, {"configurable": {"user_id": user}})["messages"][-2].content


def contents(reply):
    return [item["value"]["content"] for item in json.loads(reply)]


def test_an_agent_manages_each_users_memories_across_a_restart(path):
    with TextMemoryStore(path) as store:
        use(store, "alice", "manage_memory", content="Drives a Honda")
        use(store, "alice", "manage_memory", content="Is vegetarian")
        use(store, "bob", "manage_memory", content="Loves eating steak")
    with TextMemoryStore(path) as store:
        reply = use(store, "alice", "search_memory", query="What food do they eat?")
        assert contents(reply) == ["Is vegetarian", "Drives a Honda"]
        food, car = (item["key"] for item in json.loads(reply))
        use(store, "alice", "manage_memory", action="update", id=food, content="Is vegan")
        use(store, "alice", "manage_memory", action="delete", id=car)
        assert contents(use(store, "alice", "search_memory", query="food")) == ["Is vegan"]


async def test_an_async_agent_does_too(quick):
    store, config = TextMemoryStore(quick), {"configurable": {"user_id": "alice"}}
    await agent(store, "manage_memory", content="Likes tea").ainvoke(HELLO, config)
    state = await agent(store, "search_memory", query="tea").ainvoke(HELLO, config)
    assert contents(state["messages"][-2].content) == ["Likes tea"]


def test_a_structured_memory_survives_reopening_and_idle_passes(path):
    value = {"kind": "Pref", "content": {"drink": "cocoa"}}
    with TextMemoryStore(path) as store:
        store.put(("memories",), "k", value)
    with TextMemoryStore(path) as store:
        model = Model(messages=iter(["Nothing new."] * 9))
        manager = create_memory_store_manager(model, schemas=[Pref], namespace=("memories",), store=store)
        assert [manager.invoke(HELLO), manager.invoke(HELLO)] == [[], []]
        assert [item.value for item in store.search(("memories",))] == [value]
