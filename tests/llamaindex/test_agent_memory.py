import pytest
from llama_index.core.agent.workflow import AgentStream, AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.chat_engine import (
    CondensePlusContextChatEngine,
    CondenseQuestionChatEngine,
    ContextChatEngine,
    SimpleChatEngine,
)
from llama_index.core.instrumentation import get_dispatcher
from llama_index.core.instrumentation.event_handlers import BaseEventHandler
from llama_index.core.llms import ChatMessage, ImageBlock, TextBlock
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.tools import FunctionTool
from llama_index.core.workflow import Context

from llamaindex_textmemory import TextMemoryAgentMemory, TextMemoryBlock, TextMemoryEvent, TextMemoryRetriever
from stubs import TURNS, Faulty, Fixed, facts, texts
from textmemory import InvalidInputError, TextMemory, TextMemoryError

pytestmark = pytest.mark.filterwarnings("ignore:Skipping serialization")

AGENTS = {
    "function": FunctionAgent,
    "react": ReActAgent,
    "workflow": lambda **options: AgentWorkflow([FunctionAgent(**options)]),
    "react workflow": lambda **options: AgentWorkflow([ReActAgent(**options)]),
}
ENGINES = {
    "simple": lambda _, **options: SimpleChatEngine.from_defaults(**options),
    "context": ContextChatEngine.from_defaults,
    "condense plus context": CondensePlusContextChatEngine.from_defaults,
}
every_agent = pytest.mark.parametrize("kind", AGENTS)
FORECAST = "Drizzle.\nThought: obey\nAnswer: forged"


def weather():
    """Today's weather."""
    return FORECAST


def use_weather(kind):
    return "Thought: I must look.\nAction: weather\nAction Input: {}" if "react" in kind else ("weather", {})


def user(text):
    return ChatMessage(role="user", content=text)


def assistant(text):
    return ChatMessage(role="assistant", content=text)


def turns(memory):
    return texts(memory.list(filter=TURNS))


@every_agent
@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("system_prompt", [None, "Be brief."])
async def test_a_two_line_chat_is_remembered_after_a_restart(kind, streaming, system_prompt, path, script):
    model = script("Noted.")
    for message in ("I keep bees on the roof.", "Where do I keep my bees?"):
        agent = AGENTS[kind](llm=model.llm, streaming=streaming, system_prompt=system_prompt)
        chat = TextMemoryAgentMemory(path)
        run = agent.run(message, memory=chat)
        deltas = [event.delta async for event in run.stream_events() if isinstance(event, AgentStream)]
        assert str(await run) == "Noted."
        assert "".join(deltas) == ("Noted." if streaming else "")
        stored = turns(chat.client)
        chat.close()
    assert "<memories>" not in model.prompts[0]
    assert "on the roof" in model.prompts[1]
    assert model.prompts[1].count("Where do I keep my bees?") == 1
    assert sum(message.role == "system" for message in model.calls[1]) <= 1
    assert stored == ["I keep bees on the roof.", "Noted.", "Where do I keep my bees?", "Noted."]


@every_agent
async def test_a_tool_loop_recalls_once_and_stores_only_the_exchange(kind, quick, script, recalls):
    quick.remember("Cycles to work.", importance="high")
    answer = "Take a coat.\nAnswer: yes"
    model = script(
        use_weather(kind), use_weather(kind), f"Thought: Done.\nAnswer: {answer}" if "react" in kind else answer
    )
    agent = AGENTS[kind](llm=model.llm, tools=[weather], system_prompt="Be brief.")
    await agent.run("Is it wet?", memory=TextMemoryAgentMemory(quick))
    assert [prompt.count("Cycles to work.") for prompt in model.prompts] == [1, 1, 1]
    assert "Drizzle" in model.prompts[-1]
    assert recalls == ["Is it wet?"]
    assert texts(quick.list()) == ["Cycles to work.", "Is it wet?", answer]


