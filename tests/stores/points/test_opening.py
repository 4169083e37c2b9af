import logging
import socket
import subprocess
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from stores.points.locations import chroma_folder, chroma_server, qdrant_client, qdrant_folder
from stubs import Seeded, texts
from textmemory import HashEmbedder, InvalidInputError, QdrantStore, StoreError, TextMemory

KEY = "s3cret" + "-key"
ELSEWHERE = """
import sys
from textmemory import *
try:
    with TextMemory(sys.argv[1], embedder=HashEmbedder()) as memory:
        memory.remember("quartz")
        memory.recall("quartz")
except StoreError as error:
    print(error)
"""


def run(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


@pytest.fixture(params=["qdrant", "chroma"])
def scheme(request):
    pytest.importorskip({"qdrant": "qdrant_client", "chroma": "chromadb"}[request.param])
    return request.param


@pytest.mark.parametrize("folder", [qdrant_folder, chroma_folder])
def test_a_folder_takes_one_process_at_a_time_and_prints_nothing(request, folder):
    location = folder(request)
    with TextMemory(location, embedder=HashEmbedder()) as memory, TextMemory(location) as second:
        memory.remember("mica")
        assert second.count() == 1
        assert "server" in run(ELSEWHERE, location)
    assert run(ELSEWHERE, location) == ""
    with TextMemory(location, embedder=HashEmbedder()) as memory:
        assert texts(memory.search("quartz")) == ["quartz", "mica"]


def test_a_chroma_server_takes_several_processes(request):
    location = chroma_server(request).replace("://", f"://:{KEY}@")
    with TextMemory(location, embedder=HashEmbedder()) as memory:
        memory.remember("mica")
        memory.recall("mica")
        assert run(ELSEWHERE, location) == ""
        assert texts(memory.search("quartz", 1)) == texts(memory.search_hybrid("quartz", alpha=0)) == ["quartz"]
        assert KEY not in repr(memory)


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_an_unreachable_server_is_an_error(scheme, listens, monkeypatch):
    monkeypatch.setattr("textmemory.stores.points.access.CONNECT_SECONDS", 0.2)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        with pytest.raises(StoreError, match=rf"Cannot use {scheme}://127.0.0.1:\d+: "):
            TextMemory(f"{scheme}://:{KEY}@127.0.0.1:{server.getsockname()[1]}")


def test_a_key_is_sent_and_never_shown(scheme, caplog, recwarn):
    sent = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            sent.append(str(self.headers))
            self.send_error(401, explain=f"Bad key {KEY}")

        def log_message(self, *_):
            pass

    caplog.set_level(logging.DEBUG)
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            with pytest.raises(StoreError) as caught:
                TextMemory(f"{scheme}://:{KEY}@127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
    assert KEY in sent[-1]
    assert KEY not in "".join(traceback.format_exception(caught.value)) + caplog.text
    assert not [warning for warning in recwarn if warning.category is UserWarning]


@pytest.mark.parametrize(
    "rest",
    ["", "/", f":{KEY}/x@127.0.0.1", f"127.0.0.1:{KEY}", f"127.0.0.1?{KEY}=1", "127.0.0.1?tls=1", "127.0.0.1?name=a/b"],
)
def test_a_bad_location_is_refused_without_quoting_it(scheme, rest):
    with pytest.raises(InvalidInputError) as caught:
        TextMemory(f"{scheme}://{rest}")
    assert KEY not in str(caught.value)


def test_no_folder_is_made_unasked(scheme, tmp_path):
    with pytest.raises(StoreError, match="no store"):
        TextMemory(f"{scheme}://{tmp_path}/absent", create=False)
    assert not list(tmp_path.iterdir())


def test_a_users_client_stays_open_and_their_collections_untouched(request):
    client = qdrant_client(request)
    client.create_collection("textmemory", vectors_config={})
    client.upsert("textmemory", [pytest.importorskip("qdrant_client").models.PointStruct(id=1, vector={})])
    with pytest.raises(StoreError, match="another name"):
        TextMemory(client)
    with TextMemory(QdrantStore(client, name="mine"), embedder=Seeded()) as memory:
        memory.remember("oak")
        assert not memory.durable
    assert client.count("textmemory").count == 1


def test_a_server_is_given_the_layout_and_the_indexes(request, monkeypatch):
    client, made, indexed = qdrant_client(request), [], {}
    create = client.create_collection
    monkeypatch.setattr(type(client), "init_options", {"url": "http://127.0.0.1:6333"})
    monkeypatch.setattr(client, "create_collection", lambda name, **how: (made.append(how), create(name, **how)))
    monkeypatch.setattr(client, "create_payload_index", lambda _, key, **how: indexed.update({key: how}))
    with TextMemory(QdrantStore(client, shard_number=6, replication_factor=2), embedder=Seeded()) as memory:
        memory.remember("oak")
    assert [(how["shard_number"], how["replication_factor"]) for how in made] == [(6, 2)] * 2
    assert indexed["tenant"]["field_schema"].is_tenant


def test_the_package_loads_without_the_extras():
    code = """
import sys
sys.modules.update(qdrant_client=None, chromadb=None)
from textmemory import *
for make in (lambda: QdrantStore(None), lambda: TextMemory("qdrant:///x"), lambda: TextMemory("chroma:///x")):
    try:
        make()
    except MissingExtraError as error:
        print(str(error).split()[-1])
"""
    assert run(code).split() == ['"textmemory[qdrant]"'] * 2 + ['"textmemory[chroma]"']
