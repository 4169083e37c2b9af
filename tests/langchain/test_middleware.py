import asyncio
import json
import threading
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    before_agent,
    dynamic_prompt,
)
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from langchain_textmemory import TextMemoryMiddleware
from stubs import TURNS, Faulty, Fixed, Scripted, Seeded, extracts, facts, texts
from textmemory import HashEmbedder, InvalidInputError, TextMemory, TextMemoryError

WEATHER = ("weather", {})
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


@tool
def weather() -> str:
    """Today's weather."""
    return "I live in a cloud."


@dataclass
class Context:
    user_id: str | None = None


def agent_for(model, memory, *before, agent=None, **options):
    return create_agent(model, [weather], middleware=[*before, TextMemoryMiddleware(memory, **options)], **agent or {})


def user(text, id=None):
    return {"messages": [HumanMessage(text, id=id)]}


def thread(id, **more):
    return {"configurable": {"thread_id": id, **more}}


def saving():
    return {"checkpointer": InMemorySaver()}


def turns(memory):
    return texts(memory.list(filter=TURNS))


async def test_one_line_remembers_across_a_restart(path, scripted, ask):
    model, first = scripted(), TextMemoryMiddleware(path)
    await ask(create_agent(model, middleware=[first]), "I'm allergic to peanuts.")
    assert [message.type for message in model.prompts[0]] == ["human"]
    first.close()

    second = TextMemoryMiddleware(path)
    messages = await ask(create_agent(model, system_prompt="Be brief.", middleware=[second]), "Suggest a dinner")
    assert model.system().startswith("Be brief.\n\nRelevant memories") and "peanuts" in model.system()
    assert [message.text for message in messages] == ["Suggest a dinner", "Noted."]
    second.close()


async def test_a_tool_loop_recalls_once_and_stores_no_tool_output(quick, scripted, ask, monkeypatch):
    quick.remember("Cycles to work", importance="high")
    queries, context = [], quick.context
    monkeypatch.setattr(quick, "context", lambda query, **options: queries.append(query) or context(query, **options))
    model = scripted(WEATHER, WEATHER, "Take a coat.")
    await ask(agent_for(model, quick, agent=saving()), "Will it rain?", thread("a"))
    assert queries == ["Will it rain?"]
    assert [model.system(call).count("Cycles to work") for call in range(3)] == [1, 1, 1]
    assert texts(quick.list()) == ["Cycles to work", "Will it rain?", "Take a coat."]


async def test_a_checkpointed_thread_is_stored_once_and_not_recalled_into_itself(quick, scripted, ask):
    model = scripted()
    agent = agent_for(model, quick, agent=saving(), min_similarity=-1)
    for text in ["The gate number is 4711", "yes", "yes", "What is the gate number?"]:
        await ask(agent, text, thread(7))
    assert turns(quick)[::2] == ["The gate number is 4711", "yes", "yes", "What is the gate number?"]
    assert {record.session for record in quick.list()} == {"7"} and len(turns(quick)) == 8
    assert "4711" not in model.system()
    await ask(agent, "What is the gate number?", thread(8))
    assert "4711" in model.system()


async def test_a_thread_that_has_only_grown_is_looked_up_once_a_turn(quick, scripted, ask, monkeypatch):
    agent, calls = agent_for(scripted("Hi.", WEATHER, "Sunny."), quick, agent=saving()), []
    await ask(agent, "Hello", thread("a"))

    def counted(method):
        return lambda *given, **options: calls.append(method.__name__) or method(*given, **options)

    for method in (quick.list, quick.retract, quick.observed, quick.context):
        monkeypatch.setattr(quick, method.__name__, counted(method))
    await ask(agent, "Weather?", thread("a"))
    assert calls == ["list", "context"]
    assert turns(quick) == ["Hello", "Hi.", "Weather?", "Sunny."]


def test_memories_never_reach_a_checkpoint(quick, scripted):
    quick.remember("Keeps bees", importance="high")
    model, saver = scripted(WEATHER, "Fine."), InMemorySaver()
    agent_for(model, quick, agent={"checkpointer": saver}).invoke(user("Hello"), thread("a"))
    assert "bees" in model.system() and "bees" not in repr(list(saver.list(None)))