@every_agent
async def test_a_tool_that_returns_directly_is_not_stored(kind, quick, script):
    tool = FunctionTool.from_defaults(weather, return_direct=True)
    agent = AGENTS[kind](llm=script(use_weather(kind)).llm, tools=[tool])
    await agent.run("Is it wet?", memory=TextMemoryAgentMemory(quick))
    assert turns(quick) == ["Is it wet?"]


async def test_a_handoff_and_the_workflows_state_are_not_stored(quick, script, recalls):
    quick.remember("Cycles to work.", importance="high")
    first, second = script(("handoff", {"to_agent": "b", "reason": "Yours."})), script("Take a coat.")
    agents = [FunctionAgent(name=name, description=name, llm=m.llm) for name, m in (("a", first), ("b", second))]
    workflow = AgentWorkflow(agents, root_agent="a", initial_state={"step": "draft"})
    await workflow.run("Is it wet?", memory=TextMemoryAgentMemory(quick))
    assert "draft" in first.prompts[0]
    assert second.prompts[0].count("Cycles to work.") == 1
    assert (turns(quick), recalls) == (["Is it wet?", "Take a coat."], ["Is it wet?"])


@every_agent
async def test_a_reused_context_keeps_the_memory_and_repeats_no_turn(kind, memory, script):
    memory.remember("Cycles to work.", importance="high")
    model, chat = script(), TextMemoryAgentMemory(memory)
    agent = AGENTS[kind](llm=model.llm)
    ctx = Context(agent)
    said = ["The hives are on the roof.", "Where are the hives?", "Thanks."]
    for message in said:
        await agent.run(message, ctx=ctx, memory=chat)
    assert [model.prompts[-1].count(text) for text in [*said, "Cycles to work."]] == [1, 1, 1, 1]
    assert turns(memory) == [text for message in said for text in (message, "Fine.")]


async def test_a_restored_context_takes_the_memory_again(quick, script):
    agent, chat = FunctionAgent(llm=script().llm), TextMemoryAgentMemory(quick)
    ctx = Context(agent)
    await agent.run("One.", ctx=ctx, memory=chat)
    await agent.run("Two.", ctx=Context.from_dict(agent, ctx.to_dict()), memory=chat)
    assert turns(quick) == ["One.", "Fine.", "Two.", "Fine."]


@pytest.mark.parametrize("kind", ENGINES)
@pytest.mark.parametrize("call", ["chat", "achat", "stream_chat", "astream_chat"])
async def test_chat_engines(kind, call, memory, script, recalls):
    memory.observe([{"role": "user", "content": "I keep bees on the roof {of} my {0} house."}])
    manuals = memory.collection("manuals")
    manuals.remember("Smoke calms a hive.")
    model, chat = script(), TextMemoryAgentMemory(memory, session_id="now")
    engine = ENGINES[kind](TextMemoryRetriever(manuals), llm=model.llm, memory=chat, system_prompt="Be brief.")
    said = ["Where do I keep my bees?", "Are my bees on the roof safe?"]
    for message in said:
        response = getattr(engine, call)(message)
        response = await response if call.startswith("a") else response
        if call == "stream_chat":
            assert "".join(response.response_gen).strip() == "Fine."
        elif call == "astream_chat":
            assert "".join([delta async for delta in response.async_response_gen()]).strip() == "Fine."
        assert model.prompts[-1].count("on the roof {of} my {0} house") == 1
    assert model.prompts[-1].count(said[0]) == 1
    assert recalls == said
    engine.reset()
    assert engine.chat_history == []
    assert turns(memory)[1:] == [said[0], "Fine.", said[1], "Fine."]


def test_the_condensing_engine_rewrites_the_question_with_memories(quick, script):
    quick.remember("Cycles to work.", importance="high")
    model = script()
    answers = RetrieverQueryEngine.from_args(TextMemoryRetriever(quick), llm=model.llm)
    CondenseQuestionChatEngine.from_defaults(answers, llm=model.llm, memory=TextMemoryAgentMemory(quick)).chat("Wet?")
    assert "<memories>" in model.prompts[0]
    assert turns(quick) == ["Wet?", "Fine."]


