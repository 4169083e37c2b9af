"""The commands on one collection's records."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from textmemory.cli.console import CommandError, Console, counted
from textmemory.cli.layout import Row
from textmemory.cli.opening import exists, llm, opened
from textmemory.errors import InvalidInputError, NotFoundError

if TYPE_CHECKING:
    from textmemory import Record, TextMemory

COLUMNS = ("ID", "DATE", "ORIGIN", "TEXT")
_SMALLEST_PART = 0.005  # anything less would show as 0.00


def add(args: Namespace, console: Console) -> None:
    text = _text(args)
    fields = ("id", "metadata", "description", "kind", "importance", "category", "at", "expires_at")
    with opened(args, create=True) as memory:
        record = memory.remember(text, **{name: getattr(args, name) for name in fields})
    console.result(record)
    console.say(record.id)


def edit(args: Namespace, console: Console) -> None:
    text = _text(args)
    with opened(args) as memory:
        _require(memory, [args.id])
        record = memory.update(args.id, text=text)
    console.result(record)
    console.table(COLUMNS, [Row(cells(record))])


def recall(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        hits = memory.recall(args.query, args.k, filter=args.filter, min_similarity=args.min_similarity, at=args.at)
        if not hits and exists(memory):
            console.note("No record matches.")
    console.result(hits)
    rows = [
        Row((f"{hit.score:.2f}", *cells(hit.record)), _why(hit.similarity, hit.explanation) if args.explain else "")
        for hit in hits
    ]
    console.table(("SCORE", *COLUMNS), rows)


def list_records(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        records = memory.list(filter=args.filter, limit=args.limit, offset=args.offset, newest_first=args.newest_first)
        _show(console, records, "" if records or not exists(memory) else "No record matches.")


def history(args: Namespace, console: Console) -> None:
    from textmemory.records.bookkeeping import state_of  # here, so that --help loads no pydantic

    with opened(args) as memory:
        _require(memory, [args.id])
        versions = memory.history(args.id)
    console.result(versions)
    console.table(("STATE", *COLUMNS), [Row((state_of(record) or "current", *cells(record))) for record in versions])


def forget(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        _require(memory, args.ids)
        if not args.ids and not args.yes:
            current = counted(memory.count(filter=args.filter), "current record")
            console.confirm(
                f"erase all of {memory.name!r}: {current}, and any replaced or expired ones"
                if args.all
                else f"erase {current} of {memory.name!r}, any older ones that match, and what is linked to them"
            )
        erased = memory.clear() if args.all else memory.forget(*args.ids, filter=args.filter, mentions=args.mentions)
    console.result({"erased": erased})
    console.say(f"Erased {counted(erased, 'record')}.")


def would_forget(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        _require(memory, args.ids)
        _show(console, memory.would_forget(*args.ids, filter=args.filter, mentions=args.mentions), "Nothing would go.")


def redact(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        _require(memory, [args.id])
        _show(console, memory.redact(args.id), "It is erased, and no message with its words is left.")


def hidden(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        _show(console, memory.hidden(), "Nothing is hidden.")


def restore(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        _require(memory, [args.id])
        _show(console, memory.restore(args.id))


def _show(console: Console, records: Sequence[Record], if_none: str = "") -> None:
    if if_none and not records:
        console.note(if_none)
    console.result(records)
    console.table(COLUMNS, [Row(cells(record)) for record in records])


def consolidate(args: Namespace, console: Console) -> None:
    model = llm(args.llm, args.llm_url) if args.llm else None
    with opened(args) as memory, console.progress("Consolidating"):
        report = memory.consolidate(threshold=args.threshold, llm=model, dry_run=args.dry_run)
    fields = ("before", "after", "merges", "skipped", "failed")
    console.result({"dry_run": args.dry_run, **{name: getattr(report, name) for name in fields}})
    for merge in report.merges:
        console.say(merge.record.text, label="merged  ")
        for part in merge.parts:
            console.say(part.text, label="  from  ")
    for skipped in report.skipped:
        console.say(skipped.reason, label="skipped ")
    change = f"{report.before:,} to {report.after:,}"
    console.say(f"Facts and notes would go from {change}." if args.dry_run else f"Facts and notes went from {change}.")
    if report.failed:
        raise CommandError(f"{counted(len(report.failed), 'group')} could not be merged. {report.failed[0].reason}")


def _text(args: Namespace) -> str:
    text: str = sys.stdin.read().rstrip("\r\n") if args.text == "-" else args.text
    if not text.strip():
        raise InvalidInputError("The text is blank, so there is nothing to remember.")
    return text


def _require(memory: TextMemory, ids: Sequence[str]) -> None:
    known = {record.id for record in memory.get_many(ids)}
    if unknown := [repr(id) for id in ids if id not in known]:
        raise NotFoundError(f"The collection {memory.name!r} has no record {', '.join(unknown)}. Check the id and -c.")


def cells(record: Record) -> tuple[str, ...]:

    who = record.speaker or (record.role if record.origin == "turn" else None)
    return record.id, record.local_at.date().isoformat(), record.origin, f"{who}: {record.text}" if who else record.text


def _why(similarity: float, explanation: Mapping[str, float] | None) -> str:
    parts = sorted((explanation or {}).items(), key=lambda part: -abs(part[1]))
    signals = ", ".join(f"{name} {value:+.2f}" for name, value in parts if abs(value) >= _SMALLEST_PART)
    return f"why: {signals} (similarity {similarity:.2f})"
