"""Measure extraction and replacement: on the chats in data/ and, with --public, on the public sets in a folder.

With --llm, only the first turns of each English chat are used, and the LLM's own facts are listed.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from time import perf_counter
from typing import Any

from histories import History, Replay, everyday_sets, observe, rows, table
from textmemory import OllamaLLM, TextMemory

FACTS = {"@origin": "fact"}

Figures = Iterator[tuple[str, bool]]


def extraction(person: TextMemory, turns: list[dict[str, Any]]) -> Figures:
    facts = [version for fact in person.list(filter=FACTS) for version in person.history(fact.id)]
    kept = {turn for fact in facts for turn in fact.sources}
    replaced = {turn for fact in facts if fact.replaced_by for turn in fact.sources}
    changed = {old for turn in turns for old in turn.get("replaces", ())}
    for turn in turns:
        if turn.get("lasting"):
            yield "Lasting turns kept", turn["id"] in kept
        if turn["id"] in kept:
            yield "Kept turns that last", bool(turn.get("lasting"))
        if turn.get("replaces"):
            yield "Changes noticed", not replaced.isdisjoint(turn["replaces"])
        if turn.get("lasting") and turn["id"] not in changed:
            yield "True turns not replaced", turn["id"] not in replaced


def public(memory: TextMemory, folder: Path) -> Figures:
    def outcome(*said: tuple[str, str | None]) -> Any:
        memory.clear()
        messages = [{"role": role, "content": text, "at": f"2026-0{n}-01"} for n, (role, text) in enumerate(said, 1)]
        return memory.observe(messages).result()

    for row in rows(folder / "facts/msc.jsonl.gz")[::3]:
        found = bool(outcome(("assistant", row["context"]), ("user", row["text"])).added)
        yield from [("Multi-Session Chat: precision", bool(row["facts"]))] * found
        yield from [("Multi-Session Chat: recall", found)] * bool(row["facts"])
    histories = rows(folder / "recall/prefeval.jsonl.gz")
    stated = {question["answer"] for history in histories for question in history["questions"]}
    for text in stated | {turn["text"] for turn in histories[0]["turns"] if turn["role"] == "user"}:
        facts = outcome(("user", text)).added
        if text in stated:
            yield "Preferences kept", bool(facts)
        else:
            yield "Requests ignored", not facts
            yield "Requests with no standing fact", all(fact.importance != "high" for fact in facts)
    for row in rows(folder / "facts/requests.jsonl.gz")[::6]:
        yield "Commands ignored", not outcome(("user", row["text"])).added
    for row in rows(folder / "facts/changes.jsonl.gz"):
        found = bool(outcome(("user", row["old"]), ("user", row["new"])).replaced)
        yield ("Changes noticed", found) if row["replaces"] else ("True facts not replaced", not found)


def milliseconds_to_observe(memory: TextMemory, history: History) -> float:
    times = []
    for start in range(0, len(history["turns"]), 2):
        began = perf_counter()
        observe(memory, history["turns"][start : start + 2])
        times.append(1000 * (perf_counter() - began))
    return median(times)


def with_llm(llm: OllamaLLM, histories: list[History], turns: int) -> None:
    figures: Any = defaultdict(lambda: defaultdict(list))
    for history in histories:
        for name, model in (("Built in", None), (llm.name, llm)):
            with TextMemory(llm=model, background=False) as memory:
                said = history["turns"][: 2 * turns]
                outcome = memory.observe(
                    {"id": t["id"], "role": t["role"], "content": t["text"]} for t in said
                ).result()
                print(name, [fact.text for fact in outcome.added], *outcome.skipped, *outcome.failed, sep="\n  ")
                for figure, value in extraction(memory, said):
                    figures[name][figure].append(value)
    print(table("Extractor", percent(figures)))


def replayed(histories: list[History], embedder: str | None) -> None:
    figures: Any = defaultdict(lambda: defaultdict(list))
    for ask in ("always", "likely"):
        with TextMemory(embedder=embedder, llm=(llm := Replay(histories)), ask_llm=ask) as memory:
            for history in histories:
                person = observe(memory.collection(history["id"]), history["turns"])
                for figure, value in extraction(person, history["turns"]):
                    figures[ask][figure].append(value)
        turns = sum(turn["role"] == "user" for history in histories for turn in history["turns"])
        figures[ask]["Calls spared"] = [1 - llm.calls / turns]
    print(table("A strong LLM's recorded replies, with ask_llm", percent(figures)))


def percent(figures: dict[str, dict[str, list[bool]]]) -> dict[str, dict[str, float]]:
    return {row: {name: 100 * mean(values) for name, values in some.items()} for row, some in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedder")
    parser.add_argument("--public", type=Path, help="the folder that holds facts/ and recall/")
    parser.add_argument("--llm", nargs=2, metavar=("NAME", "URL"), help="a model, and its Ollama server")
    args = parser.parse_args()
    sets = everyday_sets()
    if args.llm:
        return with_llm(OllamaLLM(args.llm[0], base_url=args.llm[1]), sets["everyday, English"][:2], turns=7)
    figures: Any = defaultdict(lambda: defaultdict(list))
    with TextMemory(embedder=args.embedder) as memory:
        for name, histories in sets.items():
            for history in histories:
                person = observe(memory.collection(history["id"]), history["turns"])
                for figure, value in extraction(person, history["turns"]):
                    figures[name][figure].append(value)
        print(table("Chats", percent(figures)))
        print(f"One exchange takes {milliseconds_to_observe(memory, sets['everyday, English'][0]):.1f} ms.\n")
        replayed(sets["long, English"], args.embedder)
        figures.clear()
        for figure, value in public(memory, args.public) if args.public else ():
            figures[figure]["Percent"].append(value)
    return print(table("Public sets", percent(figures))) if figures else None


if __name__ == "__main__":
    main()
