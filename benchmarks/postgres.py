"""Recall on Postgres as the users grow from 20 to 2,000, with 500 records each. It needs an empty store."""

import argparse
import multiprocessing
import os
import random
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any
from unittest.mock import patch

import psycopg

import workload
from scale import EACH, fill
from textmemory import OnnxEmbedder, TextMemory
from textmemory.stores.postgres.address import parse
from workload import median_ms, seconds

QUESTIONS = workload.questions(200)


class Remembering(OnnxEmbedder):
    """Embeds each question once, so that the times are those of the store and the ranking."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[str, Any] = {}

    def embed_query(self, text: str) -> Any:
        if text not in self._known:
            self._known[text] = self.embed([text])[0]
        return self._known[text]


def warmed(url: str) -> TextMemory:
    memory = TextMemory(url, embedder=Remembering())
    for question in QUESTIONS:
        memory.collection("user-0").recall(question, 10)
    return memory


def one_user(url: str) -> dict[str, float]:
    with warmed(url) as memory:
        user = memory.collection("user-0")
        figures = {
            "One user's `recall`, median (ms)": median_ms(partial(user.recall, k=10), QUESTIONS),
            "One user's `search`, median (ms)": median_ms(partial(user.search, k=10), QUESTIONS),
        }
        with patch.object(psycopg.Cursor, "execute", autospec=True, side_effect=psycopg.Cursor.execute) as execute:
            for question in QUESTIONS:
                user.recall(question, 10)
        return figures | {"Statements per `recall`": execute.call_count / len(QUESTIONS)}


def client(url: str, users: int, duration: float, start: Any, seed: int) -> list[float]:
    rng, times = random.Random(seed), []
    with warmed(url) as memory:
        start.wait(600)
        end = time.monotonic() + duration
        while time.monotonic() < end:
            user = memory.collection(f"user-{rng.randrange(users)}")
            times.append(seconds(partial(user.recall, rng.choice(QUESTIONS), 10)))
    return times


def settle(url: str) -> float:
    """Do now what the server would do during the timing, and give the store's size in MB."""
    address = parse(url)
    with psycopg.connect(**address.parameters, autocommit=True) as db:
        db.execute("SELECT set_config('search_path', quote_ident(%s), false)", [address.schema])
        db.execute("VACUUM ANALYZE records, vectors, collections")
        [(size,)] = db.execute(
            """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
               WHERE relnamespace = current_schema::regnamespace AND relkind = 'r'"""
        )
    return float(size) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?", default=os.environ.get("TEXTMEMORY_TEST_POSTGRES"))
    parser.add_argument("--users", type=int, nargs="+", default=[20, 200, 2000])
    parser.add_argument("--clients", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=15)
    options = parser.parse_args()
    url, clients, sizes = options.url, options.clients, sorted(set(options.users))
    if not url:
        parser.error("give a URL, or run this through .ci/postgres")
    with TextMemory(url) as memory:
        if memory.collections():
            parser.error("the store is not empty; add ?schema=benchmark to the URL")

    context, columns = multiprocessing.get_context("spawn"), []
    with ProcessPoolExecutor(clients, context) as pool, context.Manager() as manager:
        for loaded, users in zip([0, *sizes], sizes, strict=False):
            began = time.perf_counter()
            list(pool.map(partial(fill, url), [range(loaded + n, users, clients) for n in range(clients)]))
            figures = {"Records": users * EACH, "Load of the added records (s)": time.perf_counter() - began}
            figures |= {"Tables and indexes (MB)": settle(url), **one_user(url)}
            print(f"{users:,} users: {figures}", file=sys.stderr)
            work = partial(client, url, users, options.seconds, manager.Barrier(clients))
            times = [1000 * each for some in pool.map(work, range(clients)) for each in some]
            cuts = statistics.quantiles(times, n=100)
            figures |= {f"{clients} clients, any user, p{n} (ms)": cuts[n - 1] for n in (50, 95, 99)}
            columns.append(figures | {f"{clients} clients, recalls a second": len(times) / options.seconds})
    print("| Users |", " | ".join(f"{users:,}" for users in sizes), "|\n" + "|---" * (len(sizes) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:,.1f}".removesuffix(".0") for column in columns), "|")


if __name__ == "__main__":
    main()
