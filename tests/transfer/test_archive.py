import random

import pytest

from stubs import say
from textmemory import HashEmbedder, InvalidInputError, StoreError, TextMemory


@pytest.fixture
def archive(tmp_path):
    with TextMemory(embedder=HashEmbedder(8)) as memory:
        memory.observe([say("I have a café."), say("hello")])
        memory.export(tmp_path / "a.jsonl")
    return tmp_path / "a.jsonl"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_an_export_that_an_editor_saved_again_loads(archive, encoding):
    archive.write_text(archive.read_text("utf-8").replace("\n", "\n\n"), encoding, newline="\r\n")
    with TextMemory() as memory:
        assert memory.load(archive) == 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda lines: [*lines[:2], "{", *lines[2:]], "line 3: this is not JSON"),
        (lambda lines: lines[:-1], "cut off"),
        (lambda lines: [lines[0], *lines[2:]], "counts 3 records"),
        (lambda lines: lines[1:], "line 1: this is not a textmemory export"),
        (lambda lines: [lines[0].replace('"version":3', '"version":99'), *lines[1:]], "newer textmemory"),
        (lambda lines: [line.replace('"origin":"fact"', '"origin":"rumour"') for line in lines], "line 4: origin"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_loaded(archive, spoil, message):
    archive.write_text("\n".join(spoil(archive.read_text("utf-8").splitlines())), "utf-8")
    with TextMemory() as memory:
        with pytest.raises(InvalidInputError, match=message):
            memory.load(archive)
        assert memory.stats().model is None


def test_a_mangled_export_loads_whole_or_not_at_all(archive):
    clean, rng = archive.read_bytes(), random.Random(0)
    for _ in range(300):
        start = rng.randrange(len(clean))
        junk = rng.choice([b"", b"\xff", b"null", b"1e999", b'"', b"[]", b"\\ud83d", b"-1", b"\n"])
        archive.write_bytes(clean[:start] + junk + clean[start + rng.choice([0, 1, 5]) :])
        with TextMemory() as memory:
            try:
                assert memory.load(archive) == 3
            except InvalidInputError:
                assert memory.collections() == []


def test_an_interrupted_load_leaves_nothing(archive):
    with TextMemory(embedder=HashEmbedder(8)) as memory:
        with pytest.raises(ZeroDivisionError):
            memory.load(archive, progress=lambda done, total: len(memory.search("hello")) / 0)
        memory.remember("other")
        assert [hit.record.text for hit in memory.search("hello")] == ["other"]


def test_a_failed_export_spoils_no_file(archive, path):
    before = archive.read_bytes()
    with TextMemory(path, embedder=HashEmbedder()) as memory:
        memory.remember("kept")
        with pytest.raises(ZeroDivisionError):
            memory.export(archive, progress=lambda done, total: 1 / 0)
        with pytest.raises(InvalidInputError, match="own file"):
            memory.export(path)
        with pytest.raises(StoreError, match="cannot be written"):
            memory.export(archive / "nowhere" / "a.jsonl")
        assert (archive.read_bytes(), memory.count()) == (before, 1)


def test_create_false_makes_no_file(path):
    with pytest.raises(StoreError, match="no store"):
        TextMemory(path, create=False)
    assert not path.exists()


def test_notebook_tables_escape_all_text(quick):
    record = quick.remember("<script>alert(1)</script>", id="<b>", metadata={"<i>": "&"})
    for shown in (record, quick.list(), quick.recall("script"), quick.best("script")):
        html = shown._repr_html_()
        assert "&lt;script&gt;" in html
        assert not any(tag in html for tag in ("<script", "<b>", "<i>"))
