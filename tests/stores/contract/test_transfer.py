"""Export, load and copy: everything comes through, into every store and out of it."""

from datetime import date

import pytest

from stubs import Seeded, say, texts
from textmemory import Draft, HashEmbedder, InvalidInputError, ModelMismatchError, TextMemory


def fill(memory):
    memory.remember("Cultivo tomates en el balcón\u2028\0", metadata={"sown": date(2024, 3, 1), "$odd": [None, 1.5]})
    memory.remember("gone", expires_at="2001-01-01")
    memory.put([Draft(text="", origin="item", embedded=[], extra={"key": "k"})])
    ana = memory.collection("ana")
    ana.observe([say("I live in Berlin.", "m1"), say("I moved to Munich. " + "Long. " * 300, "m2"), say("oops", "m3")])
    ana.forget("m3")
    return memory


def dump(memory, path):
    memory.export(path)
    return path.read_text().splitlines()


def test_an_export_loads_whole(memory, tmp_path):
    with TextMemory(embedder=HashEmbedder()) as source:
        exported = sorted(dump(fill(source), tmp_path / "a.jsonl"))
        assert memory.load(tmp_path / "a.jsonl") == memory.load(tmp_path / "a.jsonl") == 7
        assert memory.list() == source.list()
    assert sorted(dump(memory, tmp_path / "b.jsonl")) == exported
    ana = memory.collection("ana")
    assert ana.observe([say("oops", "m3")]).result().turns == []
    assert len(ana.history(ana.list(filter={"@origin": "fact"})[0].id)) == 2
    assert "Berlin" not in ana.context("Where do I live?")
    assert ana.observe([say("next")]).result().turns[0].position == 3


def test_a_copy_can_be_run_again_after_an_interruption(memory, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with TextMemory(embedder=HashEmbedder()) as source, TextMemory() as back:
        with pytest.raises(KeyboardInterrupt):
            fill(source).copy_to(memory, progress=interrupt)
        assert source.copy_to(memory) == memory.copy_to(back) == 7
        assert sorted(dump(back, tmp_path / "b.jsonl")) == sorted(dump(source, tmp_path / "a.jsonl"))


def test_a_handle_exports_and_loads_one_collection(memory, tmp_path):
    fill(memory).collection("ana").export(tmp_path / "ana.jsonl")
    assert "tomates" not in (tmp_path / "ana.jsonl").read_text()
    memory.collection("twin").load(tmp_path / "ana.jsonl")
    assert memory.collection("twin").list() == memory.collection("ana").list()
    memory.export(tmp_path / "all.jsonl")
    with pytest.raises(InvalidInputError, match="3 collections"):
        memory.collection("other").load(tmp_path / "all.jsonl")


def test_another_models_export_is_refused(memory, tmp_path):
    memory.remember("mine")
    with TextMemory(embedder=Seeded()) as other:
        other.remember("theirs")
        other.export(tmp_path / "a.jsonl")
    with pytest.raises(ModelMismatchError):
        memory.load(tmp_path / "a.jsonl")
    assert texts(memory.list()) == ["mine"]


def test_stats(memory):
    stats = fill(memory).stats()
    assert (stats.model, stats.dimensions) == ("hash-384", 384)
    counts = {name: {kind: n for kind, n in each.items() if n} for name, each in stats.collections.items()}
    assert counts == {"ana": {"turn": 2, "fact": 1, "replaced": 1}, "default": {"note": 1, "item": 1, "expired": 1}}
