"""Private files, and one user who must not hold up the others."""

import asyncio
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stubs import Seeded, facts, say, texts
from textmemory import HashEmbedder, InvalidInputError, TextMemory
from textmemory.stores.sqlite import rows
from textmemory.text import terms


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_new_files_are_private_and_old_ones_keep_their_mode(path):
    new, old, link = (path.with_name(name) for name in ("new.jsonl", "old.jsonl", "link.jsonl"))
    with TextMemory(path, embedder=HashEmbedder()) as memory:
        memory.remember("oak")
        memory.export(new)
        assert {mode(file) for file in path.parent.iterdir()} == {0o600}
        old.touch(0o640)
        link.symlink_to(old)
        memory.export(link)
    assert link.is_symlink() and mode(old) == 0o640 and old.read_text() == new.read_text()
    path.chmod(0o660)
    TextMemory(path).close()
    assert mode(path) == 0o660


@pytest.mark.parametrize("location", ["host=db user=app password=hunter2", Path("postgresql://app:hunter2@db/app")])
def test_a_database_address_is_not_taken_for_a_file(tmp_path, monkeypatch, location):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInputError, match="address") as refusal:
        TextMemory(location)
    assert "hunter2" not in str(refusal.value) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "write",
    [
        lambda memory: memory.observe([say("I moved to Munich.")]),
        lambda memory: memory.remember("one more"),
        lambda memory: memory.forget("m1"),
        lambda memory: memory.forget(filter={"@text": {"$contains": "note 299"}}),
        lambda memory: memory.forget("m1", mentions=True),
    ],
)
def test_a_collection_is_not_read_through_under_the_write_lock(path, monkeypatch, write):
    with TextMemory(path, embedder=HashEmbedder()) as memory:
        memory.remember_many(f"note {n}" for n in range(500))
        memory.observe([say("I live in Bern."), say("I moved to Berlin.", "m1")])
    with TextMemory(path, embedder=HashEmbedder(), max_records=501) as memory:
        database, decode, locked = memory._scope.store._database, rows.decode, []
        monkeypatch.setattr(rows, "decode", lambda body: locked.append(database.is_writing) or decode(body))
        write(memory)
    assert 0 < sum(locked) < 100


def test_forget_lets_others_write_while_it_waits_for_a_long_read(path, monkeypatch):
    monkeypatch.setattr("textmemory.stores.sqlite.database.SCRUB_WAIT", 60)
    with TextMemory(path, embedder=HashEmbedder()) as memory, ThreadPoolExecutor(2) as pool:
        note = memory.remember("oak")
        with memory._scope.store.snapshot():
            memory.count()
            forgetting = pool.submit(memory.forget, note.id)
            while pool.submit(memory.count).result():
                pass
            pool.submit(memory.remember, "elm").result(30)
            assert not forgetting.done()
        assert forgetting.result() == 1


async def test_waiting_calls_leave_the_applications_threads_free():
    release = threading.Event()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    with TextMemory(embedder=HashEmbedder(), before_store=lambda records: release.wait(60) and records) as memory:
        writes = asyncio.gather(*(memory.aobserve([say("I have a dog called Rex.")]) for _ in range(4)))
        await asyncio.sleep(0)
        await asyncio.wait_for(asyncio.to_thread(release.set), 30)
        await writes
        assert len(facts(memory)) == 1


def test_a_large_and_a_tiny_collection_do_not_evict_each_other():
    with TextMemory(embedder=Seeded(1024), cache_mb=1) as memory:
        for name, size in (("large", 400), ("tiny", 2)):
            memory.collection(name).remember_many(f"note {n}" for n in range(size))
            memory.collection(name).search("note")
        assert list(memory._scope.store._catalogs._loaded) == ["large", "tiny"]


def test_a_huge_paste_is_embedded_at_its_ends_and_found_by_its_words():
    embedded = []

    class Counting(HashEmbedder):
        def embed(self, texts):
            embedded.extend(texts)
            return super().embed(texts)

    filler = "".join(f"INFO job {n} done. " for n in range(20_000))
    with TextMemory(embedder=Counting()) as memory:
        (turn,) = memory.observe([say(f"{filler} FATAL quorum lost on shard7. {filler}")]).turns
        assert len(embedded) < 100 and texts(memory.recall("quorum")) == [turn.text]
        assert "quorum lost on shard7" in memory.context("When was the quorum lost?")


def test_long_words_are_not_kept_in_the_term_cache():
    before = terms._remembered.cache_info().misses
    assert terms.terms("x1" * 5000) and terms._remembered.cache_info().misses == before


@pytest.mark.parametrize("engine", ["qdrant", "chroma"])
def test_a_new_folder_is_private(tmp_path, engine):
    TextMemory(f"{engine}://{tmp_path}/store", embedder=HashEmbedder()).close()
    assert mode(tmp_path / "store") == 0o700
