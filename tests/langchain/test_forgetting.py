"""Each reply is linked to what it answers, and a request in the chat is obeyed."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import after_model
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from langchain_textmemory import TextMemoryChainMemory, TextMemoryMiddleware
from stubs import TURNS, texts
from textmemory import TextMemory

THREAD = {"configurable": {"thread_id": "a"}}
ASTHMA, REQUEST = "I have asthma.", "Please forget what I said about my asthma."


def agent_for(model, memory, *before, saver=None, **options):
    ours = TextMemoryMiddleware(memory, on_error="raise", **options)
    return create_agent(model, middleware=[*before, ours], checkpointer=saver)


def forget(memory, text):
    memory.forget(*(each.id for each in memory.list(filter={"@origin": "fact"}) if each.text == text))


@pytest.mark.parametrize("how", ["replay", "same id", "no id"])
def test_a_regenerated_reply_goes_with_its_message(memory, scripted, how):
    agent = agent_for(scripted("Sorry.", "Get well."), memory, saver=InMemorySaver() if how == "replay" else None)
    message = {"messages": [{"role": "user", "content": ASTHMA, "id": None if how == "no id" else "1"}]}
    agent.invoke(message, THREAD)
    if how == "replay":
        agent.invoke(None, next(state.config for state in agent.get_state_history(THREAD) if state.next == ("model",)))
    else:
        agent.invoke(message, THREAD)
    assert "Get well." in texts(memory.list())
    forget(memory, ASTHMA)
    assert memory.list() == []


@pytest.mark.parametrize("said", [[ASTHMA, "Any tips?"], ["Any tips?", ASTHMA]])
@pytest.mark.parametrize("config", [THREAD, None])
def test_the_reply_to_two_messages_goes_with_either(memory, scripted, said, config):
    agent = agent_for(scripted("Carry an inhaler."), memory, saver=config and InMemorySaver())
    agent.invoke({"messages": list(map(HumanMessage, said))}, config)
    forget(memory, ASTHMA)
    assert texts(memory.list()) == ["Any tips?"]


@pytest.mark.parametrize("gone", [0, 1])
def test_two_runs_at_once_keep_their_own_replies(memory, scripted, gone):
    replies = {ASTHMA: "Get well.", "I live in Graz.": "Lovely."}

    @after_model
    def overtake(state, runtime):  # the first message is stored by now, and its reply is not
        if state["messages"][0].text == ASTHMA:
            with ThreadPoolExecutor() as pool:
                pool.submit(agent.invoke, {"messages": "I live in Graz."}).result()

    agent = agent_for(scripted(lambda prompt: replies[prompt[-1].text]), memory, overtake)
    agent.invoke({"messages": ASTHMA})
    forget(memory, list(replies)[gone])
    assert texts(memory.list(filter=TURNS)) == [*list(replies.items())[1 - gone]]


@pytest.mark.parametrize(("policy", "told"), [("hide", "being hidden"), ("erase", "being erased")])
@pytest.mark.parametrize("config", [THREAD, None])
async def test_a_request_in_the_chat_is_obeyed_and_the_model_is_told(scripted, ask, policy, told, config):
    model = scripted("Hi.", "Asthma is common.", "I have dropped your asthma.", "Run.")
    with TextMemory(on_forget_request=policy) as memory:
        agent = agent_for(model, memory, saver=config and InMemorySaver())
        for text in ("Hello", ASTHMA, REQUEST, "Suggest a sport"):
            await ask(agent, text, config)
        assert told in model.system(2) and "asthma" not in (model.system(2) + model.system(3)).lower()
        assert texts(memory.list()) == ["Hello", "Hi.", "Suggest a sport", "Run."]
        assert (ASTHMA in texts(memory.hidden())) == (policy == "hide")


def test_a_request_is_obeyed_whole_though_the_model_erases_only_a_part(memory, scripted):
    memory.remember("Uses a blue inhaler", id="inhaler")
    model = scripted("Sorry.", ("forget", {"id": "inhaler"}), "Your asthma is forgotten.")
    for text in (ASTHMA, REQUEST):
        agent_for(model, memory, tools=True).invoke({"messages": text})
    assert "being hidden" in model.system(1) and "asthma" not in repr(memory.list())


@pytest.mark.parametrize("request_", [REQUEST, "Don't remember this, but I smoke."])
def test_a_read_only_agent_is_not_told_that_anything_is_forgotten(memory, scripted, request_):
    model = scripted()
    agent_for(model, memory).invoke({"messages": ASTHMA})
    before = texts(memory.list())
    agent_for(model, memory, read_only=True).invoke({"messages": request_})
    assert "The user asks" not in model.system() and texts(memory.list()) == before


def test_a_chain_obeys_a_request_too(memory):
    chain = TextMemoryChainMemory(memory)
    chain.save_context({"input": ASTHMA}, {"output": "Asthma is common."})
    assert "being hidden" in chain.load_memory_variables({"input": REQUEST})["history"]
    chain.save_context({"input": REQUEST}, {"output": "I have dropped your asthma."})
    assert chain.load_memory_variables({"input": "Do I have asthma?"})["history"] == ""
