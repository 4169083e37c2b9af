"""textmemory and its peers behind one small interface. Each is given ready vectors, and none may use the network."""

import os
from pathlib import Path
from typing import Any

from textmemory import OnnxEmbedder, TextMemory

os.environ.update(MEM0_TELEMETRY="False", ANONYMIZED_TELEMETRY="False", HF_HUB_DISABLE_TELEMETRY="1")

K = 10
_NOWHERE = "http://127.0.0.1:9/v1"  # mem0 wants a model client even for raw adds; it is never called


class Peer:
    """Row n of the data belongs to `users[n]`. A search gives the rows of its hits, read from whole records."""

    def __init__(self, folder: Path, texts: list[str], vectors: Any, users: list[str]) -> None:
        raise NotImplementedError

    def search(self, vector: Any, user: str | None) -> list[int]:
        raise NotImplementedError

    def settle(self) -> None:
        """Finish background work."""


def _rows_by_user(users: list[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, user in enumerate(users):
        rows.setdefault(user, []).append(row)
    return rows


class Ours(Peer):
    def __init__(self, folder: Path, texts: list[str], vectors: Any, users: list[str]) -> None:
        self.memory = TextMemory(folder / "memory.db", embedder=OnnxEmbedder())
        self.first_user = users[0]
        for user, rows in _rows_by_user(users).items():
            self.memory.collection(user).remember_many(
                {"id": str(row), "text": texts[row], "vector": vectors[row], "metadata": {"user": user}} for row in rows
            )

    def search(self, vector: Any, user: str | None, exact: bool = False) -> list[int]:
        hits = self.memory.collection(user or self.first_user).search(vector, K, exact=exact)
        return [int(hit.record.id) for hit in hits]

    def settle(self) -> None:
        self.memory.flush()


class LangChainFaiss(Peer):
    def __init__(self, folder: Path, texts: list[str], vectors: Any, users: list[str]) -> None:
        from langchain_community.vectorstores import FAISS
        from langchain_core.embeddings import FakeEmbeddings

        self.store = FAISS.from_embeddings(
            list(zip(texts, vectors, strict=True)),
            FakeEmbeddings(size=384),
            metadatas=[{"user": user} for user in users],
            ids=list(map(str, range(len(texts)))),
        )
        self.store.save_local(str(folder))
        self.fetch_k = 2 * K * len(set(users))  # about the least that fills k

    def search(self, vector: Any, user: str | None) -> list[int]:
        options = {"filter": {"user": user}, "fetch_k": self.fetch_k} if user else {}
        return [int(document.id) for document in self.store.similarity_search_by_vector(vector, K, **options)]


class Chroma(Peer):
    def __init__(self, folder: Path, texts: list[str], vectors: Any, users: list[str]) -> None:
        import chromadb

        client = chromadb.PersistentClient(str(folder), chromadb.Settings(anonymized_telemetry=False))
        self.collections = {}
        for name, rows in self.split(users).items():
            self.collections[name] = client.create_collection(
                name, embedding_function=None, configuration={"hnsw": {"space": "cosine"}}
            )
            for start in range(0, len(rows), 5000):
                page = rows[start : start + 5000]
                self.collections[name].add(
                    ids=list(map(str, page)),
                    embeddings=vectors[page],
                    documents=[texts[row] for row in page],
                    metadatas=[{"user": users[row]} for row in page],
                )

    def split(self, users: list[str]) -> dict[str, list[int]]:
        return {"everyone": list(range(len(users)))}

    def search(self, vector: Any, user: str | None) -> list[int]:
        where = {"user": user} if user else None
        return list(map(int, self.collections["everyone"].query([vector], n_results=K, where=where)["ids"][0]))


class ChromaPerUser(Chroma):
    def split(self, users: list[str]) -> dict[str, list[int]]:
        return _rows_by_user(users)

    def search(self, vector: Any, user: str | None) -> list[int]:
        return list(map(int, self.collections[user].query([vector], n_results=K)["ids"][0]))


class LlamaIndexDefault(Peer):
    """It keeps only vectors and metadata, in RAM."""

    def __init__(self, folder: Path, texts: list[str], vectors: Any, users: list[str]) -> None:
        from llama_index.core.schema import TextNode
        from llama_index.core.vector_stores import SimpleVectorStore

        self.store = SimpleVectorStore()
        self.store.add(
            [
                TextNode(id_=str(row), text=text, embedding=vectors[row].tolist(), metadata={"user": users[row]})
                for row, text in enumerate(texts)
            ]
        )

    def search(self, vector: Any, user: str | None) -> list[int]:
        from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery

        filters = MetadataFilters(filters=[MetadataFilter(key="user", value=user)]) if user else None
        query = VectorStoreQuery(query_embedding=vector.tolist(), similarity_top_k=K, filters=filters)
        return list(map(int, self.store.query(query).ids))


class Mem0(Peer):
    """Raw adds, on its default local Qdrant. It takes one text at a time, so its embedder looks the vector up."""

    def __init__(self, folder: Path, texts: list[str], vectors: Any, users: list[str]) -> None:
        os.environ["MEM0_DIR"] = str(folder)
        from mem0 import Memory

        client = {"provider": "openai", "config": {"api_key": "none", "openai_base_url": _NOWHERE}}
        store = {"path": str(folder / "qdrant"), "embedding_model_dims": 384, "on_disk": True}
        self.memory = Memory.from_config(
            {
                "llm": client,
                "embedder": client,
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": str(folder / "history.db"),
            }
        )
        self.memory.embedding_model = self
        for row, text in enumerate(texts):
            self.vector = vectors[row]
            self.memory.add(text, user_id=users[row], metadata={"row": row}, infer=False)

    def embed(self, *_: object) -> list[float]:
        return self.vector.tolist()

    def search(self, vector: Any, user: str | None) -> list[int]:
        self.vector = vector
        found = self.memory.search("query", filters={"user_id": user}, top_k=K, threshold=0)
        return [hit["metadata"]["row"] for hit in found["results"]]
