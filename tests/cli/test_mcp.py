"""`textmemory mcp` as a process, with the SDK's own client."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from textmemory import HashEmbedder, TextMemory


def command(store, *options):
    return [sys.executable, "-m", "textmemory", "mcp", str(store), "-c", "alice", "--embedder", "hash", *options]


def on_stdio(store, *options, env=None):
    program, *arguments = command(store, *options)
    return Client(StdioServerParameters(command=program, args=arguments, env={**os.environ, **(env or {})}))


@contextmanager
def on_http(store, token=""):
    environment = {**os.environ, "TEXTMEMORY_MCP_TOKEN": token}
    served = command(store, "--http", "--port", "0")
    with subprocess.Popen(served, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process.stderr.readline().split()[-1]
        finally:
            process.kill()


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return ("error: " if result.is_error else "") + result.content[0].text


async def use_every_tool(client, store):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert list(tools) == ["remember", "recall", "forget", "context"]
    assert [name for name, tool in tools.items() if tool.annotations.read_only_hint] == ["recall", "context"]
    assert [name for name, tool in tools.items() if tool.annotations.destructive_hint] == ["forget"]
    await call(client, "remember", text="Keeps bees.", importance="high")
    with TextMemory(store, embedder=HashEmbedder()) as agent:
        assert "bees" in agent.collection("alice").context("")
        agent.collection("alice").remember("Owns a kayak.", id="kayak")
    assert '"id": "kayak"' in await call(client, "recall", query="kayak")
    assert "bees" in await call(client, "context", query="Hello")
    assert "forgotten" in await call(client, "forget", id="kayak")
    assert (await call(client, "forget", id="cello")).startswith("error: Nothing was erased")
    assert (await call(client, "recall", query="cello", collection="bob")).startswith("error: The argument")
    (resource,) = (await client.list_resources()).resources
    profile = (await client.read_resource(resource.uri)).contents[0].text
    assert "bees" in profile and "kayak" not in profile and "cello" not in profile


async def test_stdio(store):
    async with on_stdio(store) as client:
        await use_every_tool(client, store)


async def test_there_are_no_resource_templates(store):
    async with on_stdio(store) as client:
        assert (await client.list_resource_templates()).resource_templates == []


@pytest.mark.skipif(os.name == "nt", reason="Windows does not read TZ.")
@pytest.mark.parametrize(("options", "hours"), [((), 14), (("--timezone", "Asia/Tokyo"), 9)])
async def test_the_time_zone_is_the_machines_unless_one_is_given(store, options, hours):
    async with on_stdio(store, *options, env={"TZ": "Pacific/Kiritimati"}) as client:
        await call(client, "remember", text="Keeps bees.")
    with TextMemory(store, embedder=HashEmbedder()) as memory:
        assert memory.collection("alice").list()[-1].utc_offset == hours * 3600


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGINT to send.")
def test_ctrl_c_stops_a_server_that_waits_for_input(store):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits "ignore"
    with subprocess.Popen(command(store), text=True, preexec_fn=heed, **pipes) as process:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=process.stdin, flush=True)
        assert process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read().strip()) == (130, "Interrupted.")


async def test_read_only(store):
    async with on_stdio(store, "--read-only") as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["recall", "context"]
        with pytest.raises(Exception, match="no such tool"):
            await call(client, "forget", id="car")


async def test_http_checks_the_host_and_the_origin(store):
    with on_http(store) as url:
        assert url.startswith("http://127.0.0.1:")
        async with Client(url) as client:
            await use_every_tool(client, store)
        for header, status in (({"Host": "evil.example"}, 421), ({"Origin": "http://evil.example"}, 403)):
            assert httpx2.post(url, json={}, headers=header).status_code == status


async def test_http_with_a_token(store):
    with on_http(store, "sesame") as url:
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert httpx2.post(url, json={}, headers=headers).status_code == 401
        http = httpx2.AsyncClient(headers={"Authorization": "Bearer sesame"})
        async with http, Client(streamable_http_client(url, http_client=http)) as client:
            assert "Honda" in await call(client, "recall", query="Honda")


def test_another_address_needs_a_token(run, path, monkeypatch):
    monkeypatch.delenv("TEXTMEMORY_MCP_TOKEN", raising=False)
    assert run("mcp", path, "--http", "--host", "0.0.0.0").failed(1, "TEXTMEMORY_MCP_TOKEN")
    assert not path.exists()
