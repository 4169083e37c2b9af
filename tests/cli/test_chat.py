import json

import pytest

from fake_server import FakeServer, Reply


def answer(text):
    """A reply that both kinds of client can read."""
    message = {"message": {"role": "assistant", "content": text}}
    return {**message, "choices": [message]}


@pytest.fixture
def chat(run, path):
    def chat(server, stdin, *options, kind="ollama", extractor="rules"):
        model = ("--llm", f"{kind}:tiny", "--llm-url", server.url, "--extractor", extractor)
        return run("chat", path, "-c", "alice", *model, *options, stdin=stdin)

    return chat


def sent(request):
    return [message["content"] for message in request.json["messages"]]


@pytest.mark.parametrize(("kind", "route"), [("ollama", "/api/chat"), ("openai", "/chat/completions")])
def test_what_is_learned_is_recalled_after_a_restart(chat, kind, route):
    with FakeServer(answer("Noted.\x1b[2J"), answer("Risotto.")) as server:
        first = chat(server, "I'm allergic to peanuts.\n\n/quit\nnever sent\n", kind=kind)
        second = chat(server, "Suggest a dinner\n", kind=kind)
    reply, learned = first.out.splitlines()
    assert reply == r"bot> Noted.\x1b[2J" and "learned" in learned and "peanuts" in learned
    assert "recalled" in second.out.splitlines()[0] and "peanuts" in second.out
    assert [request.path for request in server.requests] == [route, route]
    system, question = sent(server.requests[1])
    assert "peanuts" in system and question == "Suggest a dinner"


def test_a_named_session_goes_on_where_it_ended(chat):
    with FakeServer(answer("One."), answer("Two.")) as server:
        chat(server, "Count\n", "--session", "s")
        chat(server, "Go on\n", "--session", "s")
    system, *window = sent(server.requests[1])
    assert window == ["Count", "One.", "Go on"] and "Count" not in system


@pytest.mark.parametrize("failure", [Reply({"error": "no such model"}, 404), answer(" "), Reply(b"<html>")])
def test_the_chat_goes_on_after_a_failed_call(chat, run, path, failure):
    with FakeServer(failure, answer("Hello.")) as server:
        ran = chat(server, "First\nSecond\n")
    assert (ran.code, ran.out) == (1, "bot> Hello.\n") and "was not stored" in ran.err
    assert [turn["text"] for turn in run("list", path, "-c", "alice", "--json").json] == ["Second", "Hello."]


def test_the_model_extracts_facts(chat):
    facts = json.dumps({"facts": [{"text": "The user keeps bees."}]})
    with FakeServer(answer("Lovely."), answer(facts)) as server:
        exchange = chat(server, "I keep bees on the roof.\n", "--json", extractor="llm").json
    assert exchange["reply"] == "Lovely."
    assert [fact["text"] for fact in exchange["learned"]] == ["The user keeps bees."]


def test_a_failed_extraction_keeps_the_turn(chat, run, path):
    with FakeServer(answer("Lovely."), Reply({"error": "no such model"}, 404)) as server:
        ran = chat(server, "I keep bees on the roof.\n", extractor="llm")
    assert (ran.code, ran.out) == (0, "bot> Lovely.\n  learned   I keep bees on the roof.\n") and "warning" in ran.err
    assert run("stats", path, "--json").json["collections"]["alice"]["pending"] == 1
