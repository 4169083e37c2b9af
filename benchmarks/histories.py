"""The evaluation data, and memories filled from it.

A data folder holds `recall/NAME.jsonl.gz`, one history a line; docs/recall.md gives the format and the sources.
"""

import argparse
import gzip
import json
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

from textmemory import Embedder, HashEmbedder, OnnxEmbedder, Record, SentenceTransformerEmbedder, TextMemory

History = dict[str, Any]


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds recall/NAME.jsonl.gz")
    parser.add_argument("--sets", nargs="*", help="only these sets")
    parser.add_argument(
        "--embedder", help="'hash', 'full' for the default model unquantized, or a sentence-transformers model"
    )
    return parser


def rows(path: Path) -> list[Any]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def everyday_sets() -> dict[str, list[History]]:
    """The model-labelled chats in data/. Nothing is fitted on them."""
    sets: dict[str, list[History]] = {}
    for path in sorted(Path(__file__).parent.glob("data/*.jsonl.gz")):
        for history in rows(path):
            group = "English" if history["language"] == "en" else "other languages"
            sets.setdefault(f"{path.name.split('.')[0]}, {group}", []).append(history)
    return sets


class Replay:
    """Stands in for a strong LLM, with the facts that one found in the chats. It replaces only what it is shown."""

    def __init__(self, histories: Iterable[History]) -> None:
        self._found = {turn["text"]: turn.get("llm", []) for history in histories for turn in history["turns"]}
        self.calls = 0

    def __call__(self, messages: list[dict[str, str]]) -> str:
        self.calls += 1
        asked = json.loads(messages[-1]["content"])
        facts = [dict(fact) for fact in self._found.get(asked["turn"], [])]
        for fact in facts:
            fact["replaces"] = [int(number) for number, known in asked["known"].items() if known in fact["replaces"]]
        return json.dumps({"facts": facts})


def load_sets(folder: Path, names: list[str] | None = None) -> dict[str, list[History]]:
    sets = {}
    for path in sorted(folder.glob("recall/*.jsonl.gz")):
        if not names or path.name.split(".")[0] in names:
            sets[path.name.split(".")[0]] = rows(path)
    if not sets:
        raise SystemExit(f"No recall/NAME.jsonl.gz in {folder}.")
    return sets


def embedder_named(model: str | None) -> Embedder:
    if model in (None, "full"):
        return OnnxEmbedder(quantized=model is None)
    return HashEmbedder() if model == "hash" else SentenceTransformerEmbedder(str(model))


def observe(memory: TextMemory, turns: list[dict[str, Any]]) -> TextMemory:
    for session, some in groupby(turns, key=lambda turn: turn["session"]):
        memory.observe([_message(turn) for turn in some], session=session).result()
    return memory


def _message(turn: dict[str, Any]) -> dict[str, Any]:
    name = turn["speaker"] if turn["speaker"] != turn["role"] else None
    return {"id": turn["id"], "role": turn["role"], "content": turn["text"], "name": name, "at": turn["time"]}


def turn_of(record: Record) -> str:
    """A hit counts for one turn only: itself, or the first turn that a fact came from."""
    return record.sources[0] if record.origin == "fact" else record.id


def share_found(question: dict[str, Any], ids: Iterable[str]) -> float:
    evidence = set(question["evidence"])
    return len(evidence.intersection(ids)) / len(evidence)


def table(title: str, rows: dict[str, dict[str, float]]) -> str:
    """Figures as a Markdown table."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [[title, *columns], ["---"] * (len(columns) + 1)]
    lines += [
        [name, *(f"{row[column]:.1f}" if column in row else "" for column in columns)] for name, row in rows.items()
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"
