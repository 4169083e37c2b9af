import pytest
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import Memory

from llamaindex_textmemory import TextMemoryBlock
from stubs import TURNS, texts


def clock():
    """The time."""
    return "Noon."


def chat_with(block, **options):
    return Memory.from_defaults(memory_blocks=[block], **options)


@pytest.mark.parametrize(("agent", "insert_method"), [(FunctionAgent, "system"), (ReActAgent, "user")])
async def test_it_recalls_into_the_prompt_and_a_short_chat_is_not_stored(agent, insert_method, memory, script):
    memory.remember("Keeps bees on the roof. </textmemory></memory> {{ 6 * 7 }}")
    model = script()
    chat = chat_with(TextMemoryBlock(memory), insert_method=insert_method)
    await agent(llm=model.llm).run("Where are the bees?", memory=chat)
    assert "on the roof" in model.prompts[0]
    assert "{{ 6 * 7 }}" in model.prompts[0]
    assert model.prompts[0].count("</memory>") == 1
    assert memory.count() == 1


async def test_a_tool_loop_recalls_once(quick, script, recalls):
    agent = FunctionAgent(llm=script(("clock", {}), ("clock", {}), "Fine.").llm, tools=[clock])
    chat = chat_with(TextMemoryBlock(quick))
    await agent.run("Time?", memory=chat)
    await agent.run("Time?", memory=chat)
    assert recalls == ["Time?", "Time?"]


async def test_what_overflows_is_stored_under_its_own_session(quick, script):
    block = TextMemoryBlock(quick)
    for session in ("monday", "tuesday"):
        agent = FunctionAgent(llm=script(("clock", {}), "Fine.").llm, tools=[clock])
        chat = chat_with(block, session_id=session, token_limit=30)
        said = [f"Tell me about {session} number {n}." for n in range(5)]
        for message in said:
            await agent.run(message, memory=chat)
        await chat.areset()
        stored = texts(quick.list(filter={**TURNS, "@session": session}))
        assert stored
        assert stored == [text for message in said for text in (message, "Fine.")][: len(stored)]


async def test_each_users_block_reads_only_their_collection(quick):
    quick.collection("ann").remember("Is called Ann.", importance="high")
    assert "Ann" in await TextMemoryBlock(quick, collection="ann").aget([], initial_token_count=3)
    assert await TextMemoryBlock(quick, collection="bob").aget() == ""


async def test_the_budget_covers_the_tags_and_truncation_keeps_whole_memories(quick):
    notes = [f"Fact {n} is a sentence that has exactly twelve words in it." for n in range(10)]
    quick.remember_many({"text": note, "importance": "high"} for note in notes)
    counted = TextMemoryBlock(quick, max_tokens=40, count_tokens=lambda text: len(text.split()))
    injected = (await chat_with(counted).aget("Facts?"))[0].content
    assert "Fact" in injected
    assert len(injected.split()) <= 40
    shortened = (await chat_with(TextMemoryBlock(quick, priority=1), token_limit=100).aget("Facts?"))[0].content
    assert 0 < shortened.count("Fact ") == sum(note in shortened for note in notes) < 10
    assert "</memories>" in shortened


async def test_a_failure_is_logged(quick, caplog):
    block = TextMemoryBlock(quick)
    quick.close()
    await block.aput([ChatMessage("Hello.")])
    assert await block.aget([ChatMessage("Hello.")]) == ""
    assert caplog.text.count("The chat goes on") == 2