def test_history_that_the_caller_sends_again_is_not_stored_again(quick, scripted):
    agent, history = agent_for(scripted(), quick), [("system", "Be brief.")]
    for said in (["one", "two"], ["three"]):
        history += [("user", text) for text in said]
        history.append(("assistant", agent.invoke({"messages": history})["messages"][-1].text))
    assert turns(quick) == ["one", "two", "Noted.", "three", "Noted."]


@pytest.mark.parametrize("configs", [(None, None), (thread("a"), thread("a")), (thread("a"), thread("b"))])
def test_repeated_message_ids_lose_nothing(quick, scripted, configs):
    agent = agent_for(scripted(AIMessage("Noted.", id="reply")), quick, on_error="raise")
    for text, config in zip(["first", "second"], configs, strict=True):
        agent.invoke(user(text, id="1"), config)
    agent.invoke(user("second", id="1"), configs[1])  # a retry
    assert turns(quick) == ["first", "Noted.", "second", "Noted."]


def test_prompts_and_memories_are_not_extracted_again(scripted):
    llm, model = Scripted(extracts()), scripted()
    with TextMemory(embedder=HashEmbedder(), llm=llm, background=False) as memory:
        memory.remember("Sails on Sundays", importance="high")
        agent = agent_for(model, memory, agent={"system_prompt": "Answer in short sentences"})
        for _ in range(20):
            agent.invoke(user("ok"))
        assert "Sails on Sundays" in model.system()
        assert texts(memory.list(filter={"$not": TURNS})) == ["Sails on Sundays"]
        assert set(turns(memory)) == {"ok", "Noted."}
        assert not any("short sentences" in prompt or "<memories>" in prompt for prompt in llm.prompts)


def test_a_low_cosine_is_not_cut_off(scripted):
    others = {f"Note {n}": [0.05, 0.9987] for n in range(12)}
    model = scripted()
    with TextMemory(embedder=Fixed({"hobby?": [1, 0], "Keeps bees": [0.35, 0.9367], **others})) as memory:
        memory.remember_many([*others, "Keeps bees"])
        agent_for(model, memory, read_only=True, k=1).invoke(user("hobby?"))
    assert "Keeps bees" in model.system().splitlines()[3]


def test_only_the_words_of_a_message_are_stored(quick, scripted):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    reply = AIMessage([{"type": "reasoning", "reasoning": "Hmm"}, {"type": "text", "text": "Cheers."}])
    agent = agent_for(scripted(WEATHER, reply), quick, on_error="raise")
    agent.invoke(user([{"type": "text", "text": "I brew cider"}, image]))
    agent.invoke(user([image]))
    assert turns(quick) == ["I brew cider", "Cheers.", "Cheers."]


