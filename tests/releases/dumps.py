"""Server stores as files, written and read with each engine's own tools and none of ours.

To keep a release's fixtures, put its export.jsonl in a folder and run, with that release installed:
.ci/postgres python tests/releases/dumps.py FOLDER
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from textmemory import TextMemory


def dump_postgres(url):
    program = Path(os.environ["POSTGRES_PREFIX"], "bin/pg_dump")
    command = [program, url, "--schema=textmemory", "--inserts", "--no-owner"]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return "\n".join(line for line in lines if line and not line.startswith(("--", "\\", "SET ")))


def restore_postgres(dump, url):
    import psycopg

    server, schema = re.split(r"[?&]schema=", url)
    with psycopg.connect(server, autocommit=True) as db:
        db.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        db.execute(re.sub(r"\btextmemory(?=[.;])", schema, dump))


def dump_qdrant(url):
    with closing(_qdrant(url)) as client:
        return {
            each.name: {
                "params": client.get_collection(each.name).config.params.model_dump(mode="json"),
                "points": [
                    point.model_dump(mode="json", include={"id", "vector", "payload"})
                    for point in client.scroll(each.name, limit=1000, with_vectors=True)[0]
                ],
            }
            for each in client.get_collections().collections
        }


def restore_qdrant(dump, url):
    from qdrant_client import models

    with closing(_qdrant(url)) as client:
        for name, table in dump.items():
            params = models.CollectionParams(**table["params"])
            client.create_collection(name, params.vectors, params.sparse_vectors)
            client.upsert(name, [models.PointStruct(**point) for point in table["points"]])


def dump_chroma(url):
    dump = {}
    with closing(_chroma(url)) as client:
        for table in client.list_collections():
            rows = table.get(include=["metadatas", "uris", "embeddings"])
            columns = {name: rows[name] for name in ("ids", "metadatas", "uris")}
            dump[table.name] = {"metadata": table.metadata, **columns, "embeddings": rows["embeddings"].tolist()}
    return dump


def restore_chroma(dump, url):
    with closing(_chroma(url)) as client:
        for name, rows in dump.items():
            settings = {"metadata": rows.pop("metadata"), "configuration": {"hnsw": {"space": "ip"}}}
            client.create_collection(name, embedding_function=None, **settings).add(**rows)


def _qdrant(url):
    from qdrant_client import QdrantClient

    return QdrantClient(path=url.removeprefix("qdrant://"))


def _chroma(url):
    import chromadb

    return chromadb.PersistentClient(url.removeprefix("chroma://"), chromadb.Settings(anonymized_telemetry=False))


def restore(release, engine, url):
    dump = json.loads(gzip.decompress((release / f"{engine}.json.gz").read_bytes()))
    {"postgres": restore_postgres, "qdrant": restore_qdrant, "chroma": restore_chroma}[engine](dump, url)


def main(release):
    with tempfile.TemporaryDirectory() as folder:
        for engine, url, dump in [
            ("postgres", os.environ["TEXTMEMORY_TEST_POSTGRES"], dump_postgres),
            ("qdrant", f"qdrant://{folder}/qdrant", dump_qdrant),
            ("chroma", f"chroma://{folder}/chroma", dump_chroma),
        ]:
            with TextMemory(url) as memory:
                memory.load(release / "export.jsonl")
            (release / f"{engine}.json.gz").write_bytes(gzip.compress(json.dumps(dump(url)).encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
