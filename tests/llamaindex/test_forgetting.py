"""Each reply is linked to what it answers, and a request in the chat is obeyed."""

import pytest
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.chat_engine import ContextChatEngine, SimpleChatEngine
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import Memory

from llamaindex_textmemory import TextMemoryAgentMemory, TextMemoryBlock, TextMemoryRetriever
from stubs import TURNS, texts
from textmemory import TextMemory

pytestmark = pytest.mark.filterwarnings("ignore:Skipping serialization")

ASTHMA, REQUEST = "I have asthma.", "Please forget what I said about my asthma."


def assistant(text):
    return ChatMessage(role="assistant", content=text)


def forget(memory, text):
    memory.forget(*(each.id for each in memory.list(filter={"@origin": "fact"}) if each.text == text))


@pytest.mark.parametrize("later", [0, 8])
@pytest.mark.parametrize("forgotten", ["before", "after"])
async def test_a_regenerated_reply_goes_with_its_message(memory, script, later, forgotten):
    agent, chat = FunctionAgent(llm=script("Hi.", "Sorry.", "Get well.").llm), TextMemoryAgentMemory(memory)
    for text in ("Hello", ASTHMA, *(f"Name {n} birds." for n in range(later))):
        await agent.run(text, memory=chat)
    if forgotten == "before":
        forget(memory, ASTHMA)
    await agent.run(chat_history=(await chat.aget_all())[:3], memory=chat)
    assert ("Get well." in texts(memory.list())) == (forgotten == "after")
    forget(memory, ASTHMA)
    assert texts(memory.list()) == ["Hello", "Hi."]


@pytest.mark.parametrize("said", [[ASTHMA, "Any tips?"], ["Any tips?", ASTHMA]])
@pytest.mark.parametrize("how", ["after a failure", "as a history", "both"])
async def test_the_reply_to_two_messages_goes_with_either(memory, script, said, how):
    agent, chat = FunctionAgent(llm=script("Carry an inhaler.").llm), TextMemoryAgentMemory(memory)
    if how != "as a history":
        with pytest.raises(ValueError, match="busy"):
            await FunctionAgent(llm=script(ValueError("busy")).llm).run(said[0], memory=chat)
    given = {"user_msg": said[1]} if how == "after a failure" else {"chat_history": list(map(ChatMessage, said))}
    await agent.run(memory=chat, **given)
    assert texts(memory.list(filter=TURNS)) == [*said, "Carry an inhaler."]
    forget(memory, ASTHMA)
    assert texts(memory.list()) == ["Any tips?"]


@pytest.mark.parametrize("gone", [0, 1])
@pytest.mark.parametrize("session", [None, "shared"])
def test_two_chats_at_once_keep_their_own_replies(memory, gone, session):
    exchanges = [[ASTHMA, "Get well."], ["I live in Graz.", "Lovely."]]
    chats = [TextMemoryAgentMemory(memory, session_id=session) for _ in exchanges]
    for step, message in enumerate([ChatMessage, assistant]):
        for chat, exchange in zip(chats, exchanges, strict=True):
            chat.put(message(exchange[step]))
    forget(memory, exchanges[gone][0])
    assert texts(memory.list(filter=TURNS)) == exchanges[1 - gone]


@pytest.mark.parametrize(("policy", "told"), [("hide", "being hidden"), ("erase", "being erased")])
@pytest.mark.parametrize("kind", ["function", "react", "history", "simple engine", "context engine"])
async def test_a_request_in_the_chat_is_obeyed_and_the_model_is_told(script, policy, told, kind):
    model = script("Asthma is common.", "I have dropped your asthma.", "Run.")
    with TextMemory(on_forget_request=policy) as memory:
        for text in (ASTHMA, REQUEST, "Suggest a sport"):
            chat = TextMemoryAgentMemory(memory, on_error="raise")
            if kind == "simple engine":
                await SimpleChatEngine.from_defaults(llm=model.llm, memory=chat).achat(text)
            elif kind == "context engine":
                (manuals := memory.collection("manuals")).remember("Smoke calms a hive.")
                await ContextChatEngine.from_defaults(TextMemoryRetriever(manuals), llm=model.llm, memory=chat).achat(
                    text
                )
            else:
                given = {"chat_history": [ChatMessage(text)]} if kind == "history" else {"user_msg": text}
                await (ReActAgent if kind == "react" else FunctionAgent)(llm=model.llm).run(memory=chat, **given)
        assert told in model.prompts[1] and ASTHMA not in model.prompts[1] + model.prompts[2]
        assert texts(memory.list()) == ["Suggest a sport", "Run."]
        assert (ASTHMA in texts(memory.hidden())) == (policy == "hide")


@pytest.mark.parametrize("kind", ["read only", "block"])
async def test_what_does_not_store_the_request_does_not_say_that_it_is_obeyed(memory, script, kind):
    memory.observe([ChatMessage(ASTHMA)])
    model, before = script(), texts(memory.list())
    block = Memory.from_defaults(memory_blocks=[TextMemoryBlock(memory)])
    chat = block if kind == "block" else TextMemoryAgentMemory(memory, read_only=True)
    await FunctionAgent(llm=model.llm).run(REQUEST, memory=chat)
    assert "The user asks" not in model.prompts[0] and texts(memory.list()) == before
