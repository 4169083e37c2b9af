"""Empty stores on Qdrant and Chroma. Each function takes pytest's `request`."""

import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

from textmemory.stores.location import open_store

_CHROMA_PORT = pytest.StashKey()


def qdrant_client(request):
    client = pytest.importorskip("qdrant_client").QdrantClient(":memory:")
    request.addfinalizer(client.close)
    return client


def qdrant_folder(request):
    pytest.importorskip("qdrant_client")
    return f"qdrant://{request.getfixturevalue('tmp_path')}/qdrant"


def qdrant_server(request):
    return _named(request, os.environ["TEXTMEMORY_TEST_QDRANT"], lambda client: client.get_collections().collections)


def chroma_folder(request):
    pytest.importorskip("chromadb")
    return f"chroma://{request.getfixturevalue('tmp_path')}/chroma"


def chroma_server(request):
    pytest.importorskip("chromadb")
    stash = request.config.stash
    if _CHROMA_PORT not in stash:
        stash[_CHROMA_PORT] = _start_chroma(request.config, request.getfixturevalue("tmp_path_factory"))
    return _named(request, f"chroma://127.0.0.1:{stash[_CHROMA_PORT]}", lambda client: client.list_collections())


def _named(request, url, collections):
    """A store with a name of its own, which is removed after the test."""
    name = f"test-{uuid.uuid4().hex}"
    prefix = f"{url}{'&' if '?' in url else '?'}name="

    def drop():
        with closing(open_store(f"{prefix}{name}-cleaner", cache_bytes=0, create=True)) as store:
            client = store._tables._client
            for collection in collections(client):
                if collection.name.startswith(name):
                    client.delete_collection(collection.name)

    request.addfinalizer(drop)
    return prefix + name


def _start_chroma(config, folders):
    """Chroma's own server, started once and stopped when the run ends."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder = folders.mktemp("chroma-server")
    command = [Path(sys.executable).with_name("chroma"), "run", "--path", folder, "--host", "127.0.0.1", "--port", port]
    environment = {**os.environ, "ANONYMIZED_TELEMETRY": "False"}
    with (folder / "log").open("w") as log:
        server = subprocess.Popen([*map(str, command)], stdout=log, stderr=log, cwd=folder, env=environment)
    config.add_cleanup(server.wait)
    config.add_cleanup(server.kill)
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            httpx.get(f"http://127.0.0.1:{port}/api/v2/heartbeat")
            return port
        time.sleep(0.1)
    pytest.fail(f"Chroma's server did not start: {(folder / 'log').read_text()}")


ENGINES = {"qdrant": qdrant_client, "chroma": chroma_folder, "chroma-server": chroma_server}
if os.environ.get("TEXTMEMORY_TEST_QDRANT"):
    ENGINES["qdrant-server"] = qdrant_server
