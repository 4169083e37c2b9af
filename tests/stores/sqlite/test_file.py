import pickle
import random
import shutil
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from stubs import Seeded, say, texts
from textmemory import HashEmbedder, StoreError, TextMemory


def opened(path, **options):
    return TextMemory(path, embedder=HashEmbedder(), **options)


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def files(path):
    return {file.name: file.read_bytes() for file in path.parent.iterdir()}


def assert_refused(path, message):
    before = files(path)
    with pytest.raises(StoreError, match=message):
        opened(path)
    assert files(path) == before


@pytest.fixture
def filled(path):
    with opened(path) as memory:
        memory.remember_many(["oak", "elm", "ash"])
    return path


def test_one_file_holds_everything_without_pickle(filled, monkeypatch):
    monkeypatch.setattr(pickle, "load", None)
    monkeypatch.setattr(pickle, "loads", None)
    assert list(files(filled)) == [filled.name]
    with opened(filled) as memory:
        memory.remember("fir")
        assert [memory.search(word)[0].record.text for word in ("oak", "ash", "fir")] == ["oak", "ash", "fir"]


@pytest.mark.parametrize("name", ["données 記憶/store", "a?mode=ro#b%20.db", "file:x.db"])
def test_odd_relative_paths(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with opened(name) as memory:
        monkeypatch.chdir(tmp_path.parent)
        memory.remember("cedar")
    with opened(tmp_path / name) as memory:
        assert texts(memory.search("cedar")) == ["cedar"]


@pytest.mark.parametrize("name", [".", "memory.db/inside.db", "a\0b.db"])
def test_an_unusable_path_is_refused(filled, name):
    before = files(filled)
    with pytest.raises(StoreError):
        opened(filled.parent / name)
    assert files(filled) == before


def test_a_newer_file_is_refused(filled):
    execute(filled, "PRAGMA user_version = 999")
    assert_refused(filled, "Upgrade")


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_another_programs_database_is_refused(path, journal):
    execute(path, f"PRAGMA journal_mode = {journal}")
    execute(path, "CREATE TABLE records (x)")
    assert_refused(path, "another program")


def test_a_refused_file_keeps_the_log_that_a_crash_left(filled):
    crashed = filled.with_name("crashed.db")
    with closing(sqlite3.connect(filled, isolation_level=None)) as db:
        db.execute("PRAGMA user_version = 999")
        left = {
            name.replace(filled.name, crashed.name): data for name, data in files(filled).items() if "-shm" not in name
        }
    for name, data in left.items():
        filled.with_name(name).write_bytes(data)
    with pytest.raises(StoreError, match="Upgrade"):
        opened(crashed)
    assert len(left) == 2
    assert left.items() <= files(crashed).items()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"x",
        lambda data: b"my notes\n" * 1000,
        lambda data: data[:100],
        lambda data: data[: len(data) // 2],
        lambda data: data[:-1000],
        lambda data: bytes(100) + data[100:],
        lambda data: data[:8192] + b"\xff" * (len(data) - 8192),
        lambda data: data.replace(b"CREATE TABLE slots", b"CREATE \xff\xfe\xfd\xfc\xfb slots"),
    ],
)
def test_a_damaged_file_is_refused(filled, damage):
    filled.write_bytes(damage(filled.read_bytes()))
    assert_refused(filled, "damaged")


@pytest.mark.parametrize("damage", [(b'"text"', b'"t\xffxt"'), (b"2024-02-29", b"2024-02-99")])
def test_a_damaged_record_is_an_error(path, damage):
    with opened(path) as memory:
        memory.remember("oak", metadata={"day": date(2024, 2, 29)})
    path.write_bytes(path.read_bytes().replace(*damage))
    with opened(path) as memory, pytest.raises(StoreError, match="damaged"):
        memory.list()


@pytest.fixture
def older(path):
    shutil.copy(Path(__file__).parents[2] / "releases/0.2.0/memory.db", path)
    return path


def test_a_migration_runs_once_and_keeps_the_records(older):
    count, rows = execute(older, "SELECT count(*) FROM records"), []
    for _ in range(2):
        TextMemory(older).close()
        rows.append(execute(older, "SELECT * FROM records"))
    assert rows[0] == rows[1] and count == [(len(rows[0]),)]
    assert execute(older, "PRAGMA user_version") == [(3,)]


def test_a_failed_migration_changes_nothing(older):
    older.write_bytes(older.read_bytes().replace(b'"origin":"turn"', b'"origin":"tarn"'))
    assert_refused(older, "damaged")
    assert execute(older, "PRAGMA user_version") == [(2,)]


def test_erased_text_is_in_no_file_after_much_churn(path):
    rng, erased = random.Random(0), set()

    def note(n):
        marker = f"zqmarker{n:04}"
        return {"id": str(n), "text": f"{marker} {'pad ' * rng.choice([0, 9, 200, 3000])}{marker}"}

    def on_disk():
        return {
            int(part[:4]) for data in files(path).values() for part in data.split(b"zqmarker")[1:] if part[:4].isdigit()
        }

    with TextMemory(path, embedder=Seeded(4)) as memory, TextMemory(path, embedder=Seeded(4)) as reader:
        for _ in range(20):
            batch = rng.sample(range(400), 40)
            memory.remember_many(map(note, batch))
            memory.update(str(batch[0]), metadata={"copy": f"zqmarker{batch[0]:04}"})
            reader.search_hybrid("pad")
            gone = rng.sample(range(400), 60)
            memory.forget(*map(str, gone))
            erased = (erased - set(batch)) | set(gone)
            assert on_disk()
            assert not on_disk() & erased
        memory.observe([say("zqmarker9999")])
        memory.clear()
        assert not on_disk()
    assert not on_disk()


def test_erased_space_is_used_again(path):
    sizes = []
    for _ in range(4):
        with opened(path) as memory:
            memory.clear()
            memory.remember_many(f"note {n}" for n in range(200))
        sizes.append(path.stat().st_size)
    assert sizes[-1] < 1.2 * sizes[0]
