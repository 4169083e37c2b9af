import sys

import numpy as np
import pytest

from textmemory.embedding.adapt import as_embedder
from textmemory.embedding.onnx import DEFAULT_MODEL, OnnxEmbedder
from textmemory.embedding.sentence_transformers import SentenceTransformerEmbedder
from textmemory.errors import MissingExtraError, ModelError


@pytest.fixture
def library():
    return pytest.importorskip("sentence_transformers")


def test_the_missing_extra_is_named_on_first_use(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    embedder = SentenceTransformerEmbedder("all-MiniLM-L6-v2")
    with pytest.raises(MissingExtraError, match=r"textmemory\[sentence-transformers\]"):
        embedder.embed(["a"])


def test_the_default_embedder_gives_the_same_vectors(library):
    texts = ["Hello.", "José lives in São Paulo", "我住在北京 🙂", "", " a\0b\n[SEP] ", "Tides rise and fall. " * 900]
    theirs = SentenceTransformerEmbedder("all-MiniLM-L6-v2", device="cpu").embed(texts)
    np.testing.assert_allclose(OnnxEmbedder(quantized=False).embed(texts), theirs, atol=1e-5)


def test_a_loaded_model_is_used_with_its_prompts(library):
    model = library.SentenceTransformer(DEFAULT_MODEL, prompts={"query": "query: ", "document": "passage: "})
    embedder = as_embedder(model)
    query, passage = OnnxEmbedder(quantized=False).embed(["query: tides", "passage: tides"])
    assert embedder.name == DEFAULT_MODEL
    np.testing.assert_allclose(embedder.embed_query("tides"), query, atol=1e-5)
    np.testing.assert_allclose(embedder.embed(["tides"]), [passage], atol=1e-5)


def test_a_model_that_cannot_be_loaded_is_a_model_error(library, tmp_path):
    with pytest.raises(ModelError, match="could not be loaded"):
        SentenceTransformerEmbedder(tmp_path).embed(["a"])