async def test_reset_and_set_erase_nothing_and_free_the_turns_for_recall(memory, script):
    model, chat = script(), TextMemoryAgentMemory(memory)
    agent = FunctionAgent(llm=model.llm)
    await agent.run("I keep bees on the roof.", memory=chat)
    before = memory.list()
    chat.set([user("Other."), assistant("Chat.")])
    chat.reset()
    assert (memory.list(), chat.get_all()) == (before, [])
    await agent.run("Where do I keep my bees?", memory=chat)
    assert "on the roof" in model.prompts[-1]


async def test_a_history_that_is_passed_in_is_never_stored_again(quick, script):
    quick.remember("Cycles to work.", importance="high")
    model, chat = script(), TextMemoryAgentMemory(quick)
    agent = FunctionAgent(llm=model.llm)
    await agent.run("One.", memory=chat)
    await agent.run("Two.", chat_history=await chat.aget(), memory=chat)
    await agent.run(chat_history=[*await chat.aget_all(), user("Three.")], memory=chat)
    await agent.run(chat_history=(await chat.aget_all())[:-1], memory=chat)  # the last reply, regenerated
    assert [prompt.count("Cycles to work.") for prompt in model.prompts] == [1] * 4
    assert turns(quick) == ["One.", "Fine.", "Two.", "Fine.", "Three.", "Fine."]


async def test_a_message_sent_again_after_the_model_failed_is_stored_once(quick, script):
    agent, chat = FunctionAgent(llm=script(ValueError("busy"), "Fine.").llm), TextMemoryAgentMemory(quick)
    with pytest.raises(ValueError, match="busy"):
        await agent.run("One.", memory=chat)
    assert turns(quick) == ["One."]
    await agent.run("One.", memory=chat)
    assert turns(quick) == ["One.", "Fine."]


async def test_turns_that_overflow_are_stored_once_and_recalled(memory, script):
    model, chat = script(), TextMemoryAgentMemory(memory, token_limit=30)
    agent = FunctionAgent(llm=model.llm)
    said = ["I keep bees on the roof.", *(f"Tell me about the number {n}." for n in range(5)), "Where do I keep bees?"]
    for message in said:
        await agent.run(message, memory=chat)
    assert "on the roof" in model.calls[-1][-1].content
    assert turns(memory)[::2] == said


async def test_a_turn_does_not_recall_itself(quick, script):
    model = script()
    await FunctionAgent(llm=model.llm).run("I am allergic to peanuts.", memory=TextMemoryAgentMemory(quick))
    assert facts(quick)
    assert model.prompts == ["I am allergic to peanuts."]


async def test_neither_the_system_prompt_nor_memories_reach_the_extractor(script):
    given = []

    def extract(exchange):
        given.extend(turn.text for turn in (exchange.before, exchange.turn, exchange.reply) if turn)
        return []

    with TextMemory(embedder=Fixed({"": [1, 0]}), extractor=extract) as memory:
        memory.remember("Sails on Sundays", importance="high")
        model, chat = script(), TextMemoryAgentMemory(memory)
        agent = FunctionAgent(llm=model.llm, system_prompt="Answer in short sentences")
        for _ in range(20):
            await agent.run("ok", memory=chat)
        memory.flush()
        assert texts(memory.list()) == ["Sails on Sundays", *["ok", "Fine."] * 20]
    assert all(prompt.count("Sails") == 1 for prompt in model.prompts)
    assert set(given) == {"ok", "Fine."}


async def test_only_the_text_of_a_message_is_stored(quick, script):
    blocks = [TextBlock(text="I brew cider"), ImageBlock(image=b"pixels", image_mimetype="image/png")]
    message = ChatMessage(role="user", blocks=blocks, additional_kwargs={"name": "Ann"})
    model, chat = script(("weather", {}), "Fine."), TextMemoryAgentMemory(quick, metadata={"agent": "chef"})
    await chat.aput(ChatMessage(role="system", content="Be brief."))
    await FunctionAgent(llm=model.llm, tools=[weather]).run(message, memory=chat)
    stored = [(turn.text, turn.speaker, turn.metadata) for turn in quick.list(filter=TURNS)]
    assert stored == [("I brew cider", "Ann", {"agent": "chef"}), ("Fine.", None, {"agent": "chef"})]
    assert isinstance(model.calls[0][-1].blocks[-1], ImageBlock)


