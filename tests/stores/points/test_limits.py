"""What is too much for one of an engine's requests."""

import numpy as np

from stores.points.locations import chroma_server, qdrant_client
from stubs import Seeded, texts
from textmemory import Draft, TextMemory


def test_chroma_is_read_and_erased_in_pages(request, monkeypatch):
    location = chroma_server(request)
    monkeypatch.setattr("textmemory.stores.chroma.table._PAGE", 7)
    with TextMemory(location, embedder=Seeded()) as memory:
        memory.remember_many(f"note {n}" for n in range(30))
        assert memory.count() == len(memory.search("note", 40, exact=True)) == 30
        assert "note 29" in memory.context("note 29")
        assert (memory.clear(), memory.count()) == (30, 0)


def test_chroma_takes_more_than_its_server_does_at_once(request):
    with TextMemory(chroma_server(request), embedder=Seeded()) as memory:
        memory.remember_many({"text": f"note {n}", "metadata": {"blob": "x" * 200_000}} for n in range(250))
        assert memory.count() == 250


def test_qdrant_is_sent_no_more_numbers_than_a_multivector_takes(request):
    client = qdrant_client(request)
    with TextMemory(client, embedder=Seeded(3072)) as memory:
        memory.put([Draft(text="long", origin="document", embedded=[f"part {n}" for n in range(400)])])
        assert texts(memory.search("part 399")) == ["long"]
        points = [p for c in client.get_collections().collections for p in client.scroll(c.name, with_vectors=True)[0]]
        assert 10**6 < max(np.size(point.vector.get("meaning", [])) for point in points) < 2**20


def test_a_long_question_costs_qdrant_few_requests(request, monkeypatch):
    client, counts = qdrant_client(request), []
    with TextMemory(client, embedder=Seeded()) as memory, TextMemory(embedder=Seeded()) as local:
        for each in (memory, local):
            each.remember_many(f"word{n} word{n // 3}" for n in range(30))
        monkeypatch.setattr(client, "count", lambda *_, **__: counts.append(1))
        question = " ".join(f"word{n}" for n in range(60))
        assert texts(memory.search_hybrid(question, alpha=0)) == texts(local.search_hybrid(question, alpha=0))
        assert not counts
