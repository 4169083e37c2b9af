"""All that the command prints: results on stdout, and everything else on stderr."""

from __future__ import annotations

import dataclasses
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any

from rich.console import Console as RichConsole
from rich.progress import BarColumn, Progress

from textmemory.cli import layout
from textmemory.cli.credentials import redacted, secrets_in
from textmemory.errors import TextMemoryError

if TYPE_CHECKING:
    from textmemory import Record

COLUMNS = ("ID", "DATE", "ORIGIN", "TEXT")


class CommandError(TextMemoryError):
    """The command could not do what was asked."""


class Console:
    """With `as_json`, stdout gets only what is given to `result`. Without, only what is given to `say` and `table`."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.as_json = False
        self._secrets = secrets_in(arguments)

    def result(self, value: object) -> None:
        if self.as_json:
            _write([json.dumps(value, default=_plain)])  # in ASCII, which no terminal takes for a command

    def say(self, *texts: str, label: str = "") -> None:
        """Print each text on a line of its own, wrapped so that it hangs from the label."""
        width = _width()
        for text in () if self.as_json else texts:
            first, *rest = layout.wrap(layout.harmless(text), width and max(width - len(label), 2))
            _write([(label + first).rstrip(), *(" " * len(label) + line for line in rest)])

    def table(self, header: Sequence[str], rows: Sequence[layout.Row]) -> None:
        if rows and not self.as_json:
            _write(layout.table(header, rows, _width()))

    def records(self, records: Sequence[Record], *, if_none: str = "", **columns: Callable[[Record], str]) -> None:
        """Give records as the result, and as a table that starts with any further `columns`."""
        if if_none and not records:
            self.note(if_none)
        self.result(records)
        rows = [layout.Row([*(cell(record) for cell in columns.values()), *cells(record)]) for record in records]
        self.table([*map(str.upper, columns), *COLUMNS], rows)

    def count(self, verb: str, count: int) -> None:
        """Give as the result how many records were erased, copied and so on."""
        self.result({verb: count})
        self.say(f"{verb.capitalize()} {counted(count, 'record')}.")

    def note(self, message: str, *, end: str = "\n") -> None:
        line = layout.harmless(" ".join(redacted(message, self._secrets).split()))
        sys.stderr.write(line + end)
        sys.stderr.flush()

    def error(self, message: str) -> None:
        self.note(f"textmemory: error: {message}")

    def confirm(self, action: str) -> None:
        """Raise unless a person at a terminal agrees."""
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise CommandError(f"This would {action}. There is no terminal to ask at, so add --yes to go ahead.")
        self.note(f"This will {action}. Go ahead? [y/N]", end=" ")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise CommandError("Not confirmed, so nothing was changed.")

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None] | None]:
        """A callback that keeps a count and a bar on one line of the terminal, or None where there is no terminal."""
        if not sys.stderr.isatty():
            yield None
            return

        stderr = RichConsole(stderr=True, markup=False)
        columns = ("{task.description}", BarColumn())
        with Progress(*columns, console=stderr, transient=stderr.is_interactive, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=None)

            def show(done: int, total: int) -> None:
                share = f" of {total:,} ({done / total:.0%})" if total else ""
                bar.update(task, description=f"{label} {done:,}{share}", completed=done, total=total or None)

            yield show


def cells(record: Record) -> tuple[str, ...]:
    """What a record has under `COLUMNS`."""
    who = record.speaker or (record.role if record.origin == "turn" else None)
    return record.id, record.local_at.date().isoformat(), record.origin, f"{who}: {record.text}" if who else record.text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _width() -> int | None:
    """None for a pipe or a file, where a row is better left whole on one line."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() or os.environ.get("COLUMNS") else None


def _write(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)
    sys.stdout.flush()


def _plain(value: Any) -> object:
    """What JSON is to have for one of the library's values."""
    if isinstance(value, datetime):
        return value.isoformat()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude={"sequence", "position", "utc_offset", "embedded", "extra"})
    return dict(value)
