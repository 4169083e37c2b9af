import os
import random
import signal
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from stubs import Seeded, ids, say, texts
from textmemory import StoreError, TextMemory, TextMemoryError
from textmemory.stores.sqlite import database

resource = pytest.importorskip("resource")

NOBODY = 65534
SECRET = "zqsecret"


def opened(path):
    return TextMemory(path, embedder=Seeded())


@contextmanager
def files_end_at(size):
    """As on a full disk. It holds for the whole process, so only a child uses it."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def on_disk(path, text):
    return any(text.encode() in file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


@contextmanager
def long_read(path, fork):
    """Another process is in the middle of reading the store."""
    (started, tell), (wait, release) = os.pipe(), os.pipe()

    def pause(*_):
        os.write(tell, b".")
        os.read(wait, 1)

    child = fork(lambda: opened(path).export(path.with_name("backup.jsonl"), progress=pause))
    os.read(started, 1)
    yield
    os.write(release, b".")
    assert child.wait() == 0
    for end in (started, tell, wait, release):
        os.close(end)


@pytest.mark.parametrize("room", [300_000, 700_001])
def test_a_full_disk_refuses_writes_and_keeps_the_rest(path, fork, room):
    def child():
        stored = []
        with opened(path) as memory:
            with files_end_at(room):
                with pytest.raises(StoreError, match="space"):
                    while True:
                        stored += ids(memory.remember_many(["pad " * 900] * 4))
                with pytest.raises(StoreError, match="space"):
                    memory.observe([say("I live in Berlin. " + "pad " * 90_000)])
                assert ids(memory.list()) == stored != []
                assert set(ids(memory.search("pad", 1000))) == set(stored)
            stored.append(memory.remember("There is room again.").id)
        with opened(path) as memory:
            assert ids(memory.list()) == stored

    assert fork(child).wait() == 0


def test_a_full_disk_spoils_no_backup_load_or_reembed(path, fork):
    backup = path.with_name("backup.jsonl")

    def child():
        with opened(path) as memory, opened(path.with_name("other.db")) as other, files_end_at(200_000):
            for call in (lambda: memory.export(backup), lambda: other.load(backup), lambda: memory.reembed(Seeded(99))):
                with pytest.raises(StoreError):
                    call()
            assert other.count() == 0

    with opened(path) as memory:
        memory.remember_many(f"note {n}" for n in range(900))
        memory.export(backup)
    before = backup.read_bytes()
    assert fork(child).wait() == 0
    assert backup.read_bytes() == before
    with opened(path) as memory:
        assert texts(memory.search("note 7", 1)) == ["note 7"]


def test_a_write_is_not_failed_by_the_tidying_after_it(path, fork, monkeypatch):
    def child():
        with opened(path) as memory:
            with closing(sqlite3.connect(path)) as reader:
                reader.executescript("BEGIN; SELECT count(*) FROM records")
                memory.forget("a")
            with files_end_at(path.stat().st_size):  # the log has room, and the file has none
                memory.remember("pad " * 20_000, id="b")

    monkeypatch.setattr(database, "SCRUB_WAIT", 0)
    with opened(path) as memory:
        memory.remember_many([{"text": "oak", "id": "a"}, "pad " * 200_000])
    assert fork(child).wait() == 0
    with opened(path) as memory:
        assert ids(memory.get_many(["a", "b"])) == ["b"]


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o777), (0o444, 0o555), (0o666, 0o555)])
def test_a_read_only_store_is_read_and_refuses_writes(fork, file_mode, folder_mode):
    def use(memory):
        assert texts(memory.recall("oak")) == texts(memory.search("oak")) == ["oak"]
        assert isinstance(memory.context("oak"), str)

    def child():
        if os.getuid() == 0:  # whom no permission stops
            os.setuid(NOBODY)
        with TextMemory(path, embedder=Seeded(), max_records=9, eviction="least_recalled") as memory:
            use(memory)
            for write in (lambda: memory.remember("ash"), lambda: memory.forget("a"), memory.clear):
                with pytest.raises(StoreError, match="read-only"):
                    write()
            use(memory)
        if folder_mode == 0o555:
            with pytest.raises(StoreError, match="permissions"):
                opened(path.with_name("new.db"))

    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        path = Path(folder, "memory.db")
        with opened(path) as memory:
            memory.remember("oak", id="a")
            use(memory)  # imports what the other user may be unable to read
        before = path.read_bytes()
        path.chmod(file_mode)
        path.parent.chmod(folder_mode)
        assert fork(child).wait() == 0
        assert path.read_bytes() == before


@pytest.mark.parametrize("checked_at_opening", [True, False])
def test_random_damage_raises_only_our_errors(path, rounds, monkeypatch, checked_at_opening):
    if not checked_at_opening:
        monkeypatch.setattr(database, "_CHECKED_WHOLE_BYTES", 0)
    with opened(path) as memory:
        memory.remember_many({"text": f"note {n}", "id": str(n)} for n in range(150))
        memory.observe([say("I live in Berlin.", "m")])
    whole, refused = path.read_bytes(), 0
    used = [place for place, byte in enumerate(whole) if byte]
    for seed in range(rounds(30, 600)):
        rng, damaged = random.Random(seed), bytearray(whole)
        start, size = rng.choice(used), rng.choice([1, 8, 512, 8192])
        damaged[start : start + size] = rng.choice([bytes, rng.randbytes])(size)
        path.write_bytes(damaged)
        try:
            with opened(path) as memory:
                memory.list(), memory.recall("note"), memory.remember("oak"), memory.forget("m", "7")
        except TextMemoryError:
            refused += 1
    assert refused


def test_a_torn_log_costs_only_the_write_that_was_torn(path, fork):
    """What a power cut leaves of a commit that had not been synced."""

    def child():
        memory = opened(path)
        memory.remember("oak")
        memory.remember_many(["ash"] * 50)
        os._exit(0)

    assert fork(child).wait() == 0
    log = Path(f"{path}-wal")
    os.truncate(log, log.stat().st_size - 100)
    with opened(path) as memory:
        assert texts(memory.list()) == ["oak"]


@pytest.mark.parametrize("erase", [lambda user: user.forget("m"), lambda user: user.clear()])
def test_erasure_reaches_every_field_and_the_vectors(path, erase):
    with opened(path) as memory:
        user, text = memory.collection("alice"), f"I live in {SECRET.title()}."
        user.observe([say(text, "m", name=f"{SECRET} jr")], metadata={SECRET: SECRET})
        user.update("m", description=SECRET, category=SECRET)
        vector = memory._engine.store.entries("alice", ["m"])["m"].vectors[0].tobytes()
        for present in (True, False):
            data = b"".join(file.read_bytes() for file in path.parent.iterdir())
            assert (SECRET.encode() in data.lower(), vector in data) == (present, present)
            erase(user)


@pytest.mark.parametrize("later", ["remember", "forget", "close"])
def test_erasure_that_a_reader_holds_up_is_finished_later(path, fork, monkeypatch, caplog, later):
    monkeypatch.setattr(database, "SCRUB_WAIT", 0.01)
    with opened(path) as memory, opened(path) as other:
        memory.remember(SECRET, id="a")
        with long_read(path, fork):
            assert other.count() == 1  # and with its connection open, SQLite keeps the log at a close
            assert memory.forget("a") == 1
            assert other.get("a") is None
            assert "erased text" in caplog.text
        {"remember": lambda: memory.remember("oak"), "forget": lambda: other.forget("a"), "close": memory.close}[
            later
        ]()
        assert not on_disk(path, SECRET)


def test_a_writer_that_waits_too_long_is_told_why(path, monkeypatch):
    monkeypatch.setattr(database, "WRITE_WAIT", 0.05)
    with opened(path) as memory, closing(sqlite3.connect(path)) as other:
        memory.remember("oak")
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="another process"):
            memory.remember("ash")
        assert texts(memory.search("oak")) == ["oak"]
