"""What each release stored opens whole. The files were made by that release, and are never made again."""

import json
import shutil
from datetime import date
from pathlib import Path

import pytest

from releases import dumps
from stores.points.locations import chroma_folder, qdrant_folder
from stores.postgres.locations import empty_location
from stubs import FACTS, Scripted, everything, extracts, facts, ids, say, texts
from textmemory import HashEmbedder, TextMemory
from textmemory.records.tags import stored_tags

RELEASES = sorted(Path(__file__).parent.glob("*/memory.db"))
SERVERS = {"postgres": empty_location, "qdrant": qdrant_folder, "chroma": chroma_folder}


@pytest.fixture(params=["sqlite", "export", *SERVERS])
def memory(request, release, path):
    location = SERVERS[request.param](request) if request.param in SERVERS else path
    if request.param in SERVERS:
        dumps.restore(release, request.param, location)
    elif request.param == "sqlite":
        shutil.copy(release / "memory.db", path)
    with TextMemory(location) as opened:
        if request.param == "export":
            opened.load(release / "export.jsonl")
        yield opened


@pytest.fixture(params=[file.parent for file in RELEASES], ids=lambda folder: folder.name)
def release(request):
    return request.param


def contents(export):
    """The lines after the header. A later release may add fields to a record, and must keep these."""
    return [json.loads(line) for line in export.read_text("utf-8").splitlines()[1:]]


def test_every_record_vector_and_mark_is_there(memory, release, tmp_path):
    memory.export(tmp_path / "again.jsonl")
    for old, new in zip(contents(release / "export.jsonl"), contents(tmp_path / "again.jsonl"), strict=True):
        assert old.pop("record", {}).items() <= new.get("record", {}).items()
        assert old.items() <= new.items()


def test_it_still_works(memory):
    assert memory.get("plants").metadata == {"sown": date(2025, 3, 1), "$odd": [None, 1.5]}
    assert memory.search("tomatoes on the balcony")[0].record.id == "plants"

    ana = memory.collection("ana")
    assert texts(ana.history(ana.best("Where do I live?").record.id)) == ["I live in Berlin.", "I moved to Munich."]
    assert "peanuts" in ana.context("Where do I live?")
    assert "Berlin" not in ana.context("Where do I live?")
    assert ana.observe([say("Forget this.", "forgotten")]).result().turns == []

    ana.observe([say("I moved to Hamburg.", name="Ana")])
    assert "I moved to Munich." not in facts(ana)
    memory.collection("ben").observe(
        [], llm=Scripted(extracts("Paddles a lot"))
    )  # which takes up the extraction that was pending
    memory.flush()
    assert facts(memory.collection("ben")) == ["Paddles a lot"]


@pytest.mark.parametrize("release", [file.parent for file in RELEASES[1:]], ids=lambda folder: folder.name)
def test_what_format_2_added_still_works(memory):
    cem = memory.collection("cem")
    assert cem.upcoming("2026-03-02T20:00-08:00")[0].happens_at.isoformat() == "2026-03-03T00:00:00-08:00"
    block = cem.context("what do you know about me?")
    assert all(words in block for words in ("Where are you based?", "broke up", "bassoon")) and "oboe" not in block
    cem.forget(filter={"@session": "s2"})
    assert "eggs" in cem.context("hi")


@pytest.mark.parametrize("release", [file.parent for file in RELEASES[2:]], ids=lambda folder: folder.name)
def test_what_format_3_added_still_works(memory):
    """An email address was redacted from u1, and a request in the chat hid that Dia has asthma."""
    dia = memory.collection("dia")
    redacted, reply = dia.get_many(["u1", "a1"])
    assert (redacted.text, reply.reply_to) == ("[…]. I live in Bern.", ("u1",))
    assert [(redacted.text[tag.start : tag.end], tag.label) for tag in stored_tags(redacted)] == [
        ("I live in Bern.", "home")
    ]
    dia.observe([say("My email is dia@old.example. I live in Bern.", "u1")])
    dia.relearn()
    assert "old.example" not in repr(everything(dia))

    assert {"u2", "a2", "u3"} <= set(ids(dia.hidden())) and "asthma" not in dia.context("Can I go running?")
    dia.restore(next(record.id for record in dia.hidden() if record.origin == "fact"))
    assert "asthma" in dia.context("Can I go running?")

    dia.forget(next(fact.id for fact in dia.list(filter=FACTS) if "cello" in fact.text))
    assert ids(dia.get_many(["a1", "u4", "a4"])) == ["a1"]


@pytest.fixture(params=["file", "export"])
def corrected(request, release, path):
    """An allergy to cashews was corrected to walnuts. One reply was regenerated, and one answers two messages."""
    if request.param == "file":
        shutil.copy(release / "corrected.db", path)
    with TextMemory(path, embedder=HashEmbedder(16)) as opened:
        if request.param == "export":
            opened.load(release / "corrected.jsonl")
        yield opened


def test_a_correction_outlives_the_upgrade(corrected):
    for _ in range(2):
        corrected.relearn()
        assert [fact for fact in facts(corrected) if "allergic" in fact] == ["I'm allergic to walnuts."]
        assert "cashews" not in corrected.context("What am I allergic to?")


@pytest.mark.parametrize("word", ["diabetes", "Graz"])
def test_older_replies_are_linked_to_what_they_answer(corrected, word):
    corrected.forget(next(fact.id for fact in corrected.list(filter=FACTS) if word in fact.text))
    assert word not in repr(everything(corrected)) and corrected.get("a1")