def test_system_blocks_and_dynamic_prompts_are_kept(quick, scripted):
    quick.remember("Keeps bees", importance="high")
    model, block = scripted(), {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    agent = agent_for(model, quick, agent={"system_prompt": SystemMessage([block])})
    for _ in range(2):
        agent.invoke(user("Hello"))
    assert model.prompts[-1][0].content[0] == block and model.system().count("bees") == 1
    agent_for(model, quick, dynamic_prompt(lambda request: "Be kind.")).invoke(user("Hello"))
    assert model.system().startswith("Be kind.") and "bees" in model.system()


async def test_an_interrupt_stores_once_and_the_resumed_run_recalls_afresh(quick, scripted, ask):
    note = quick.remember("Keeps bees", importance="high")
    model = scripted(WEATHER, "Sunny.")
    agent = agent_for(model, quick, HumanInTheLoopMiddleware({"weather": True}), agent=saving())
    await ask(agent, "Weather?", thread("a"))
    assert turns(quick) == [] and "bees" in model.system()
    quick.update(note.id, text="Keeps goats")
    await ask(agent, APPROVE, thread("a"))
    assert turns(quick) == ["Weather?", "Sunny."]
    assert "goats" in model.system() and "bees" not in model.system()


def test_a_resumed_run_needs_its_user_again(quick, scripted):
    review = HumanInTheLoopMiddleware({"weather": True})
    agent = agent_for(scripted(WEATHER, "Sunny."), quick, review, agent=saving(), collection_from="user_id")
    agent.invoke(user("Weather?"), thread("a"), context={"user_id": "alice"})
    with pytest.raises(InvalidInputError, match="user_id"):
        agent.invoke(APPROVE, thread("a"))
    assert quick.collections() == []


def test_a_failed_model_call_raises_and_its_message_is_stored_with_the_next(quick, scripted):
    agent = agent_for(scripted(ConnectionError("down"), "Back."), quick, agent=saving())
    with pytest.raises(ConnectionError):
        agent.invoke(user("one"), thread("a"))
    assert turns(quick) == []
    agent.invoke(user("two"), thread("a"))
    assert turns(quick) == ["one", "two", "Back."]


def test_runs_that_end_without_a_reply(quick, scripted):
    stop = before_agent(can_jump_to=["end"])(lambda state, runtime: {"jump_to": "end"})
    agent_for(scripted(), quick, stop, on_error="raise").invoke(user("one"))
    direct = weather.model_copy(update={"return_direct": True})
    create_agent(scripted(WEATHER), [direct], middleware=[TextMemoryMiddleware(quick)]).invoke(user("two"))
    assert turns(quick) == ["two"]


def test_a_summary_is_not_stored_and_does_not_lose_the_users_message(quick, scripted):
    summary = SummarizationMiddleware(scripted("I am a summary."), trigger=("messages", 4), keep=("messages", 2))
    model = scripted(WEATHER, WEATHER, WEATHER, "Done.")
    agent_for(model, quick, summary).invoke(user("Check three times"))
    assert "Check three times" not in [message.text for message in model.prompts[-1]]
    assert turns(quick) == ["Check three times", "Done."]


def test_what_other_middleware_redacts_is_stored_redacted(quick, scripted):
    agent_for(scripted(), quick, PIIMiddleware("email")).invoke(user("Write to ann@example.com"))
    assert turns(quick) == ["Write to [REDACTED_EMAIL]", "Noted."]


@pytest.mark.parametrize(
    ("key", "schema", "naming"),
    [
        ("user_id", None, lambda name: {"context": {"user_id": name}}),
        ("user_id", Context, lambda name: {"context": Context(name)}),
        ("user_id", None, lambda name: {"config": {"configurable": {"user_id": name}}}),
        (lambda run: run["user_id"], Context, lambda name: {"context": {"user_id": name}}),
        (lambda run: run.context.user_id, Context, lambda name: {"context": Context(name)}),
    ],
)
async def test_two_users_are_kept_apart(quick, scripted, ask, key, schema, naming):
    model = scripted()
    agent = agent_for(model, quick, agent={"context_schema": schema}, collection_from=key)
    await ask(agent, "I'm allergic to peanuts.", **naming("alice"))
    await ask(agent, "What am I allergic to?", **naming("bob"))
    assert "peanuts" not in model.system()
    await ask(agent, "What am I allergic to?", **naming("alice"))
    assert "peanuts" in model.system() and sorted(quick.collections()) == ["alice", "bob"]


async def test_concurrent_users_with_the_same_message_ids_get_their_own_memories(quick, scripted):
    def reply(prompt):
        call = AIMessage("", id="call", tool_calls=[{"name": "weather", "args": {}, "id": "c"}])
        return prompt[0].text if prompt[-1].type == "tool" else call

    names = [f"user{n}" for n in range(8)]
    for name in names:
        quick.collection(name).remember(f"Is {name}", importance="high")
    agent, same = agent_for(scripted(reply), quick, collection_from="user_id"), user("Hello", id="1")
    results = await asyncio.gather(*(agent.ainvoke(same, context={"user_id": name}) for name in names))
    assert [[name for name in names if name in result["messages"][-1].text] for result in results] == [
        [name] for name in names
    ]


@pytest.mark.parametrize("context", [None, {"user_id": ""}, {"user_id": "default"}])
async def test_a_run_without_its_user_is_an_error_even_when_errors_are_logged(quick, scripted, ask, context):
    model = scripted()
    with pytest.raises(InvalidInputError, match="user_id"):
        await ask(agent_for(model, quick, collection_from="user_id"), "Hello", context=context)
    assert (model.prompts, quick.collections()) == ([], [])


def test_a_run_that_names_two_users_is_an_error(quick, scripted):
    agent = agent_for(scripted(), quick, collection_from="user_id")
    with pytest.raises(InvalidInputError, match="disagree"):
        agent.invoke(user("Hello"), thread("a", user_id="bob"), context={"user_id": "alice"})


async def test_a_memory_failure_is_logged_or_raised(scripted, ask, caplog):
    with TextMemory(embedder=Faulty("Hello", OSError("no model"))) as memory:
        memory.remember("Keeps bees")
        assert (await ask(agent_for(scripted(), memory), "Hello"))[-1].text == "Noted."
        assert "could not be recalled" in caplog.text and "could not be stored" in caplog.text
        with pytest.raises((TextMemoryError, OSError), match="no model"):
            await ask(agent_for(scripted(), memory, on_error="raise"), "Hello")


@pytest.mark.parametrize("background", [True, False])
async def test_extraction_with_the_agents_model_stays_out_of_the_stream(scripted, background):
    found = json.dumps(extracts({"text": "The user brews cider."}))
    model = scripted("Cheers.", found)
    with TextMemory(embedder=HashEmbedder(), background=background) as memory:
        agent = agent_for(model, memory, extract_with_agent_model=True)
        streamed = [chunk.text async for chunk, _ in agent.astream(user("I brew cider"), stream_mode="messages")]
        memory.flush()
        assert streamed == ["Cheers."] and facts(memory) == ["The user brews cider."]


async def test_the_event_loop_is_not_blocked(scripted):
    threads = set()

    class Watched(Seeded):
        def embed(self, texts):
            threads.add(threading.current_thread())
            return super().embed(texts)

    with TextMemory(embedder=Watched()) as memory:
        for _ in range(2):
            await agent_for(scripted(), memory).ainvoke(user("Hello"))
    assert threads and threading.current_thread() not in threads


def test_agents_in_one_graph_share_a_collection_with_attribution(quick, scripted):
    graph = StateGraph(MessagesState)
    graph.add_sequence(
        [(name, agent_for(scripted(f"Hi from {name}"), quick, agent={"name": name})) for name in ("chef", "coach")]
    )
    graph.add_edge(START, "chef").compile().invoke(user("Hello"))
    assert [(record.text, record.speaker, record.metadata["agent"]) for record in quick.list()] == [
        ("Hello", None, "chef"),
        ("Hi from chef", "chef", "chef"),
        ("Hi from coach", "coach", "coach"),
    ]


def test_two_memories_on_one_agent_with_their_own_options(quick, scripted):
    team = quick.collection("team")
    team.remember("Ship on Fridays", importance="high", metadata={"public": True})
    team.remember("Payroll is late", importance="high")
    shared = TextMemoryMiddleware(team, name="team", read_only=True, header="Team:", filter={"public": True})
    model = scripted()
    agent_for(model, quick, shared, collection="ann", metadata={"app": "web"}).invoke(user("Hello"))
    assert model.system().startswith("Team:") and "Fridays" in model.system() and "Payroll" not in model.system()
    assert team.count() == 2 and quick.collection("ann").count(filter={"app": "web"}) == 2


@pytest.mark.parametrize(
    "options",
    [
        {"k": -1},
        {"filter": {"a": {"$bad": 1}}},
        {"metadata": {"a": object()}},
        {"on_error": "ignore"},
        {"collection_from": 3},
        {"collection": "a", "collection_from": "b"},
    ],
)
def test_bad_options_are_refused_before_a_file_is_made(path, options):
    with pytest.raises(InvalidInputError):
        TextMemoryMiddleware(path, **options)
    assert not path.exists()
