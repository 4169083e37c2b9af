"""What a memory adds to one turn of an agent: the recall and the write together, beside mem0 and LangMem's store.

All have the same embedder, and an LLM that answers at once, so a real model's time would come on top for the peers.
It needs: pip install mem0ai langmem
"""

import json
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import peers
from textmemory import OnnxEmbedder, TextMemory
from workload import median_ms, questions, sentences, vectors

TURNS = 30
REPLY = "Noted, thank you."
MODEL = OnnxEmbedder()

Turn = Callable[[str], object]


def ours(folder: Path, texts: list[str], rows: Any) -> Turn:
    memory = TextMemory(folder / "memory.db", embedder=MODEL)
    memory.remember_many({"text": text, "vector": row} for text, row in zip(texts, rows, strict=True))
    memory.context("Who sold the piano?")
    memory.flush()

    def turn(said: str) -> None:
        memory.context(said)
        memory.observe([{"role": "user", "content": said}, {"role": "assistant", "content": REPLY}])

    return turn


def mem0(folder: Path, texts: list[str], rows: Any) -> Turn:
    memory = peers.Mem0(folder, texts[:1], rows, ["ann"]).memory
    payloads = [{"data": text, "user_id": "ann"} for text in texts]
    memory.vector_store.insert(rows.tolist(), payloads, list(range(len(texts))))

    class Models:
        said = ""

        def embed(self, text: str, *_: object) -> list[float]:
            return self.embed_batch([text])[0]

        def embed_batch(self, texts: list[str], *_: object) -> list[list[float]]:
            return MODEL.embed(texts).tolist()

        def generate_response(self, **_: object) -> str:
            return json.dumps({"memory": [{"id": "0", "text": self.said}]})

    memory.embedding_model = memory.llm = models = Models()

    def turn(said: str) -> None:
        models.said = said
        memory.search(said, filters={"user_id": "ann"})
        added = memory.add([{"role": "user", "content": said}, {"role": "assistant", "content": REPLY}], user_id="ann")
        assert added["results"]

    return turn


def langmem(folder: Path, texts: list[str], rows: Any) -> Turn:
    """Its two tools on the store that its guide starts with, which is in RAM and so writes nothing to disk."""
    from langgraph.store.memory import InMemoryStore
    from langmem import create_manage_memory_tool, create_search_memory_tool

    ready, keys = dict(zip(texts, rows.tolist(), strict=True)), count()

    def embed(batch: list[str]) -> list[list[float]]:
        return [ready.get(text) or MODEL.embed([text])[0].tolist() for text in batch]

    store = InMemoryStore(index={"dims": 384, "embed": embed, "fields": ["content"]})
    for text in texts:
        store.put(("ann",), str(next(keys)), {"content": text})
    search, manage = (make(("ann",), store=store) for make in (create_search_memory_tool, create_manage_memory_tool))
    return lambda said: (search.invoke({"query": said}), manage.invoke({"content": said}))


def main() -> None:
    said = [f"{told} {asked}" for told, asked in zip(sentences(TURNS, seed=5), questions(TURNS), strict=True)]
    print("| Milliseconds | 1,000 memories | 10,000 memories |\n|---|---|---|")
    for system in (ours, langmem, mem0):
        times = []
        for size in (1000, 10_000):
            with tempfile.TemporaryDirectory() as folder:
                times.append(median_ms(system(Path(folder), sentences(size), vectors(size)), said))
        print(f"| {system.__name__} |", " | ".join(f"{ms:,.1f}" for ms in times), "|", flush=True)


if __name__ == "__main__":
    main()
