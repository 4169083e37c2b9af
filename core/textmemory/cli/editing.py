"""The commands that add, change and erase a collection's records."""

import sys
from argparse import Namespace

from textmemory.cli.arguments import COLLECTION, EMBEDDER, FILTER, LLM, Argument, command, filled, json_object, moment
from textmemory.cli.console import COLUMNS, CommandError, Console, cells, counted
from textmemory.cli.layout import Row
from textmemory.cli.opening import llm, opened

_TO_FORGET = (
    Argument("ids", metavar="ID", nargs="*", default=[]),
    FILTER,
    Argument("--mentions", action="store_true", help="also the other records that speak of the same"),
)


@command("add", "Store a note, and print its id.", *COLLECTION, *EMBEDDER)
@Argument("text", metavar="TEXT", help="what to remember, or - to read it from stdin")
@Argument("--id", type=filled, help="an id of your own; a record that has it is replaced")
@Argument("--metadata", metavar="JSON", type=json_object, help='such as \'{"topic": "food"}\'')
@Argument("--description", metavar="TEXT", help="kept with the note, and not searched")
@Argument("--kind", choices=("semantic", "episodic", "procedural"), default="semantic")
@Argument("--importance", choices=("low", "medium", "high"), default="medium")
@Argument("--category", metavar="NAME")
@Argument("--at", metavar="TIME", type=moment, help="when it was said (default: now)")
@Argument("--expires-at", metavar="TIME", type=moment, help="when it stops being recalled")
def add(args: Namespace, console: Console) -> None:
    text = _text(args)
    fields = ("id", "metadata", "description", "kind", "importance", "category", "at", "expires_at")
    with opened(args, create=True) as memory:
        record = memory.remember(text, **{name: getattr(args, name) for name in fields})
    console.result(record)
    console.say(record.id)


@command("edit", "Change the text of a record.", *COLLECTION, *EMBEDDER)
@Argument("id", metavar="ID")
@Argument("text", metavar="TEXT", help="the new text, or - to read it from stdin")
def edit(args: Namespace, console: Console) -> None:
    text = _text(args)
    with opened(args, ids=[args.id]) as memory:
        record = memory.update(args.id, text=text)
    console.result(record)
    console.table(COLUMNS, [Row(cells(record))])


def _text(args: Namespace) -> str:
    text: str = sys.stdin.read().rstrip("\r\n") if args.text == "-" else args.text
    if not text.strip():
        raise CommandError("The text is blank, so there is nothing to remember.")
    return text


@command("forget", "Erase records, and what is linked to them.", *COLLECTION, *_TO_FORGET)
@Argument("--all", action="store_true", help="erase the whole collection")
@Argument("-y", "--yes", action="store_true", help="do not ask before erasing by --filter or --all")
def forget(args: Namespace, console: Console) -> None:
    if [bool(args.ids), args.filter is not None, args.all].count(True) != 1:
        args.usage_error("name what to erase in one way: ids, --filter or --all")
    if args.filter == {}:
        args.usage_error("the filter is empty; to erase the whole collection, use --all")
    with opened(args, ids=args.ids) as memory:
        if not args.ids and not args.yes:
            current = counted(memory.count(filter=args.filter), "current record")
            console.confirm(
                f"erase all of {memory.name!r}: {current}, and any replaced or expired ones"
                if args.all
                else f"erase {current} of {memory.name!r}, any older ones that match, and what is linked to them"
            )
        erased = memory.clear() if args.all else memory.forget(*args.ids, filter=args.filter, mentions=args.mentions)
    console.count("erased", erased)


@command("would-forget", "Show what forget would erase.", *COLLECTION, *_TO_FORGET)
def would_forget(args: Namespace, console: Console) -> None:
    if not (args.ids or args.filter):
        args.usage_error("name what to look at: ids or --filter")
    with opened(args, ids=args.ids) as memory:
        records = memory.would_forget(*args.ids, filter=args.filter, mentions=args.mentions)
    console.records(records, if_none="Nothing would go.")


@command("redact", "Erase one fact, and cut its words out of its messages.", *COLLECTION, *EMBEDDER)
@Argument("id", metavar="ID", help="the id of a fact or a note")
def redact(args: Namespace, console: Console) -> None:
    with opened(args, ids=[args.id]) as memory:
        console.records(memory.redact(args.id), if_none="It is erased, and no message with its words is left.")


@command("restore", "Bring back a hidden, replaced or merged record.", *COLLECTION)
@Argument("id", metavar="ID", help="the id of a hidden, replaced or merged record")
def restore(args: Namespace, console: Console) -> None:
    with opened(args, ids=[args.id]) as memory:
        console.records(memory.restore(args.id))


@command("consolidate", "Merge facts and notes that say the same.", *COLLECTION, *LLM, *EMBEDDER)
@Argument("--dry-run", action="store_true", help="show the merges, and change nothing")
@Argument("--threshold", metavar="COSINE", type=float, default=0.7, help="compare records this similar (default: 0.7)")
def consolidate(args: Namespace, console: Console) -> None:
    model = llm(args) if args.llm else None
    with opened(args) as memory, console.progress("Consolidating"):
        report = memory.consolidate(threshold=args.threshold, llm=model, dry_run=args.dry_run)
    fields = ("before", "after", "merges", "skipped", "failed")
    console.result({"dry_run": args.dry_run, **{name: getattr(report, name) for name in fields}})
    for merge in report.merges:
        console.say(merge.record.text, label="merged  ")
        console.say(*(part.text for part in merge.parts), label="  from  ")
    console.say(*(each.reason for each in report.skipped), label="skipped ")
    console.say(f"Facts and notes {'would go' if args.dry_run else 'went'} from {report.before:,} to {report.after:,}.")
    if report.failed:
        raise CommandError(f"{counted(len(report.failed), 'group')} could not be merged. {report.failed[0].reason}")
