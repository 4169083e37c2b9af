"""Writes these samples. Run it by hand, where langchain-community and mem0ai are installed; it uses no network."""

import json
import os
import tempfile
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch

os.environ["MEM0_TELEMETRY"] = "False"
os.environ["MEM0_DIR"] = tempfile.mkdtemp()

import faiss
import numpy as np
from langchain_community.docstore.in_memory import InMemoryDocstore
from langchain_community.vectorstores import FAISS
from langchain_core.embeddings import Embeddings
from mem0 import Memory

from textmemory import HashEmbedder

HERE = Path(__file__).parent
TEXTS = {"tea": "Zoë drinks green tea.", "gone": "This is deleted.", "bike": "The bike is in the shed.", "blank": ""}
RICH = {
    "when": datetime(2025, 3, 14, 9, 30, tzinfo=UTC),
    "day": date(2025, 3, 14),
    "uuid": uuid.UUID(int=7),
    "source": Path("docs/tea.txt"),
    "price": Decimal("1.50"),
    "page": np.int64(3),
    "score": np.float32(0.5),
    "tags": {"drink"},
}


class Hashed(Embeddings):
    def embed_documents(self, texts):
        return (3 * np.asarray(HashEmbedder().embed(texts))).tolist()

    def embed_query(self, text):
        return self.embed_documents([text])[0]


size = len(Hashed().embed_query("size"))
store = FAISS.from_texts(list(TEXTS.values()), Hashed(), [RICH, {}, {"page": 2}, {}], ids=list(TEXTS))
store.delete(["gone"])
store.save_local(HERE / "flat")
try:
    store.add_texts(["The same id again."], ids=["tea"])
except ValueError:
    store.save_local(HERE / "id_added_twice")

store = FAISS(Hashed(), faiss.IndexHNSWFlat(size, 4), InMemoryDocstore(), {})
store.add_texts([TEXTS["tea"], TEXTS["bike"]], ids=["tea", "bike"])
store.save_local(HERE / "hnsw", index_name="notes")

folder = os.environ["MEM0_DIR"]
index = {"provider": "faiss", "config": {"path": f"{folder}/index", "embedding_model_dims": size}}
with patch("mem0.memory.main.LlmFactory"), patch("mem0.memory.main.EmbedderFactory") as embedders:
    embedders.create().embed = lambda text, *_: Hashed().embed_query(text)
    memory = Memory.from_config({"vector_store": index, "history_db_path": f"{folder}/history.db"})
memory.add("Likes green tea", user_id="alice", agent_id="chef", metadata={"topic": "food", "rank": 2}, infer=False)
memory.add("Has a parking permit", user_id="alice", expiration_date="2099-03-14", infer=False)
memory.add("Is allergic to peanuts", user_id="bob", infer=False)
results = [memory.get_all(filters={"user_id": user}, top_k=1000) for user in ("alice", "bob")]
(HERE / "mem0.json").write_text(json.dumps(results, indent=2) + "\n")
