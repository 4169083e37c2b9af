"""The commands that show what a model would be told of a person."""

from argparse import Namespace

from textmemory.cli.console import Console
from textmemory.cli.layout import Row
from textmemory.cli.opening import opened
from textmemory.cli.records import COLUMNS, cells


def context(args: Namespace, console: Console) -> None:
    options = {name: getattr(args, name) for name in ("k", "max_tokens", "filter", "at", "timezone")}
    recent = [{"role": "user", "content": text} for text in args.recent]
    with opened(args) as memory:
        briefing = memory.brief(args.query, recent=recent, **options)
    console.result(briefing if args.explain else briefing.text)
    for line in briefing.text.splitlines():
        console.say(line)
    if not briefing.text:
        console.note("Nothing would be recalled.")
    if args.explain:
        rows = [Row(("given", line.reason, *cells(line.record)[:-1], line.text)) for line in briefing.lines]
        rows += [Row(("left out", each.reason, *cells(each.record))) for each in briefing.left_out]
        console.table(("", "WHY", *COLUMNS), rows)


def profile(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        records = memory.profile(filter=args.filter, standing=args.standing)
    console.result(records)
    console.table(("CATEGORY", *COLUMNS), [Row((record.category or "", *cells(record))) for record in records])


def sessions(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        found = memory.sessions(filter=args.filter)
    console.result(found)
    rows = [
        Row((f"{s.started:%Y-%m-%d %H:%M}", f"{s.ended:%Y-%m-%d %H:%M}", str(s.turns), s.name or "")) for s in found
    ]
    console.table(("STARTED", "ENDED", "TURNS", "NAME"), rows)


def upcoming(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        records = memory.upcoming(args.at, args.days, filter=args.filter)
    console.result(records)
    console.table(("WHEN", *COLUMNS), [Row((f"{record.happens_at:%Y-%m-%d}", *cells(record))) for record in records])
