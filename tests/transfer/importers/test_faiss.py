import os
import pickle
import shutil
from datetime import UTC, date, datetime

import pytest

from textmemory import HashEmbedder, TextMemory


@pytest.fixture
def folder(samples, tmp_path):
    return shutil.copytree(samples / "flat", tmp_path / "store")


@pytest.mark.parametrize("name", ["flat", "hnsw", "hnsw/notes.pkl"])
def test_each_text_keeps_its_vector_and_none_is_embedded(samples, name):
    embedded = []

    class Watched(HashEmbedder):
        def embed(self, texts):
            embedded.extend(texts)
            return super().embed(texts)

    with TextMemory(embedder=Watched()) as memory:
        assert memory.import_file(samples / name).counts.keys() == {"document"}
        documents = memory.get_many(["tea", "bike"])
        assert not {document.text for document in documents} & set(embedded)
        hits = [memory.search(document.text, 1)[0] for document in documents]
        assert [(hit.record.id, round(hit.similarity, 4)) for hit in hits] == [("tea", 1), ("bike", 1)]


def test_rich_metadata_and_blank_documents_are_kept(quick, folder):
    quick.import_file(folder)
    assert [document.id for document in quick.list()] == ["tea", "bike", "blank"]
    assert quick.get("tea").metadata == {
        "when": datetime(2025, 3, 14, 9, 30, tzinfo=UTC),
        "day": date(2025, 3, 14),
        "uuid": "00000000-0000-0000-0000-000000000007",
        "source": "docs/tea.txt",
        "price": "1.50",
        "page": 3,
        "score": 0.5,
        "tags": ["drink"],
    }


def test_a_pickle_is_never_run(folder, refused, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for protocol, message in ((4, "mkdir.*allow-list"), (0, "instruction GLOBAL")):
        (folder / "index.pkl").write_bytes(pickle.dumps(MakesFolder(), protocol))
        refused(folder, message)
    assert not (tmp_path / "ran").exists()


def test_counts_and_rows_are_checked(samples, folder, refused):
    refused(samples / "id_added_twice", "4 vectors, 3 ids")
    data = (folder / "index.pkl").read_bytes()
    before, _, after = data.rpartition(b"K\x02")  # the last row's number
    (folder / "index.pkl").write_bytes(before + b"K\x09" + after)
    refused(folder, "one to one")


@pytest.mark.parametrize("name", ["index.faiss", "index.pkl"])
def test_a_cut_or_missing_file(folder, refused, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    refused(folder, "cut short")
    (folder / name).unlink()
    refused(folder, name[-4:])
