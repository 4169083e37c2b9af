"""The commands on a whole store."""

from argparse import Namespace
from collections import Counter
from pathlib import Path

import textmemory
from textmemory.cli import arguments
from textmemory.cli.arguments import EMBEDDER, ENCODING, LLM, STORE, WHOLE_STORE, Argument, command, filled
from textmemory.cli.console import CommandError, Console, counted
from textmemory.cli.layout import Row
from textmemory.cli.opening import embedder, llm, open_store, opened
from textmemory.errors import InvalidInputError

_FORMATS = (
    *("chat", "chatgpt", "claude", "claude-code", "openwebui", "sharegpt", "langchain", "llamaindex", "whatsapp"),
    *("markdown", "csv", "text", "mem0", "mcp-memory", "faiss", "textmemory"),
)
_IMPORT_OPTIONS = ("format", "text_column", "encoding", "date_order")
_STORED_BEFORE = ("already imported", "already observed", "forgotten")


@command("stats", "Show the model, and count the records.", *WHOLE_STORE)
def stats(args: Namespace, console: Console) -> None:
    with opened(args) as memory:
        report = memory.stats()
    console.result(report)
    if report.dimensions:
        console.say(f"{report.model or 'external vectors'}, {report.dimensions:,} dimensions", label="Model: ")
    counts = report.collections
    if not counts:
        console.say("There are no records.")
    columns = list(dict.fromkeys(column for row in counts.values() for column, count in row.items() if count))
    rows = [Row([name, *(f"{row.get(column, 0):,}" for column in columns)]) for name, row in counts.items()]
    console.table(["COLLECTION", *map(str.upper, columns)], rows)


@command("import", "Read chat logs, notes, an export or another tool's memory.", STORE, *EMBEDDER)
@Argument("file", metavar="FILE", type=filled, help="the file, or a LangChain FAISS folder")
@arguments.collection_option(help="the collection (default: default, or those that an export names)")
@Argument("--format", metavar="NAME", choices=_FORMATS, help="%(choices)s (default: found from the file)")
@Argument("--text-column", metavar="NAME", help="the CSV column that has the text")
@ENCODING
@Argument("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read a date such as 03/04/2025")
def import_file(args: Namespace, console: Console) -> None:
    path = Path(args.file).expanduser()
    if not path.exists():  # checked here, before a store is created for it
        raise InvalidInputError(f"There is no file or folder at {path}. Check the path.")
    options = {name: getattr(args, name) for name in _IMPORT_OPTIONS}
    with opened(args, create=True) as memory, console.progress("Importing") as progress:
        try:
            imported = memory.import_file(path, progress=progress, **options)
        except InvalidInputError as error:
            raise InvalidInputError(_as_flags(str(error))) from error
        reasons = Counter(skipped.reason for skipped in imported.skipped)
        if not imported.total and imported.format != "textmemory" and reasons.keys().isdisjoint(_STORED_BEFORE):
            why = "".join(f" Skipped {count:,}: {reason}." for reason, count in reasons.most_common(3))
            raise CommandError(f"Nothing in {path.name} could be stored, read as {imported.format}.{why}")
    console.result(imported)
    counts = ", ".join(counted(count, origin) for origin, count in imported.counts.items() if count) or "nothing"
    console.say(f"Imported {counts}, read as {', '.join(filter(None, [imported.format, imported.encoding]))}.")
    if imported.overwritten:
        console.say(f"Overwrote {counted(imported.overwritten, 'record')} with the same id.")
    for reason, count in reasons.items():
        console.say(reason, label=f"Skipped {count:,}: ")
    if imported.failed:
        raise CommandError(f"Some facts were not extracted. Import again to retry. {imported.failed[0].reason}")


def _as_flags(message: str) -> str:
    """The library's advice to pass `date_order=`, as advice to pass `--date-order`."""
    for name in _IMPORT_OPTIONS:
        message = message.replace(f" {name}=", f" --{name.replace('_', '-')}=")
    return message


@command("export", "Write everything to JSON Lines, history and vectors too.", *WHOLE_STORE)
@Argument("file", metavar="FILE", type=filled, help="the file to write")
@Argument("--format", choices=("jsonl", "markdown"), default="jsonl", help="markdown is for a person to read")
def export(args: Namespace, console: Console) -> None:
    with opened(args) as memory, console.progress("Exporting") as progress:
        count = memory.export(args.file, format=args.format, progress=progress)
    console.count("exported", count)


@command("relearn", "Extract facts again from the stored turns.", *WHOLE_STORE, *LLM, *EMBEDDER)
def relearn(args: Namespace, console: Console) -> None:
    model = llm(args) if args.llm else None
    with opened(args, llm=model) as memory, console.progress("Relearning") as progress:
        outcome = memory.relearn(progress=progress)
    console.result({name: getattr(outcome, name) for name in ("added", "replaced", "failed")})
    console.say(f"Added {counted(len(outcome.added), 'fact')}, and replaced {len(outcome.replaced):,}.")
    if outcome.failed:
        raise CommandError(f"{counted(len(outcome.failed), 'turn')} failed. Run it again. {outcome.failed[0].reason}")


@command("reembed", "Move the whole store to another embedding model.", STORE, arguments.EMBEDDER_URL)
@Argument("--embedder", dest="new_embedder", metavar="MODEL", type=filled, required=True, help=arguments.MODELS)
def reembed(args: Namespace, console: Console) -> None:
    model = embedder(args.new_embedder, args.embedder_url)
    with opened(args) as memory, console.progress("Embedding") as progress:
        count = memory.reembed(model, progress=progress)
    console.count("embedded", count)


@command("download", "Fetch the embedding model now, as for an image build.")
@Argument("--embedder", metavar="MODEL", type=filled, default="default", help="default, multilingual or a model's name")
def download(args: Namespace, console: Console) -> None:
    with textmemory.TextMemory(embedder=embedder(args.embedder, None)) as memory:
        memory.check()
    console.result({"ready": args.embedder})
    console.say("The model is on this machine, and works.")


@command("copy", "Copy a store into another, without embedding again.", *WHOLE_STORE)
@Argument("target", metavar="TARGET", type=filled, help="the store to copy into, created if need be")
def copy(args: Namespace, console: Console) -> None:
    with opened(args) as source, open_store(args.target) as target, console.progress("Copying") as progress:
        count = source.copy_to(target, progress=progress)
    console.count("copied", count)
