from pathlib import Path
from types import SimpleNamespace

import pytest

from textmemory.embedding.adapt import as_embedder
from textmemory.embedding.onnx import DEFAULT_MODEL, OnnxEmbedder
from textmemory.errors import InvalidInputError


def test_an_embedder_is_used_as_it_is():
    embedder = SimpleNamespace(name="mine", embed=lambda texts: [[1.0] for _ in texts])
    assert as_embedder(embedder) is embedder


def test_a_string_names_a_sentence_transformers_model():
    assert as_embedder("all-MiniLM-L6-v2").name == DEFAULT_MODEL
    assert as_embedder("intfloat/e5-small-v2").name == "intfloat/e5-small-v2"


def test_langchain_embeddings_keep_queries_apart():
    class Mine(pytest.importorskip("langchain_core.embeddings").Embeddings):
        model = "small"

        def embed_documents(self, texts):
            return [[1.0, 0.0] for _ in texts]

        def embed_query(self, text):
            return [0.0, 1.0]

    embedder = as_embedder(Mine())
    assert (embedder.name, embedder.embed(["a"]), embedder.embed_query("a")) == ("Mine:small", [[1, 0]], [0, 1])
    assert as_embedder(embedder) is embedder


def test_llamaindex_embeddings_keep_queries_apart():
    class Mine(pytest.importorskip("llama_index.core.embeddings").MockEmbedding):
        def _get_query_embedding(self, query):
            return [0.0, 1.0]

    embedder = as_embedder(Mine(embed_dim=2))
    assert (embedder.name, embedder.embed(["a"]), embedder.embed_query("a")) == ("Mine", [[0.5, 0.5]], [0, 1])
    assert as_embedder(Mine(embed_dim=2, model_name="small")).name == "Mine:small"


@pytest.mark.parametrize(
    "source", [None, 3, "", " ", "./absent", Path("absent"), len, OnnxEmbedder, SimpleNamespace(embed=len)]
)
def test_anything_else_is_refused(source):
    with pytest.raises(InvalidInputError):
        as_embedder(source)
