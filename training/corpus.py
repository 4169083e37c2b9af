"""Reading the training data. README.md gives its format."""

import gzip
import json
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from textmemory.language.tagger import LABELS

HERE = Path(__file__).parent
PROBED_AT = datetime(2026, 11, 20, 12)

_MARK = re.compile(r"\[\[(\w+)(?:@([^:!^\]]+))?(!)?(\^)?: ?(.*?)\]\](?!\])", re.DOTALL)
_ROLES = {"U": "user", "A": "assistant"}


class Mark(NamedTuple):
    label: str
    start: int
    end: int
    needs_context: bool = False
    changes: bool = False
    key: str | None = None


class Message(NamedTuple):
    role: str
    text: str
    marks: tuple[Mark, ...] = ()
    before: str = ""
    """The assistant's message that it follows."""
    session: int = 0
    at: datetime | None = None
    borrowed: str = ""
    """The user's message before it, if that has quoted words."""


class Probe(NamedTuple):
    category: str
    text: str
    recent: list[dict[str, str]]
    needs: list[list[str]]
    avoid: list[str]


class Chat(NamedTuple):
    language: str
    file: str
    messages: list[Message]
    probes: list[Probe]

    @property
    def is_held_out(self) -> bool:
        """From the tagger. The block's score is fitted on the chats with probes, and must see its real mistakes."""
        return self.file == "probes" or (self.file != "years" and crc32(self.messages[0].text.encode()) % 12 == 0)


class Request(NamedTuple):
    language: str
    intent: str
    follows_up: bool
    text: str


def chats() -> Iterator[Chat]:
    for file in sorted(set(HERE.glob("*/*.txt")) - {*HERE.glob("*/messages.txt"), HERE / "other/pair-forms.txt"}):
        for block in re.split(r"(?m)^# .*\n", file.read_text("utf-8")):
            if (chat := _chat(file, block)).messages:
                yield chat


def requests() -> Iterator[Request]:
    for file in sorted(HERE.glob("*/messages.txt")):
        for line in file.read_text("utf-8").splitlines():
            label, _, text = line.partition(" ")
            yield Request(file.parent.name, label.rstrip("+"), label.endswith("+"), text.replace("\\n", "\n"))


def public_chats(folder: Path) -> Iterator[Chat]:
    """What people typed: the messages that en/public.tsv labels, and the tasks and commands, which hold no fact."""
    labelled: dict[str, dict[int, tuple[Mark, ...]]] = {}
    for id, turn, *marks in (line.split("\t") for line in (HERE / "en/public.tsv").read_text().splitlines()):
        labelled.setdefault(id, {})[int(turn)] = tuple(
            Mark(label.rstrip("^"), int(start), int(end), label.endswith("^"))
            for label, start, end in map(str.split, marks)
        )
    # Every sixth command is left for measuring.
    commands = [(n, row) for n, row in enumerate(rows(folder / "facts/requests.jsonl.gz")) if n % 6]
    sets = {"commands": [{"id": f"request-{n}", "turns": [row | {"role": "user"}]} for n, row in commands]}
    sets |= {name: rows(folder / f"typed/fit/{name}.jsonl.gz") for name in ("laps", "tasks", "writing")}
    for name, found in sets.items():
        for chat in found:
            marks, texts = labelled.get(chat["id"], {}), ["", *(turn["text"] for turn in chat["turns"])]
            messages = [
                Message("user", turn["text"], marks.get(index, ()), texts[index])
                for index, turn in enumerate(chat["turns"])
                if turn["role"] == "user" and turn["text"].strip() and (index in marks or name != "laps")
            ]
            yield Chat("en", name, messages, [])


def rows(path: Path) -> list[Any]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def _chat(file: Path, block: str) -> Chat:
    chat, recent, session, at = Chat(file.parent.name, file.stem, [], []), [], 0, None
    for line in filter(str.strip, block.split("\n")):
        kind, _, text = line.replace("\\n", "\n").partition(" ")
        if kind == "S":
            session, at = session + 1, datetime.fromisoformat(text)
        elif kind in ("RU", "RA"):
            recent.append({"role": _ROLES[kind[1]], "content": text})
        elif kind == "P":
            category, *said, needs, avoid = (part.strip() for part in text.split("|"))
            avoided = [way for item in _items(avoid) for way in item]
            chat.probes.append(Probe(category, "|".join(said), recent, _items(needs), avoided))
            recent = []
        else:
            last, at = chat.messages[-1:], at and at + timedelta(seconds=40)
            before = last[0].text if last and (last[0].role, last[0].session) == ("assistant", session) else ""
            earlier = [each for each in chat.messages[-2:] if (each.role, each.session) == ("user", session)][-1:]
            borrowed = "".join(each.text for each in earlier if any(mark.label == "quoted" for mark in each.marks))
            chat.messages.append(Message(_ROLES[kind], *_unmarked(text), before, session, at, borrowed))
    return chat


def _items(listed: str) -> list[list[str]]:
    return [[way.strip() for way in item.split("/") if way.strip()] for item in listed.split(";") if item.strip()]


def _unmarked(marked: str) -> tuple[str, tuple[Mark, ...]]:
    text, marks, done = "", [], 0
    for mark in _MARK.finditer(marked):
        label, key, changes, needs_context, words = mark.groups()
        if label not in LABELS:
            raise ValueError(f"Unknown label in: {marked}")
        text += marked[done : mark.start()]
        marks.append(Mark(label, len(text), len(text) + len(words), bool(needs_context), bool(changes), key))
        text, done = text + words, mark.end()
    return text + marked[done:], tuple(marks)
