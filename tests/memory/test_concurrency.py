import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from stubs import TURNS, Faulty, Seeded, say, texts
from textmemory import HashEmbedder, StoreError, TextMemory


def start(path, code):
    opening = "import os, sys, textmemory as t; memory = t.TextMemory(sys.argv[1], embedder=t.HashEmbedder())\n"
    return subprocess.Popen([sys.executable, "-c", opening + code, path])


@pytest.mark.parametrize("on_file", [False, True])
def test_threads_write_while_others_search(path, on_file):
    done = threading.Event()

    def write(thread):
        for n in range(50):
            memory.remember(f"note {thread}-{n}", id=f"{thread}-{n}")

    def search():
        while not done.wait(0.002):
            assert all(hit.record.text == f"note {hit.record.id}" for hit in memory.search_hybrid("note"))

    with TextMemory(path if on_file else None, embedder=HashEmbedder()) as memory, ThreadPoolExecutor(10) as pool:
        searches = [pool.submit(search) for _ in range(2)]
        try:
            list(pool.map(write, range(8)))
        finally:
            done.set()
        assert [search.result() for search in searches] == [None, None]
        assert sorted(record.sequence for record in memory.list()) == list(range(400))
        assert len(memory.search("note", 1000)) == 400


def test_a_write_is_seen_by_others_even_if_its_process_dies(path):
    with TextMemory(path, embedder=HashEmbedder()) as memory:
        memory.remember("slate", id="old")
        assert memory.search("quartz")
        assert start(path, "memory.forget('old'); memory.remember('quartz'); os._exit(0)").wait() == 0
        assert texts(memory.search("quartz")) == texts(memory.search_hybrid("quartz", alpha=0)) == ["quartz"]
        memory.remember("mica")
    with TextMemory(path, embedder=HashEmbedder()) as memory:
        assert texts(memory.search("mica")) == ["mica", "quartz"]


def test_processes_create_and_fill_one_file_together(path):
    writers = [start(path, "for n in range(20): memory.remember(f'note {n}')") for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    with TextMemory(path) as memory:
        assert [record.sequence for record in memory.list()] == list(range(60))


def test_one_message_observed_twice_at_once_is_stored_once(path):
    barrier = threading.Barrier(2, timeout=30)

    def meet(vectors):
        barrier.wait()
        return vectors

    def observe(_):
        with TextMemory(path, embedder=Faulty("hello", meet)) as memory:
            return len(memory.observe([say("hello", "m")]).result().turns), memory.count(filter=TURNS)

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(observe, range(2))) == [(0, 1), (1, 1)]


def test_closing_under_a_writer_keeps_what_was_acknowledged(path):
    memory, stored, started = TextMemory(path, embedder=Seeded()), [], threading.Event()

    def write():
        while True:
            stored.append(memory.remember("note"))
            started.set()

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        started.wait(30)
        memory.close()
        assert isinstance(writer.exception(), StoreError)
    with TextMemory(path) as memory:
        assert memory.list() == stored


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_uses_its_parents_memory(path):
    with TextMemory(path, embedder=Seeded()) as memory:
        memory.remember("parent")
        memory.search("parent")
        child = multiprocessing.get_context("fork").Process(
            target=lambda: memory.remember(f"child of {memory.search('parent')[0].record.text}"), daemon=True
        )
        child.start()
        child.join(60)
        assert texts(memory.search("child of parent", 1)) == ["child of parent"]
