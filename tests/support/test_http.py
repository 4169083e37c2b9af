import logging
import os
import traceback

import pytest

from fake_server import DROP, HANG, FakeServer, Reply
from textmemory.errors import InvalidInputError
from textmemory.support import http
from textmemory.support.http import HttpError, JsonClient, openai_key

OK = {"ok": True}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(http, "sleep", waits.append)
    return waits


def failure_of(client):
    with pytest.raises(HttpError) as caught:
        client.post("x", {})
    return caught.value


@pytest.mark.parametrize("first", [DROP, *(Reply(status=status) for status in (408, 429, 502, 503, 504))])
def test_a_passing_failure_is_retried(first):
    with FakeServer(first, OK) as server:
        assert JsonClient(server.url).post("x", {"a": 1}) == OK
    assert [request.json for request in server.requests] == [{"a": 1}] * 2


@pytest.mark.parametrize(("reply", "status"), [(DROP, None), (Reply(status=503), 503)])
def test_retries_are_bounded(reply, status, waits):
    with FakeServer(reply) as server:
        error = failure_of(JsonClient(server.url))
    assert (error.status, error.retryable, len(server.requests), len(waits)) == (status, True, 3, 2)


@pytest.mark.parametrize(
    "reply",
    [
        Reply({"error": {"message": "no good"}}, 400),
        Reply({"detail": "no good"}, 401),
        Reply({"error": "no good"}, 404),
        Reply({"error": {"message": "no good", "code": "insufficient_quota"}}, 429),
        Reply(b"no good\x1b\n" + b"." * 9999, 501),
        Reply(b"no good", 307, {"Location": "/elsewhere"}),
        Reply(b"<p>no good", 200),
        Reply({"error": "no good"}, 200),
    ],
)
def test_a_lasting_failure_is_raised_at_once_with_the_servers_message(reply):
    with FakeServer(reply) as server:
        error = failure_of(JsonClient(server.url))
    assert (error.status, error.retryable, len(server.requests)) == (reply.status, False, 1)
    assert "no good" in str(error) and str(error).isprintable() and len(str(error)) < 700


@pytest.mark.parametrize("status", [500, 529])
def test_a_passing_server_error_is_retried(status, waits):
    with FakeServer(Reply({"error": "overloaded"}, status), {"ok": True}) as server:
        assert JsonClient(server.url).post("x", {}) == {"ok": True}


def test_retry_after_is_obeyed(waits):
    with FakeServer(Reply(None, 429, {"Retry-After": "7"}), Reply(None, 429, {"Retry-After": "soon"}), OK) as server:
        assert JsonClient(server.url).post("x", {}) == OK
    assert waits[0] == 7 and 0 < waits[1] < 2


@pytest.mark.parametrize("retry_after", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_long_wait_is_left_to_the_caller(retry_after, waits):
    with FakeServer(Reply(None, 429, {"Retry-After": retry_after})) as server:
        assert failure_of(JsonClient(server.url)).retryable
    assert not waits


def test_a_silent_server_times_out(waits):
    with FakeServer(HANG) as server:
        error = failure_of(JsonClient(server.url, timeout=0.2))
    assert "raise timeout" in str(error) and error.retryable and not waits


@pytest.mark.parametrize(
    ("url", "key"),
    [("http://{}", "hunter2-hunter2\n"), ("http://me:hunter2@{}", None), ("http://{}/?key=hunter2-hunter2", None)],
)
def test_credentials_are_sent_but_never_shown(url, key, caplog):
    def echo(request):
        return Reply({"error": f"bad {request.headers['Authorization']} {request.path}"}, 401)

    with FakeServer(echo) as server, caplog.at_level(logging.INFO):
        client = JsonClient(url.format(server.url.removeprefix("http://")), api_key=key)
        shown = "".join(traceback.format_exception(failure_of(client))) + repr(client)
    assert "***" in shown and "hunter2" not in shown
    assert "me:hunter2" not in caplog.text


@pytest.mark.parametrize(
    "options",
    [
        {"base_url": "localhost:1"},
        {"base_url": "http://me:hunter2@"},
        {"base_url": "http://me:1/hunter2@host.invalid"},
        {"base_url": "http://me:hunter2@host.invalid", "api_key": "k"},
        {"api_key": "hunter2\nx"},
        {"timeout": 0},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InvalidInputError) as caught:
        JsonClient(**{"base_url": "http://host.invalid", **options})
    assert "hunter2" not in str(caught.value)


def test_the_environments_key_is_for_openai_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ambient")
    assert openai_key(http.OPENAI_URL, None) == "ambient"
    assert openai_key(http.OPENAI_URL, "given") == "given"
    for url in ("http://api.openai.com/v1", "https://api.openai.com.invalid", "https://api.openai.com@host.invalid"):
        assert openai_key(url, None) is None


def test_a_local_server_is_not_reached_through_a_proxy(monkeypatch):
    with FakeServer(OK) as server, FakeServer({}) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert JsonClient(server.url).post("x", {}) == OK


def test_connections_close_when_the_client_is_dropped():
    with FakeServer(OK) as server:
        client = JsonClient(server.url)
        client.post("x", {})
        connections = client._client()
        del client
        assert connections.is_closed


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_connection_is_reused_but_not_by_a_forked_child():
    with FakeServer(OK) as server:
        client = JsonClient(server.url)
        client.post("x", {})
        if (child := os.fork()) == 0:
            try:
                client.post("x", {})
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        client.post("x", {})
    before, forked, after = (request.client_port for request in server.requests)
    assert before == after != forked
