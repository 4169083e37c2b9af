"""Reading the training data. README.md gives its format."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
LABELS = "name limit diet health rule people home work project like owns habit plan event about quoted"
_MARK = re.compile(r"\[\[(\w+)(?:@([^:!\]]+))?(!)?: ?(.*?)\]\](?!\])", re.DOTALL)


class Mark(NamedTuple):
    label: str
    key: str | None
    changes: bool
    start: int
    end: int


class Message(NamedTuple):
    text: str
    before: str
    marks: list[Mark]


class Chat(NamedTuple):
    file: str
    messages: list[Message]

    @property
    def language(self) -> str:
        return self.file[:2]


class Request(NamedTuple):
    file: str
    intent: str
    follows_up: bool
    text: str


def chats() -> Iterator[Chat]:
    for file in sorted(HERE.glob("chats/*.txt")):
        for block in re.split(r"(?m)^# .*\n", file.read_text("utf-8")):
            if messages := [_message(line) for line in block.splitlines() if line.strip()]:
                yield Chat(file.stem, messages)


def requests() -> Iterator[Request]:
    for file in sorted(HERE.glob("messages/*.txt")):
        for line in filter(str.strip, file.read_text("utf-8").splitlines()):
            label, _, text = line.partition(" ")
            yield Request(file.stem, label.rstrip("+"), label.endswith("+"), text.replace("\\n", "\n"))


def _message(line: str) -> Message:
    before, _, marked = line.replace("\\n", "\n").rpartition(" >> ")
    text, marks, done = "", [], 0
    for mark in _MARK.finditer(marked):
        if mark[1] not in LABELS.split():
            raise ValueError(f"Unknown label in: {line}")
        text += marked[done : mark.start()]
        marks.append(Mark(mark[1], mark[2], bool(mark[3]), len(text), len(text) + len(mark[4])))
        text, done = text + mark[4], mark.end()
    return Message(text + marked[done:], before, marks)
