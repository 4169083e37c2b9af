"""Our own export, which `TextMemory.load` reads."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import TYPE_CHECKING

from textmemory.embedding.records import Progress
from textmemory.transfer.importers.input_file import InputFile
from textmemory.transfer.importers.plan import Imported

if TYPE_CHECKING:
    from textmemory.memory import TextMemory

_HEADER = re.compile(r'\s*\{[^\n]*"format"\s*:\s*"textmemory"')


def matches(source: InputFile) -> bool:
    head = source.head()
    return bool(_HEADER.match(head)) and '"messages"' not in head.lstrip().partition("\n")[0]


def load(memory: TextMemory, source: InputFile, progress: Progress | None) -> Imported:
    memory.load(source.path, progress=progress)
    counts: Counter[str] = Counter()
    collections = set()
    with source.path.open(encoding=source.unicode_form()) as file:
        for line in filter(str.strip, file):
            if "record" in (fields := json.loads(line.lstrip("\ufeff"))):
                counts[fields["record"].get("origin", "note")] += 1
                collections.add(fields["collection"] if memory._is_root else memory.name)
    return Imported(format="textmemory", counts=dict(counts), collections=tuple(sorted(collections)))
