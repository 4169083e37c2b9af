"""Time and peak memory at 10,000, 100,000 and 1,000,000 records, with 500 in each collection. Linux only."""

import argparse
import multiprocessing
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import workload
from textmemory import OnnxEmbedder, TextMemory
from workload import median_ms, seconds

EACH = 500
CACHE_MB = 256


def fill(location: str, users: range, each: int = EACH) -> None:
    with TextMemory(location, embedder=OnnxEmbedder()) as memory:
        for user in users:
            pairs = zip(workload.sentences(each, user), workload.vectors(each, user), strict=True)
            memory.collection(f"user-{user}").remember_many({"text": text, "vector": vector} for text, vector in pairs)


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _warm() -> None:
    """Load the model and the libraries, whose cost is the same for every store."""
    with TextMemory() as memory:
        memory.remember("warm")
        memory.recall("warm")


def load(path: str, users: int) -> dict[str, float]:
    workload.vectors(1)
    return {"Load (s)": seconds(lambda: fill(path, range(users))), "Peak while loading (MB)": megabytes("VmHWM")}


def use(path: str, users: int) -> dict[str, float]:
    _warm()
    questions, opened = workload.questions(users), []
    figures = {"File (MB)": Path(path).stat().st_size / 2**20, "Process before opening (MB)": megabytes("VmRSS")}
    figures["Open (ms)"] = 1000 * seconds(lambda: opened.append(TextMemory(path, cache_mb=CACHE_MB)))

    def recall(user: int) -> None:
        opened[0].collection(f"user-{user}").recall(questions[user], 10)

    figures["A user's first recall (ms)"] = median_ms(recall, range(users))
    figures["A later recall (ms)"] = median_ms(recall, range(users - 20, users))
    return figures | {f"Peak after every user has recalled, cache_mb={CACHE_MB} (MB)": megabytes("VmHWM")}


def one_collection(path: str) -> tuple[float, float]:
    _warm()
    before, memory = megabytes("VmRSS"), TextMemory(path)
    memory.collection("user-0").recall("Who sold the piano?")
    memory.flush()
    return megabytes("VmRSS") - before, megabytes("VmHWM") - before


def in_new_process(work: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    sizes, columns = parser.parse_args().sizes, []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/memory.db"
            columns.append(in_new_process(load, path, size // EACH) | in_new_process(use, path, size // EACH))
    print("| Records |", " | ".join(f"{size:,}" for size in sizes), "|\n" + "|---" * (len(sizes) + 1) + "|")
    for name in columns[0] if columns else ():
        print(f"| {name} |", " | ".join(f"{column[name]:,.1f}" for column in columns), "|")

    with tempfile.TemporaryDirectory() as folder:
        in_new_process(fill, f"{folder}/memory.db", range(1), 100_000)
        held, peak = in_new_process(one_collection, f"{folder}/memory.db")
    raw = 100_000 * 384 * 4 / 2**20
    print(f"\nOne collection of 100,000, with {raw:.0f} MB of vectors, holds {held:.0f} MB and peaks at {peak:.0f} MB.")


if __name__ == "__main__":
    main()
