import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeListChatModel, FakeListLLM
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from llama_index.core.llms import MockLLM
from pydantic import BaseModel

from fake_server import FakeServer, Reply
from textmemory.errors import InvalidInputError, ModelError
from textmemory.llm.adapt import as_llm
from textmemory.llm.structured import ask

QUESTION = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Hello {name}"}]
GOOD = '{"title": "Emma"}'


class Book(BaseModel):
    title: str


def title(model):
    return ask(as_llm(model), QUESTION, Book, max_tokens=40).title


def completion(content=GOOD, reason="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": reason}
    return {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}


async def asynchronous(messages):
    return GOOD


@pytest.mark.parametrize("source", [None, "gpt-4o", object(), FakeListLLM, asynchronous])
def test_what_is_no_llm_is_refused(source):
    with pytest.raises(InvalidInputError, match="llm"):
        as_llm(source)


def test_adapting_twice_changes_nothing():
    llm = as_llm(lambda messages: messages[-1]["content"])
    assert as_llm(llm) is llm
    assert llm(QUESTION) == "Hello {name}"


@pytest.mark.parametrize("fake", [FakeListChatModel, FakeListLLM])
def test_langchain_models_keep_their_state(fake):
    assert title(fake(responses=["no", GOOD])) == title(fake(responses=["no", GOOD]).with_retry()) == "Emma"


def test_reasoning_blocks_are_left_out():
    blocks = [{"type": "reasoning", "reasoning": '{"title": "No"}'}, {"type": "text", "text": GOOD}]
    assert title(RunnableLambda(lambda _: AIMessage(blocks))) == "Emma"


def test_a_llamaindex_model_is_given_the_messages():
    assert "Hello {name}" in as_llm(MockLLM())(QUESTION)
    assert ask(as_llm(MockLLM()), [{"role": "user", "content": GOOD}], Book, max_tokens=40).title == "Emma"


def test_chat_openai_is_constrained_as_far_as_it_can_be():
    with FakeServer(Reply({"error": {"message": "response_format is unknown"}}, 400), completion()) as server:
        model = ChatOpenAI(model="m", base_url=server.url, api_key="key", temperature=0.9)
        assert title(model) == "Emma"
    first, second = (request.json for request in server.requests)
    assert first["response_format"]["json_schema"]["schema"]["required"] == ["title"]
    assert "response_format" not in second
    assert (second["temperature"], second["max_completion_tokens"], model.temperature) == (0, 40, 0.9)


def test_chat_openai_reports_a_cut_off_reply():
    with FakeServer(completion('{"ti', "length")) as server, pytest.raises(ModelError, match="cut off"):
        title(ChatOpenAI(model="m", base_url=server.url, api_key="key"))


def test_chat_anthropic_is_constrained():
    reply = {"id": "1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn"}
    reply |= {"content": [{"type": "text", "text": GOOD}], "usage": {"input_tokens": 1, "output_tokens": 1}}
    with FakeServer(reply) as server:
        assert title(ChatAnthropic(model="m", base_url=server.url, api_key="key")) == "Emma"
    [request] = server.requests
    assert (request.json["max_tokens"], request.json["output_config"]["format"]["type"]) == (4096, "json_schema")


def test_a_model_that_refuses_a_temperature_before_any_request_is_asked_without_one():
    class Newest(FakeListChatModel):
        temperature: float | None = None

        def _call(self, *arguments, **options):
            if self.temperature is not None or "temperature" in options:
                raise ValueError("temperature is not supported by this model")
            return super()._call(*arguments, **options)

    assert title(Newest(responses=[GOOD])) == "Emma"


def test_the_users_own_limit_is_never_lowered():
    with FakeServer(completion(GOOD)) as server:
        title(ChatOpenAI(model="m", base_url=server.url, api_key="key", max_tokens=9000))
    assert server.requests[0].json["max_completion_tokens"] == 9000


@pytest.mark.parametrize("in_a_function", [False, True])
def test_a_call_inside_a_graph_stays_out_of_its_stream_and_callbacks(in_a_function):
    model, started = FakeListChatModel(responses=[GOOD]), []

    class Listener(BaseCallbackHandler):
        def on_chat_model_start(self, serialized, messages, **_):
            started.append(messages[0][-1].content)

    def node(state):
        assert title((lambda messages: model.invoke(messages).text) if in_a_function else model) == "Emma"
        return {"messages": [FakeListChatModel(responses=["Shown"]).invoke("Ours")]}

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile()
    stream = graph.stream({"messages": []}, {"callbacks": [Listener()]}, stream_mode="messages")
    assert "".join(chunk.text for chunk, _ in stream) == "Shown"
    assert started == ["Ours"]
