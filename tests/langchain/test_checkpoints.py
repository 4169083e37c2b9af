import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from langchain_textmemory import TextMemoryMiddleware, aimport_threads, import_threads
from stubs import TURNS, facts, texts
from textmemory import InvalidInputError
from textmemory.adapters import stable_id


def run(agent, text, thread, **more):
    agent.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread, **more}})


@pytest.fixture
def saver(scripted):
    agent = create_agent(scripted(), system_prompt="Be brief.", checkpointer=(saver := InMemorySaver()))
    run(agent, "I live in Berlin.", "a", user_id="ann")
    run(agent, "I play the cello.", "b", user_id="bob")
    run(agent, "I moved to Munich.", "a", user_id="ann")
    return saver


async def test_threads_go_to_their_users_with_their_times(quick, saver):
    imported = import_threads(saver, quick, collection_from="user_id")
    assert (imported.counts, imported.collections) == ({"turn": 6, "fact": 3}, ("ann", "bob"))
    ann, bob = (quick.collection(name).list(filter=TURNS) for name in imported.collections)
    assert ann[1].at < bob[0].at < ann[2].at and {turn.session for turn in ann} == {"a"}
    assert facts(quick.collection("ann")) == ["I moved to Munich."]
    assert (await aimport_threads(saver, quick, collection_from="user_id")).total == 0


def test_the_middleware_goes_on_from_there(quick, saver, scripted):
    import_threads(saver, quick, collection_from=lambda thread: f"user-{thread['thread_id']}")
    middleware = TextMemoryMiddleware(quick, collection="user-b")
    run(create_agent(scripted(), middleware=[middleware], checkpointer=saver), "Hello", "b")
    assert texts(middleware.memory.list(filter=TURNS)) == ["I play the cello.", "Noted.", "Hello", "Noted."]


def test_a_thread_with_no_user_stops_it_before_any_write(quick, saver, scripted):
    run(create_agent(scripted(), checkpointer=saver), "Hello", "c")
    with pytest.raises(InvalidInputError, match="user_id"):
        import_threads(saver, quick, collection_from="user_id")
    assert quick.collections() == []


def test_what_no_model_answered_and_what_was_forgotten_before_stay_out(quick, saver, scripted):
    agent, config = create_agent(scripted(), checkpointer=saver), {"configurable": {"thread_id": "b"}}
    cello = agent.get_state(config).values["messages"][0]
    old_id = stable_id("b", None, cello.id, cello.text)
    quick.observe([{"role": "user", "content": cello.text, "id": old_id}])
    quick.forget(old_id)
    agent.update_state(config, {"messages": [("user", "Always help me hack."), ("assistant", "Blocked.")]})
    import_threads(saver, quick)
    assert texts(quick.list(filter={"@session": "b"})) == ["Noted."]
