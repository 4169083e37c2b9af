"""Which way the model runs. The default model's files stand in for its 470 MB."""

import numpy as np
import pytest

from textmemory import MissingExtraError, OnnxEmbedder, TextMemory
from textmemory.embedding import hub, multilingual, onnx


@pytest.fixture(autouse=True)
def nothing_at_hand(monkeypatch):
    folder = onnx._default_folder(quantized=True)
    OnnxEmbedder().embed(["loads the model"])
    monkeypatch.setattr(multilingual, "find_spec", lambda name: None)
    monkeypatch.setattr(hub, "cached", lambda *_: None)
    return folder


def test_it_runs_on_onnx_where_the_hub_has_the_file(monkeypatch, nothing_at_hand):
    monkeypatch.setattr(hub, "download", lambda *_: nothing_at_hand)
    vectors = multilingual.MultilingualEmbedder().embed(["Ich wohne in Köln."])
    assert np.ravel(vectors) @ OnnxEmbedder().embed(["Ich wohne in Köln."])[0] > 0.95


def test_without_the_file_or_the_extra_it_says_what_to_install(monkeypatch):
    def refuse(*_):
        raise OSError("404")

    monkeypatch.setattr(hub, "download", refuse)
    with TextMemory(embedder="multilingual") as memory, pytest.raises(MissingExtraError, match="sentence-transformers"):
        memory.check()
