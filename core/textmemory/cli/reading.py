"""The commands that show what a collection holds, and what a model would be given from it."""

from argparse import Namespace
from collections.abc import Mapping

from textmemory.cli.arguments import COLLECTION, EMBEDDER, FILTER, Argument, command, moment, whole
from textmemory.cli.console import COLUMNS, Console, cells
from textmemory.cli.layout import Row
from textmemory.cli.opening import exists, opened

_QUERY = (
    Argument("query", metavar="QUERY"),
    Argument("--at", metavar="TIME", type=moment, help="when the question is asked (default: now)"),
)
_SMALLEST_PART = 0.005  # anything less would show as 0.00


@command("recall", "Find the memories that best answer a query.", *COLLECTION, *_QUERY, FILTER, *EMBEDDER)
@Argument("-k", metavar="N", type=whole, default=5, help="how many to show (default: 5)")
@Argument("--explain", action="store_true", help="show each signal's part in the score")
@Argument("--min-similarity", metavar="COSINE", type=float, help="leave out what is less similar")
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


def _why(similarity: float, explanation: Mapping[str, float] | None) -> str:
    parts = sorted((explanation or {}).items(), key=lambda part: -abs(part[1]))
    signals = ", ".join(f"{name} {value:+.2f}" for name, value in parts if abs(value) >= _SMALLEST_PART)
    return f"why: {signals} (similarity {similarity:.2f})"


@command("context", "Show the block that a model would be given.", *COLLECTION, *_QUERY, FILTER, *EMBEDDER)
@Argument("--explain", action="store_true", help="show why each line is there, and the nearest misses")
@Argument("-k", metavar="N", type=whole, help="the most lines besides the standing ones")
@Argument("--max-tokens", metavar="N", type=whole, help="the budget (default: 1000)")
@Argument("--recent", metavar="TEXT", action="append", default=[], help="an earlier message of this chat")
@Argument("--timezone", metavar="ZONE", help="where it is asked, such as Europe/Berlin")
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


@command("list", "Show current records.", *COLLECTION, FILTER)
@Argument("-n", "--limit", metavar="N", type=whole, help="how many to show (default: all)")
@Argument("--offset", metavar="N", type=whole, default=0, help="how many to skip")
@Argument("--newest-first", action="store_true")
def list_records(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        records = memory.list(filter=args.filter, limit=args.limit, offset=args.offset, newest_first=args.newest_first)
        console.records(records, if_none="No record matches." if exists(memory) else "")


@command("profile", "Show what is known of a person, most central first.", *COLLECTION, FILTER)
@Argument("--standing", action="store_true", help="only what is in every prompt")
def profile(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        console.records(memory.profile(filter=args.filter, standing=args.standing), category=lambda r: r.category or "")


@command("upcoming", "Show what is still ahead, soonest first.", *COLLECTION, FILTER)
@Argument("--at", metavar="TIME", type=moment, help="from when (default: now)")
@Argument("--days", metavar="N", type=whole, help="how far ahead (default: all)")
def upcoming(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        records = memory.upcoming(args.at, args.days, filter=args.filter)
    console.records(records, when=lambda record: f"{record.happens_at:%Y-%m-%d}")


@command("sessions", "Show the conversations, oldest first.", *COLLECTION, FILTER)
def sessions(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        found = memory.sessions(filter=args.filter)
    console.result(found)
    rows = [
        Row((f"{s.started:%Y-%m-%d %H:%M}", f"{s.ended:%Y-%m-%d %H:%M}", str(s.turns), s.name or "")) for s in found
    ]
    console.table(("STARTED", "ENDED", "TURNS", "NAME"), rows)


@command("history", "Show the versions of a record, oldest first.", *COLLECTION)
@Argument("id", metavar="ID", help="the id of any of the versions")
def history(args: Namespace, console: Console) -> None:
    from textmemory.records.bookkeeping import state_of  # here, so that --help loads no pydantic

    with opened(args, ids=[args.id]) as memory:
        console.records(memory.history(args.id), state=lambda record: state_of(record) or "current")


@command("hidden", "Show what was hidden on a request in the chat.", *COLLECTION)
def hidden(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        console.records(memory.hidden(), if_none="Nothing is hidden.")