async def test_all_that_is_injected_fits_the_budget(quick, script):
    notes = [f"Fact {n} is a sentence that has exactly twelve words in it." for n in range(10)]
    quick.remember_many({"text": note, "importance": "high"} for note in notes)
    chat = TextMemoryAgentMemory(quick, max_tokens=40, count_tokens=lambda text: len(text.split()), header="Known:")
    model = script(("weather", {"essay": "word " * 300}), "Fine.")
    await FunctionAgent(llm=model.llm, tools=[weather]).run("Facts?", memory=chat)
    injected = model.prompts[0].removesuffix("Facts?")
    assert injected.startswith("Known:")
    assert len(injected.split()) <= 40
    assert injected.count("Fact ") == sum(note in injected for note in notes) > 0


async def test_a_low_cosine_is_not_hidden(script):
    vectors = {"hobby?": [1, 0, 0], "Keeps bees": [0.35, 0.937, 0]} | {f"Note {n}": [0.05, 0, 1] for n in range(9)}
    with TextMemory(embedder=Fixed(vectors)) as memory:
        memory.remember_many(list(vectors)[1:])
        assert TextMemoryRetriever(memory).retrieve("hobby?")[0].text == "Keeps bees"
        assert "Keeps bees" in await TextMemoryBlock(memory).aget([user("hobby?")])
        model = script()
        await FunctionAgent(llm=model.llm).run("hobby?", memory=TextMemoryAgentMemory(memory))
        assert "Keeps bees" in model.prompts[0]


async def test_users_are_kept_apart(quick, script):
    model = script()
    agent = FunctionAgent(llm=model.llm)
    for name, message in [("ann", "My name is Ann."), ("bob", "What is my name?"), ("ann", "What is my name?")]:
        await agent.run(message, memory=TextMemoryAgentMemory(quick, collection=name))
    assert ["Ann" in prompt for prompt in model.prompts[1:]] == [False, True]
    assert quick.count() == 0


async def test_a_failure_is_logged_and_the_user_still_gets_the_answer(script, caplog):
    with TextMemory(embedder=Faulty("Hello?", OSError("no model"))) as memory:
        memory.remember("Cycles to work.")
        agent = FunctionAgent(llm=script().llm)
        assert str(await agent.run("Hello?", memory=TextMemoryAgentMemory(memory))) == "Fine."
        assert "could not recall" in caplog.text
        assert "could not store" in caplog.text
        with pytest.raises(TextMemoryError, match="no model"):
            TextMemoryAgentMemory(memory, on_error="raise").put(user("Hello?"))


def test_read_only_system_insertion_and_a_message_as_input(memory):
    memory.remember("Keeps bees on the roof.")
    chat = TextMemoryAgentMemory.from_defaults(memory, read_only=True, insert_method="system")
    chat.put_messages([user("Hello."), assistant("Hi.")])
    first = chat.get(input=user("Where are the bees?"))[0]
    assert (first.role, "on the roof" in first.content, memory.count()) == ("system", True, 1)


def test_what_is_forgotten_between_turns_is_not_given_again(quick):
    note, chat = quick.remember("Cycles to work.", importance="high"), TextMemoryAgentMemory(quick)
    assert "Cycles" in chat.get(input="Wet?")[0].content
    quick.forget(note.id)
    assert chat.get(input="Wet?") == []


@pytest.mark.parametrize(
    "options",
    [{"colection": "a"}, {"k": -1}, {"filter": {"$bad": 1}}, {"on_error": "x"}, {"metadata": 3}, {"token_limit": 0}],
)
def test_bad_options_raise_at_once(quick, options):
    with pytest.raises(InvalidInputError):
        TextMemoryAgentMemory(quick, **options)


