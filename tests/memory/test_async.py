import asyncio
import inspect
import threading

import pytest

from stubs import Faulty, ids, say
from textmemory import HashEmbedder, InvalidInputError, StoreError, TextMemory


def test_every_method_with_io_has_a_twin():
    methods = {name: method for name, method in vars(TextMemory).items() if callable(method) and name[0] != "_"}
    for name, method in methods.items():
        if name != "collection" and not inspect.iscoroutinefunction(method):
            assert inspect.iscoroutinefunction(methods[f"a{name}"])
            assert inspect.signature(methods[f"a{name}"]) == inspect.signature(method)


async def test_twins_do_what_their_methods_do():
    async with TextMemory(embedder=HashEmbedder()) as memory:
        alice = memory.collection("alice")
        await asyncio.gather(*(alice.aremember(f"note {n}", id=str(n)) for n in range(20)))
        assert ids((await (await alice.aobserve([say("hello", "m")])).aresult()).turns) == ["m"]
        assert await alice.asearch("note 7") == alice.search("note 7")
        assert await alice.aforget("7") == 1
        assert await memory.acollections() == ["alice"]
        with pytest.raises(InvalidInputError):
            await alice.aremember("")
    with pytest.raises(StoreError):
        await alice.alist()


async def test_the_loop_runs_while_the_embedder_works():
    entered, released = threading.Event(), threading.Event()

    def hold(vectors):
        entered.set()
        assert released.wait(30)
        return vectors

    async with TextMemory(embedder=Faulty("slow", hold)) as memory:
        write = asyncio.create_task(memory.aremember("slow"))
        await asyncio.to_thread(entered.wait, 30)
        assert await memory.acount() == 0
        released.set()
        assert [await write] == await memory.alist()


async def test_an_async_method_calls_a_subclasss_own():
    class Deaf(TextMemory):
        def recall(self, query, k=5, **options):
            return ["overridden"]

    with Deaf(embedder=HashEmbedder()) as memory:
        assert await memory.arecall("anything") == ["overridden"]
