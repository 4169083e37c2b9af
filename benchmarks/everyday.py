"""Measure how much of what a model needs is in the block that it is given, beside a vector store with the same budget.

The chats in data/ are model-labelled. The vector store has the same embedder, and fills the budget with the nearest
turns, dated and attributed as ours are.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from histories import History, everyday_sets, observe, rows, table
from textmemory import Hit, TextMemory
from textmemory.adapters import estimate_tokens

BUDGETS = (1000, 300)
TURNS = {"@origin": "turn"}
CROWD = 300  # turns


def filled(hits: list[Hit], budget: int) -> str:
    lines = []
    for record in (hit.record for hit in hits):
        line = f"- {record.at.date()} {record.role}: {json.dumps(record.text, ensure_ascii=False)}\n"
        if (cost := estimate_tokens(line)) <= budget:
            lines.append(line)
            budget -= cost
    return "".join(lines)


def figures(person: TextMemory, history: History) -> Iterator[tuple[str, str, float]]:
    for probe in history["probes"]:
        hits = person.search(probe["text"], 100, filter=TURNS)
        blocks = {"Vector store, top 4": filled(hits[:4], BUDGETS[0])}
        for budget in BUDGETS:
            blocks[f"Vector store, {budget:,} tokens"] = filled(hits, budget)
            options = {"at": probe["time"], "recent": probe["recent"], "max_tokens": budget}
            blocks[f"textmemory, {budget:,} tokens"] = person.context(probe["text"], **options)
        for name, block in blocks.items():
            found = [any(way.lower() in block.lower() for way in item) for item in probe["needs"]]
            if found:
                yield "Needed items given", name, mean(found)
            else:
                yield (
                    "Private or borrowed text left out",
                    name,
                    not any(text.lower() in block.lower() for text in probe["avoid"]),
                )


def crowd(folder: Path) -> list[dict[str, Any]]:
    """Real one-off requests and their replies, to come before each chat."""
    histories = rows(folder / "recall/prefeval.jsonl.gz")
    stated = {question["answer"] for history in histories for question in history["questions"]}
    turns = [turn for turn in histories[0]["turns"] if turn["text"] not in stated][:CROWD]
    return [t | {"id": f"c{t['id']}", "session": f"c{t['session']}", "time": "2025-06-01T12:00:00"} for t in turns]


def plot(given: dict[str, dict[str, float]], path: Path) -> None:
    import matplotlib.pyplot as plt

    sets = [name for name in next(iter(given.values())) if not name.startswith("fresh")]
    figure, panels = plt.subplots(1, len(sets), figsize=(2.2 * len(sets) + 1.5, 2.4), layout="constrained", sharey=True)
    names = sorted(given, key=lambda name: ("top" not in name, "1,000" in name, name.startswith("text")))
    for axes, title in zip(panels, sets, strict=True):
        colours = ["#1667c4" if name.startswith("text") else "#9aa0a8" for name in names]
        axes.bar_label(axes.barh(names, [given[name][title] for name in names], color=colours), fmt="%.0f", padding=2)
        axes.set(xlim=(0, 105), xticks=[], title=title)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel("Share of what the model needs that is in its prompt (%)", fontsize=10)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedder")
    parser.add_argument("--public", type=Path, help="a folder with recall/prefeval.jsonl.gz, to add crowded chats")
    parser.add_argument("--plot", type=Path, help="where to save a chart")
    args = parser.parse_args()
    sets, results = everyday_sets(), defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    if args.public:
        for name in ("everyday", "long"):
            sets[f"{name}, crowded"] = [
                h | {"turns": crowd(args.public) + h["turns"]} for h in sets[f"{name}, English"]
            ]
    for name, histories in sets.items():
        for history in histories:
            with TextMemory(embedder=args.embedder) as person:
                for title, row, value in figures(observe(person, history["turns"]), history):
                    results[title][row][name].append(value)
    for title, found in results.items():
        percent = {row: {name: 100 * mean(values) for name, values in some.items()} for row, some in found.items()}
        print(table(title, percent))
        if args.plot and title == "Needed items given":
            plot(percent, args.plot)


if __name__ == "__main__":
    main()
