"""A collection as Markdown, for the person whose memory it is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from textmemory.embedding.records import Progress
from textmemory.filters.tree import EVERYTHING, Field, Filter, Not, Test, all_of, among, current
from textmemory.read.profile import LASTING
from textmemory.records import Record
from textmemory.records.bookkeeping import question_of
from textmemory.scope import Scope, now
from textmemory.transfer.archive import replacing

_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_LINE_START = re.compile(r"^(\d*)([-+=.)])(?!\d)")
_HIDDEN = Test(Field("hidden_at"), "exists")


def export(scope: Scope, path: Path, *, whole: bool, progress: Progress | None) -> int:
    store, done = scope.store, 0
    with replacing(store, path) as file, store.snapshot():
        collections = store.collections() if whole else [scope.collection]
        total = sum(store.count(name, EVERYTHING) for name in collections)
        for name in collections or [scope.collection]:
            file.write(f"# What is remembered about {_plain(name)}\n\nWritten on {now().date()}.\n\n")
            file.writelines(_sections(scope.of(name)))
            done += store.count(name, EVERYTHING)
            if progress:
                progress(done, total)
    return done


def _sections(scope: Scope) -> Iterator[str]:
    """Every record is in one of them."""
    live, records = current(now()), scope.records

    def of(*origins: str) -> Filter:
        return all_of(live, among("origin", origins))

    facts = sorted(records.select(all_of(live, LASTING)), key=lambda each: (each.category is None, each.category))
    yield from _section("Facts and notes", groupby(facts, lambda each: (each.category or "notes").capitalize()))
    for title, where in (
        ("Summaries", of("summary")),
        ("Documents and other items", of("document", "item")),
        ("No longer current", all_of(Not(live), Not(_HIDDEN))),
        ("Hidden on request, and not erased", _HIDDEN),
    ):
        yield from _section(title, groupby(records.scan(where), lambda _: ""))
    days = groupby(records.scan(of("turn")), lambda each: (each.local_at.date(), each.session))
    yield from _section("Conversations", ((f"{day} {session or ''}".strip(), turns) for (day, session), turns in days))


def _section(title: str, groups: Iterable[tuple[str, Iterable[Record]]]) -> Iterator[str]:
    for number, (heading, records) in enumerate(groups):
        yield f"## {title}\n\n" * (number == 0) + f"### {_plain(heading)}\n\n" * bool(heading)
        yield from map(_item, records)
        yield "\n"


def _item(record: Record) -> str:
    who = record.speaker or (record.role or "").capitalize()
    is_spoken = record.origin == "turn" or record.speaker
    remarks: Sequence[object] = (
        f"{record.local_at:%Y-%m-%d %H:%M}" if record.origin == "turn" else record.local_at.date(),
        record.description and f"{'after' if question_of(record) else 'description'}: {record.description}",
        *(f"{key}: {value}" for key, value in record.metadata.items()),
    )
    text = "\\\n  ".join(_plain(line) for line in record.text.splitlines() if line.strip())
    lead = f"**{_plain(who)}:** " if is_spoken else ""
    return f"- {lead}{text} *({_plain('; '.join(str(each) for each in remarks if each))})*\n"


def _plain(text: str) -> str:
    """Escaped, so that it shows as it was written: never as a link, an image, a heading or HTML."""
    return _LINE_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", _CONTROL.sub(" ", text).strip()))
