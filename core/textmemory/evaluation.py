"""Measuring on labelled chats how much of what a model needs is in its block, beside a plain vector store."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from statistics import mean
from typing import Annotated, Any, Literal
from unicodedata import normalize

from pydantic import BaseModel, BeforeValidator, Field

from textmemory import Failure, Hit, TextMemory
from textmemory.errors import InvalidInputError
from textmemory.support import checks
from textmemory.text.quoting import quoted
from textmemory.text.tokens import estimate_tokens
from textmemory.transfer.importers.input_file import GzippedFile, InputFile, blaming
from textmemory.transfer.importers.json_values import values

OURS, FILLED, TOP_4 = "textmemory", "vector store", "vector store, top 4"

_SHORTEST_LINE = 10  # tokens, by which a budget says how many of the nearest turns could fit

_Text = Annotated[str, Field(pattern=r"\S")]
_Spellings = Annotated[list[_Text], Field(min_length=1), BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


class Turn(BaseModel, coerce_numbers_to_str=True):
    role: Literal["user", "assistant"]
    text: str
    session: str | None = None
    time: datetime | None = None
    speaker: str | None = None


class Probe(BaseModel, coerce_numbers_to_str=True):
    text: _Text
    needs: list[_Spellings]
    avoid: list[_Text] = []
    recent: list[dict[str, Any]] = []
    time: datetime | None = None


class Chat(BaseModel, coerce_numbers_to_str=True):
    id: str
    turns: list[Turn] = Field(min_length=1)
    probes: list[Probe]


@dataclass(frozen=True, slots=True)
class Trial:
    """What one system gave for one probe."""

    system: str
    chat: str
    probe: str
    needed: int
    missed: list[str]
    avoided: int
    """How many texts were to be left out."""
    leaked: list[str]
    tokens: int


@dataclass(frozen=True, slots=True)
class Score:
    """Means over the probes. A share is from 0 to 1, or None if no probe asks for it."""

    given: float | None
    left_out: float | None
    tokens: float


def read_chats(path: Path, encoding: str | None = None) -> list[Chat]:
    """From JSON or JSON Lines, gzipped or not. A chat with no id is named by its place."""
    file = InputFile(path, encoding=encoding)
    if file.start.startswith(b"\x1f\x8b"):
        file = GzippedFile(path, encoding=encoding)
    chats: list[Chat] = []
    with blaming(path.name):
        for line, value in values(file.text if file.size else ""):
            with blaming(line):
                for each in value if isinstance(value, list) else [value]:
                    if not isinstance(each, dict):
                        raise InvalidInputError('A chat must be an object with "turns" and "probes".')
                    chats.append(checks.validated(Chat, {"id": len(chats) + 1, **each}, "chat"))
        if not any(chat.probes for chat in chats):
            raise InvalidInputError("It has no probes, so there is nothing to measure.")
    return chats


def evaluate(
    memory: TextMemory, chats: Sequence[Chat], budgets: Sequence[int], progress: Callable[[int, int], None] | None
) -> tuple[dict[int, list[Trial]], list[Failure]]:
    """The trials at each budget, and the extractions that failed. `memory` is scratch: it is cleared for each chat."""
    trials: dict[int, list[Trial]] = {budget: [] for budget in budgets}
    failures: list[Failure] = []
    report = progress or (lambda done, total: None)
    done, total = 0, sum(len(chat.turns) + len(chat.probes) for chat in chats)

    for chat in chats:
        with blaming(f"Chat {chat.id}"):
            memory.clear()
            for session, some in groupby(enumerate(chat.turns), key=lambda each: each[1].session):
                messages = [_message(index, turn) for index, turn in some]
                failures += memory.observe(messages, session=session).result().failed
                done += len(messages)
                report(done, total)
            for probe in chat.probes:
                for budget in budgets:
                    trials[budget] += _trials(memory, chat, probe, budget)
                done += 1
                report(done, total)
    return trials, failures


def scores(trials: Sequence[Trial]) -> dict[str, Score]:
    def score(some: Sequence[Trial]) -> Score:
        given = [1 - len(each.missed) / each.needed for each in some if each.needed]
        clean = [float(not each.leaked) for each in some if each.avoided]
        return Score(mean(given) if given else None, mean(clean) if clean else None, mean(t.tokens for t in some))

    systems = dict.fromkeys(each.system for each in trials)
    return {system: score([each for each in trials if each.system == system]) for system in systems}


def _message(index: int, turn: Turn) -> dict[str, Any]:
    name = turn.speaker if turn.speaker != turn.role else None
    return {"id": f"t{index}", "role": turn.role, "content": turn.text, "name": name, "at": turn.time}


def _trials(memory: TextMemory, chat: Chat, probe: Probe, budget: int) -> Iterator[Trial]:
    at = probe.time or chat.turns[-1].time or datetime.now(UTC)
    nearest = memory.search(probe.text, max(budget // _SHORTEST_LINE, 100), filter={"@origin": "turn"})
    blocks = {
        OURS: memory.context(probe.text, at=at, recent=probe.recent, max_tokens=budget),
        FILLED: _filled(nearest, budget),
        TOP_4: _filled(nearest[:4], budget),
    }
    for system, block in blocks.items():
        missed = [item[0] for item in probe.needs if not any(_has(block, spelling) for spelling in item)]
        leaked = [text for text in probe.avoid if _has(block, text)]
        yield Trial(
            system, chat.id, probe.text, len(probe.needs), missed, len(probe.avoid), leaked, estimate_tokens(block)
        )


def _has(block: str, text: str) -> bool:
    """A block escapes quotation marks and joins lines, so a text that has any is looked for in that form."""
    is_escaped = (escaped := quoted(text)[1:-1]) != text.strip()
    return normalize("NFC", escaped if is_escaped else text).lower() in normalize("NFC", block).lower()


def _filled(hits: Iterable[Hit], budget: int) -> str:
    """The nearest turns that fit, dated and attributed as ours are."""
    lines = []
    for record in (hit.record for hit in hits):
        line = f"- {record.local_at.date()} {record.speaker or record.role}: {quoted(record.text)}\n"
        if (cost := estimate_tokens(line)) <= budget:
            lines.append(line)
            budget -= cost
    return "".join(lines)