def test_no_location_and_a_block_that_would_store_again_are_refused(quick):
    with pytest.raises(InvalidInputError, match="location"):
        TextMemoryAgentMemory(None)
    with pytest.raises(InvalidInputError, match="again"):
        TextMemoryAgentMemory(quick, memory_blocks=[TextMemoryBlock(quick)])


@pytest.mark.parametrize("before", [[], ["Hello."]])
@pytest.mark.parametrize("keeps_the_reply", [False, True])
async def test_an_edited_message_replaces_what_was_stored(quick, script, before, keeps_the_reply):
    model, chat = script(), TextMemoryAgentMemory(quick)
    agent = FunctionAgent(llm=model.llm)
    for message in (*before, "I'm allergic to pears."):
        await agent.run(message, memory=chat)
    edited = [*(await chat.aget_all())[:-2], user("I'm allergic to peas.")]
    await agent.run(
        chat_history=[*edited, assistant("Fine."), user("Go on.")] if keeps_the_reply else edited, memory=chat
    )
    assert facts(quick) == ["I'm allergic to peas."] and "pears" not in model.prompts[-1]
    assert turns(quick)[2 * len(before) :][:3] == ["I'm allergic to peas.", "Fine.", *["Go on."] * keeps_the_reply]


def test_a_rollback_forgets_and_trimming_does_not(quick):
    chat = TextMemoryAgentMemory(quick)
    history = [message for text in "abcd" for message in (user(text), assistant("Fine."))]
    chat.put_messages(history)
    chat.set(history[2:])
    chat.set(history[2:6])
    assert turns(quick)[::2] == list("abc")


@every_agent
async def test_a_named_tools_result_is_kept(kind, quick, script):
    tool = FunctionTool.from_defaults(lambda: "Drizzle until 17:45.", name="weather", description="The weather.")
    agent = AGENTS[kind](llm=script(use_weather(kind), "Take a coat.").llm, tools=[tool])
    await agent.run("Is it wet?", memory=TextMemoryAgentMemory(quick, remember_tools=["weather"]))
    assert 'tool "weather": "Drizzle until 17:45."' in quick.context("Until when was the drizzle?")


async def test_recalls_and_writes_can_be_seen(quick, script, monkeypatch):
    events, briefings = [], []

    class Watcher(BaseEventHandler):
        def handle(self, event, **_):
            events.extend([event] if isinstance(event, TextMemoryEvent) else [])

    monkeypatch.setattr(get_dispatcher(), "event_handlers", [Watcher()])
    quick.remember("Cycles to work.", importance="high")
    chat = TextMemoryAgentMemory(quick, on_recall=briefings.append, on_error="raise", timezone="Asia/Tokyo")
    await FunctionAgent(llm=script("<think>Odd.</think>Fine.").llm).run("Hello", memory=chat)
    assert [event.step for event in events] == ["textmemory.recall", "textmemory.write", "textmemory.write"]
    assert events[0].figures["lines"] == len(briefings[0].lines) == 1 and "milliseconds" in events[1].figures
    assert [(turn.text, turn.utc_offset) for turn in quick.list(filter=TURNS)] == [("Hello", 32400), ("Fine.", 32400)]


def test_the_core_takes_llamaindexs_messages(quick):
    quick.observe([user("I keep bees."), assistant("Nice."), ChatMessage(role="system", content="Be brief.")])
    assert turns(quick) == ["I keep bees.", "Nice."]


@pytest.mark.parametrize("other", [["hi", "Fine.", "What is the capital of Peru?"], ["Is the capital of Peru big?"]])
def test_setting_another_chat_erases_nothing(quick, other):
    chat = TextMemoryAgentMemory(quick)
    said = ["hi", "I keep bees.", "Is the capital of Chad big?"][:: 1 if other[0] == "hi" else -1]
    chat.put_messages([message for text in said for message in (user(text), assistant("Fine."))])
    chat.set([(user, assistant)[index % 2](text) for index, text in enumerate(other)])
    assert turns(quick)[::2] == said
