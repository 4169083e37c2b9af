import pytest
from pydantic import BaseModel

from fake_server import FakeServer, Reply
from textmemory.errors import InvalidInputError, ModelError
from textmemory.llm.remote import OllamaLLM, OpenAILLM
from textmemory.llm.structured import ask

QUESTION = [{"role": "user", "content": "Hello"}]


class Book(BaseModel):
    title: str = ""


def answer(content='{"title": "Emma"}', reason="stop"):
    """A reply that reads as Ollama's and as OpenAI's."""
    message = {"role": "assistant", "content": content}
    return {"message": message, "done_reason": reason, "choices": [{"message": message, "finish_reason": reason}]}


def title(llm):
    return ask(llm, QUESTION, Book, max_tokens=40).title


@pytest.mark.parametrize(("client", "path"), [(OllamaLLM, "/api/chat"), (OpenAILLM, "/chat/completions")])
def test_a_plain_call_sets_no_options_and_sends_no_key(client, path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-only")
    with FakeServer(answer("Hi")) as server:
        assert client("m", base_url=server.url)(QUESTION) == "Hi"
    [request] = server.requests
    assert (request.path, request.json) == (path, {"model": "m", "messages": QUESTION, "stream": False})
    assert "Authorization" not in request.headers


def test_a_schema_brings_constrained_output_and_limits():
    with FakeServer(answer()) as server:
        assert title(OllamaLLM("m", base_url=server.url)) == title(OpenAILLM("m", base_url=server.url)) == "Emma"
    ollama, openai = (request.json for request in server.requests)
    schema = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}
    schema["additionalProperties"] = False
    assert ollama["format"] == openai["response_format"]["json_schema"]["schema"] == schema
    assert ollama["options"] == {"temperature": 0, "num_predict": 40}
    assert (openai["temperature"], openai["max_tokens"]) == (0, 40)
    assert "max_completion_tokens" not in openai


def test_refused_options_are_dropped_and_remembered():
    refusals = {
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "temperature": "Unsupported value: 'temperature' does not support 0 with this model.",
        "response_format": "json_schema is not available.",
    }

    def picky(request):
        return next((Reply({"error": said}, 400) for name, said in refusals.items() if name in request.json), answer())

    with FakeServer(picky) as server:
        llm = OpenAILLM("m", base_url=server.url)
        assert title(llm) == title(llm) == "Emma"
    assert len(server.requests) == 5
    assert server.requests[-1].json.keys() == {"model", "messages", "stream", "max_completion_tokens"}


@pytest.mark.parametrize("said", ["Bad request", "max_tokens is too large for what is left of the context"])
def test_a_passing_refusal_is_not_remembered(said):
    with FakeServer(Reply({"error": said}, 400), answer()) as server:
        llm = OpenAILLM("m", base_url=server.url)
        assert title(llm) == title(llm) == "Emma"
    assert server.requests[0].json == server.requests[2].json != server.requests[1].json


@pytest.mark.parametrize("client", [OllamaLLM, OpenAILLM])
@pytest.mark.parametrize(
    ("reply", "problem", "requests"),
    [
        (answer('{"title": "Em', "length"), "cut off at 640 tokens", 3),
        (answer(None), "empty", 3),
        (answer("", "content_filter"), "declined", 1),
        ({"choices": []}, "chat model", 1),
        ([], "chat model", 1),
        (Reply({"error": "no"}, 401), "api_key", 1),
        (Reply({"error": "no"}, 400), "400", 2),
    ],
)
def test_failures_are_explained_and_bounded(client, reply, problem, requests):
    with FakeServer(reply) as server, pytest.raises(ModelError, match=problem):
        title(client("m", base_url=server.url))
    assert len(server.requests) == requests


def test_a_whole_reply_marked_as_cut_off_is_used():
    with FakeServer(answer(reason="length")) as server:
        assert title(OpenAILLM("m", base_url=server.url)) == "Emma"


def test_bad_input_sends_nothing():
    with FakeServer(answer()) as server:
        with pytest.raises(InvalidInputError, match="model"):
            OllamaLLM(" ", base_url=server.url)
        with pytest.raises(InvalidInputError, match="messages"):
            OllamaLLM("m", base_url=server.url)("Hello")
    assert not server.requests


def test_the_limit_is_raised_after_a_cut_off_and_stays_so():
    with FakeServer(answer("", "length"), answer()) as server:
        llm = OllamaLLM("m", base_url=server.url)
        assert title(llm) == title(llm) == "Emma"
    assert [request.json["options"]["num_predict"] for request in server.requests] == [40, 160, 160]


def test_gpt_oss_is_given_a_level_of_thinking():
    with FakeServer(answer()) as server:
        title(OllamaLLM("gpt-oss:20b", base_url=server.url))
    assert server.requests[0].json["think"] == "low"
