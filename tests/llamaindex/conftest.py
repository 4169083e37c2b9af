import pytest
from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.llms import ChatMessage, MockFunctionCallingLLM
from llama_index.core.storage.chat_store import sql

from llamaindex_textmemory import TextMemoryEmbedding, TextMemoryVectorStore
from textmemory import HashEmbedder, TextMemory


class Script:
    """A chat model with fixed replies, of which the last repeats. A reply is text, an error or (tool, arguments)."""

    def __init__(self, *replies):
        self.replies, self.calls = list(replies or ["Fine."]), []
        self.llm = MockFunctionCallingLLM(response_generator=self.reply, is_chat_model=True)

    def reply(self, messages, **_):
        self.calls.append([message.model_copy(deep=True) for message in messages])
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, str):
            return ChatMessage(role="assistant", content=reply)
        call = ToolCallBlock(tool_call_id=f"call{len(self.calls)}", tool_name=reply[0], tool_kwargs=reply[1])
        return ChatMessage(role="assistant", blocks=[call])

    @property
    def prompts(self):
        return ["\n".join(message.content or "" for message in call) for call in self.calls]


@pytest.fixture(autouse=True)
async def close_chat_stores(monkeypatch):
    """LlamaIndex's Memory never closes its database, whose thread then fails in whichever test collects the garbage."""
    engines, create = [], sql.create_async_engine

    def noted(*arguments, **options):
        engines.append(create(*arguments, **options))
        return engines[-1]

    monkeypatch.setattr(sql, "create_async_engine", noted)
    yield
    for engine in engines:
        await engine.dispose()


@pytest.fixture
def script():
    return Script


@pytest.fixture
def recalls(monkeypatch):
    """The questions that `context` is asked."""
    asked, real = [], TextMemory.acontext

    def counting(self, query, **options):
        asked.append(query)
        return real(self, query, **options)

    monkeypatch.setattr(TextMemory, "acontext", counting)
    return asked


@pytest.fixture
def model():
    return TextMemoryEmbedding(HashEmbedder())


@pytest.fixture
def store(quick):
    return TextMemoryVectorStore(quick)
