import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from textmemory import TextMemory
from textmemory.embedding import onnx
from textmemory.embedding.adapt import as_embedder
from textmemory.embedding.onnx import DEFAULT_MODEL, OnnxEmbedder
from textmemory.errors import InvalidInputError, ModelError

TEXTS = ["What is my name?", "tides " * 400, "The user's name is David.", "", "Café in Zürich", "bread " * 150, "a\0b"]


@pytest.fixture
def folder(tmp_path):
    """A local copy of the default model."""
    (tmp_path / "mine" / "onnx").mkdir(parents=True)
    for file in (*onnx._SETTINGS, "onnx/model_quantized.onnx"):
        (tmp_path / "mine" / file).symlink_to(onnx._default_folder(True) / file)
    return tmp_path / "mine"


def run(script, **environment):
    command = [sys.executable, "-c", f"from textmemory.embedding.onnx import OnnxEmbedder\n{script}"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


def test_vectors_have_unit_length_and_meaning():
    vectors = OnnxEmbedder().embed(TEXTS)
    assert vectors.shape == (len(TEXTS), 384) and vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors[0] @ vectors[2] == pytest.approx(0.379, abs=0.03)
    assert len(OnnxEmbedder().embed([])) == 0


def test_quantized_and_full_weights_share_a_store(path):
    with TextMemory(path, embedder=OnnxEmbedder(quantized=False)) as memory:
        memory.remember("The user's name is David.")
        assert memory.search("What is my name?")[0].similarity == pytest.approx(0.379, abs=0.002)
    with TextMemory(path) as memory:
        assert memory.search("The user's name is David.")[0].similarity > 0.97


def test_a_vector_depends_on_neither_its_batch_nor_its_thread():
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: OnnxEmbedder().embed([text])[0], TEXTS))
    np.testing.assert_allclose(OnnxEmbedder(threads=3).embed(TEXTS), alone, atol=1e-5)


def test_the_model_reads_256_tokens():
    cat, dog, late_cat, late_dog = OnnxEmbedder().embed(["a " * n + pet for n in (253, 254) for pet in ("cat", "dog")])
    assert not np.allclose(cat, dog, atol=1e-4)
    np.testing.assert_allclose(late_cat, late_dog, atol=1e-5)


@pytest.mark.parametrize(
    "unit", ["unbelievably long words ", "我住在北京", "a" + " " * 50], ids=["words", "han", "gaps"]
)
def test_a_huge_text_is_not_tokenized_whole(unit, monkeypatch):
    model, text, lengths = onnx._models.get(None, True), unit * 20_000, []
    encode = model._encode
    monkeypatch.setattr(model, "_encode", lambda text: lengths.append(len(text)) or encode(text))
    assert model._tokenize(text).tolist() == list(encode(text).ids)
    assert sum(lengths) < len(text) / 10


def test_a_local_copy_is_the_default_model(folder):
    embedder = as_embedder(str(folder))
    assert embedder.name == as_embedder(folder).name == OnnxEmbedder().name == DEFAULT_MODEL
    np.testing.assert_allclose(embedder.embed(TEXTS), OnnxEmbedder().embed(TEXTS), atol=1e-5)
    (folder / "config.json").unlink()
    assert OnnxEmbedder(folder).name == "mine"


def test_a_folder_sets_its_window_and_pooling(folder):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps({"pooling_mode_max_tokens": True}))
    with pytest.raises(ModelError, match="SentenceTransformerEmbedder"):
        OnnxEmbedder(folder).embed(["a"])
    (folder / "1_Pooling" / "config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 4}))
    short, long = OnnxEmbedder(folder).embed(["red car", "red car park"])
    np.testing.assert_allclose(short, long, atol=1e-5)
    assert short @ OnnxEmbedder().embed(["red car"])[0] < 0.9


def test_a_model_is_loaded_once(folder, monkeypatch):
    load, loads = onnx._load, []
    monkeypatch.setattr(onnx, "_load", lambda *model: loads.append(model) or load(*model))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: OnnxEmbedder(folder).embed(["a"]), range(200)))
    assert len(loads) == 1


def test_a_missing_or_damaged_model_says_what_to_do(folder):
    with pytest.raises(InvalidInputError, match="It needs tokenizer"):
        OnnxEmbedder(folder / "absent")
    (folder / "model_quantized.onnx").write_text("damaged")
    with pytest.raises(ModelError, match="download them again"):
        OnnxEmbedder(folder).embed(["a"])


def test_a_failed_download_says_what_to_do(tmp_path):
    result = run("OnnxEmbedder().embed(['a'])", HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1")
    assert "ModelError" in result.stderr and "OnnxEmbedder(folder)" in result.stderr


def test_a_cached_model_is_used_quietly_and_without_the_network():
    onnx._default_folder(True)
    script = """
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit(event))
OnnxEmbedder().embed(["a"])
assert "huggingface_hub.file_download" not in sys.modules
"""
    result = run(script)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("busy", [False, True])
def test_a_forked_child_embeds_and_exits(busy):
    script = f"""
import os, signal, sys, threading
import numpy as np

embedder, texts, done = OnnxEmbedder(threads=2), ["harbour tides " * 5000] * 3 + ["bread"], threading.Event()
expected = embedder.embed(texts)

def keep_embedding():
    while {busy} and not done.is_set():
        embedder.embed(["bread"])

threading.Thread(target=keep_embedding, daemon=True).start()
for _ in range(3):
    if os.fork() == 0:
        signal.alarm(30)
        sys.exit(not np.allclose(embedder.embed(texts), expected, atol=1e-5))
    print(os.wait()[1], flush=True)
done.set()
for thread in set(threading.enumerate()) - {{threading.current_thread()}}:
    thread.join()
"""
    result = run(script)
    assert (result.returncode, result.stdout.split()) == (0, ["0"] * 3), result.stderr
