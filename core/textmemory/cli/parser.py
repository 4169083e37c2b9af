"""The commands and their arguments."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NoReturn

from textmemory import __version__
from textmemory.cli import briefing, chat, evaluate, records, serve, stores
from textmemory.cli.console import Console
from textmemory.errors import TextMemoryError

_EMBEDDERS = "default, multilingual, hash, a model folder, a sentence-transformers name, ollama:NAME or openai:NAME"
_SERVERS = ("ollama:", "openai:")
_FORMATS = (
    *("chat", "chatgpt", "claude", "claude-code", "openwebui", "sharegpt", "langchain", "llamaindex", "whatsapp"),
    *("markdown", "csv", "text", "mem0", "mcp-memory", "faiss", "textmemory"),
)
_ONE = "the collection (default: default)"
_ALL = "only this collection (default: all)"


class UsageError(TextMemoryError):
    """The command line cannot be understood."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def build() -> tuple[ArgumentParser, Mapping[str, ArgumentParser]]:
    """The parser, and each command's own."""
    root = _Parser(
        prog="textmemory",
        description="Long-term memory for agents.",
        epilog='For example: textmemory recall memory.db "Where do I live?" -c alice',
    )
    root.add_argument("--version", action="version", version=f"textmemory {__version__}")
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (run, summary, collection, add_arguments) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(run=run, collection=None, embedder=None, embedder_url=None, llm=None, llm_url=None)
        command.set_defaults(is_on_one=collection == _ONE)
        if run not in (stores.download, evaluate.evaluate):
            command.add_argument(
                "store", metavar="STORE", type=_filled, help="a file, or a URL such as postgresql://..."
            )
        if collection:
            command.add_argument("-c", "--collection", metavar="NAME", type=_filled, help=collection)
        add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
    return root, commands.choices


def parse(arguments: list[str]) -> Namespace:
    """The arguments, with the command's function as `run`. Raises `UsageError`, or SystemExit after --help."""
    root, commands = build()
    if not arguments or arguments[0] not in _COMMANDS:
        return root.parse_args(arguments)
    # Only a command's own parser can take options between its positional arguments.
    command = commands[arguments[0]]
    args = command.parse_args(arguments[1:]) if "--" in arguments else command.parse_intermixed_args(arguments[1:])
    _check_together(command, args)
    return args


def _check_together(command: ArgumentParser, args: Namespace) -> None:
    if args.run is records.forget and [bool(args.ids), args.filter is not None, args.all].count(True) != 1:
        command.error("name what to erase in one way: ids, --filter or --all")
    if args.run is records.forget and args.filter == {}:
        command.error("the filter is empty; to erase the whole collection, use --all")
    if args.run is records.would_forget and not (args.ids or args.filter):
        command.error("name what to look at: ids or --filter")
    if args.run is serve.mcp and not args.http and (args.host or args.port is not None or args.allow_host):
        command.error("--host, --port and --allow-host need --http")
    embedder = args.model if args.run is stores.reembed else args.embedder
    for option, url, model in (("--embedder-url", args.embedder_url, embedder), ("--llm-url", args.llm_url, args.llm)):
        if url is not None and not (model or "").startswith(_SERVERS):
            command.error(f"{option} needs a model named ollama:NAME or openai:NAME")


# Each command's own arguments


def _add(command: ArgumentParser) -> None:
    command.add_argument("text", metavar="TEXT", help="what to remember, or - to read it from stdin")
    command.add_argument("--id", type=_filled, help="an id of your own; a record that has it is replaced")
    command.add_argument("--metadata", metavar="JSON", type=_object, help='such as \'{"topic": "food"}\'')
    command.add_argument("--description", metavar="TEXT", help="kept with the note, and not searched")
    command.add_argument("--kind", choices=("semantic", "episodic", "procedural"), default="semantic")
    command.add_argument("--importance", choices=("low", "medium", "high"), default="medium")
    command.add_argument("--category", metavar="NAME")
    command.add_argument("--at", metavar="TIME", type=_time, help="when it was said (default: now)")
    command.add_argument("--expires-at", metavar="TIME", type=_time, help="when it stops being recalled")
    _embedder(command)


def _edit(command: ArgumentParser) -> None:
    command.add_argument("id", metavar="ID")
    command.add_argument("text", metavar="TEXT", help="the new text, or - to read it from stdin")
    _embedder(command)


def _recall(command: ArgumentParser) -> None:
    command.add_argument("query", metavar="QUERY")
    command.add_argument("-k", metavar="N", type=_count, default=5, help="how many to show (default: 5)")
    command.add_argument("--explain", action="store_true", help="show each signal's part in the score")
    command.add_argument("--min-similarity", metavar="COSINE", type=float, help="leave out what is less similar")
    command.add_argument("--at", metavar="TIME", type=_time, help="when the question is asked (default: now)")
    _filter(command)
    _embedder(command)


def _context(command: ArgumentParser) -> None:
    command.add_argument("query", metavar="QUERY")
    command.add_argument("--explain", action="store_true", help="show why each line is there, and the nearest misses")
    command.add_argument("-k", metavar="N", type=_count, help="the most lines besides the standing ones")
    command.add_argument("--max-tokens", metavar="N", type=_count, help="the budget (default: 1000)")
    command.add_argument(
        "--recent", metavar="TEXT", action="append", default=[], help="an earlier message of this chat"
    )
    command.add_argument("--at", metavar="TIME", type=_time, help="when the question is asked (default: now)")
    command.add_argument("--timezone", metavar="ZONE", help="where it is asked, such as Europe/Berlin")
    _filter(command)
    _embedder(command)


def _profile(command: ArgumentParser) -> None:
    command.add_argument("--standing", action="store_true", help="only what is in every prompt")
    _filter(command)


def _upcoming(command: ArgumentParser) -> None:
    command.add_argument("--at", metavar="TIME", type=_time, help="from when (default: now)")
    command.add_argument("--days", metavar="N", type=_count, help="how far ahead (default: all)")
    _filter(command)


def _list(command: ArgumentParser) -> None:
    command.add_argument("-n", "--limit", metavar="N", type=_count, help="how many to show (default: all)")
    command.add_argument("--offset", metavar="N", type=_count, default=0, help="how many to skip")
    command.add_argument("--newest-first", action="store_true")
    _filter(command)


def _history(command: ArgumentParser) -> None:
    command.add_argument("id", metavar="ID", help="the id of any of the versions")


def _would_forget(command: ArgumentParser) -> None:
    command.add_argument("ids", metavar="ID", nargs="*", default=[])
    _filter(command)
    command.add_argument("--mentions", action="store_true", help="also the other records that speak of the same")


def _redact(command: ArgumentParser) -> None:
    command.add_argument("id", metavar="ID", help="the id of a fact or a note")
    _embedder(command)


def _restore(command: ArgumentParser) -> None:
    command.add_argument("id", metavar="ID", help="the id of a hidden, replaced or merged record")


def _forget(command: ArgumentParser) -> None:
    _would_forget(command)
    command.add_argument("--all", action="store_true", help="erase the whole collection")
    command.add_argument("-y", "--yes", action="store_true", help="do not ask before erasing by --filter or --all")


def _import(command: ArgumentParser) -> None:
    command.add_argument("file", metavar="FILE", type=_filled, help="the file, or a LangChain FAISS folder")
    command.add_argument(
        "--format", metavar="NAME", choices=_FORMATS, help="%(choices)s (default: found from the file)"
    )
    command.add_argument("--text-column", metavar="NAME", help="the CSV column that has the text")
    command.add_argument("--encoding", help="the file's encoding, such as cp1252")
    command.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read a date such as 03/04/2025")
    _embedder(command)


def _export(command: ArgumentParser) -> None:
    command.add_argument("file", metavar="FILE", type=_filled, help="the file to write")
    command.add_argument(
        "--format", choices=("jsonl", "markdown"), default="jsonl", help="markdown is for a person to read"
    )


def _consolidate(command: ArgumentParser) -> None:
    command.add_argument("--dry-run", action="store_true", help="show the merges, and change nothing")
    command.add_argument(
        "--threshold", metavar="COSINE", type=float, default=0.7, help="compare records this similar (default: 0.7)"
    )
    _llm(command, required=False)
    _embedder(command)


def _relearn(command: ArgumentParser) -> None:
    _llm(command, required=False)
    _embedder(command)


def _reembed(command: ArgumentParser) -> None:
    command.add_argument(
        "--embedder", dest="model", metavar="MODEL", type=_filled, required=True, help=f"the new model: {_EMBEDDERS}"
    )
    _embedder_url(command)


def _chat(command: ArgumentParser) -> None:
    _llm(command, required=True)
    command.add_argument("--session", metavar="NAME", type=_filled, help="a session to go on with (default: a new one)")
    command.add_argument("--system", metavar="TEXT", default=chat.SYSTEM_PROMPT, help="the system prompt")
    command.add_argument(
        "--extractor", choices=("llm", "rules", "none"), default="llm", help="what finds facts (default: llm)"
    )
    _embedder(command)


def _mcp(command: ArgumentParser) -> None:
    command.add_argument("--read-only", action="store_true", help="leave out the tools that write")
    command.add_argument("--http", action="store_true", help="serve streamable HTTP in place of stdio")
    _server(command)


def _ui(command: ArgumentParser) -> None:
    command.add_argument("--read-only", action="store_true", help="refuse every change")
    _server(command)


def _evaluate(command: ArgumentParser) -> None:
    command.add_argument("file", metavar="FILE", type=_filled, help="chats and their probes, as JSON Lines")
    command.add_argument("--max-tokens", metavar="N", type=_count, default=1000, help="the budget (default: 1000)")
    _llm(command, required=False)
    _embedder(command)


def _download(command: ArgumentParser) -> None:
    command.add_argument("--embedder", metavar="MODEL", type=_filled, help="default, multilingual or a model's name")


def _copy(command: ArgumentParser) -> None:
    command.add_argument("target", metavar="TARGET", type=_filled, help="the store to copy into, created if need be")


# Options that commands share


def _filter(command: ArgumentParser) -> None:
    command.add_argument("--filter", metavar="JSON", type=_object, help='such as \'{"@origin": "fact"}\'')


def _server(command: ArgumentParser) -> None:
    command.add_argument("--host", metavar="ADDRESS", type=_filled, help="where to listen (default: 127.0.0.1)")
    command.add_argument("--port", metavar="N", type=_count, help="default: 8000")
    command.add_argument("--allow-host", metavar="NAME", action="append", default=[], help="a name that clients use")
    command.add_argument("--timezone", metavar="ZONE", help="where the user is, if not in this machine's zone")
    _embedder(command)


def _embedder(command: ArgumentParser) -> None:
    command.add_argument("--embedder", metavar="MODEL", type=_filled, help=f"the store's model: {_EMBEDDERS}")
    _embedder_url(command)


def _embedder_url(command: ArgumentParser) -> None:
    command.add_argument("--embedder-url", metavar="URL", help="the base URL of the embedder's server")


def _llm(command: ArgumentParser, *, required: bool) -> None:
    command.add_argument("--llm", metavar="MODEL", type=_served, required=required, help="ollama:NAME or openai:NAME")
    command.add_argument("--llm-url", metavar="URL", help="the base URL of the LLM's server")


# Values


def _filled(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("must not be blank")
    return text


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"must be a whole number from 0, not {text!r}")
    return int(text)


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"must be like 2025-03-14 or 2025-03-14T09:30+01:00, not {text!r}") from None


def _object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise ArgumentTypeError(f"is not JSON ({error})") from None
    if not isinstance(value, dict):
        raise ArgumentTypeError("must be a JSON object, in braces")
    return value


def _served(text: str) -> str:
    if not text.startswith(_SERVERS):
        raise ArgumentTypeError(f"must be ollama:NAME or openai:NAME, not {text!r}")
    return text


# By name: what runs it, what it does, what -c means to it, and what adds its own arguments.
_COMMANDS: dict[str, tuple[Callable[[Namespace, Console], None], str, str | None, Callable[[ArgumentParser], None]]] = {
    "add": (records.add, "Store a note, and print its id.", _ONE, _add),
    "edit": (records.edit, "Change the text of a record.", _ONE, _edit),
    "recall": (records.recall, "Find the memories that best answer a query.", _ONE, _recall),
    "context": (briefing.context, "Show the block that a model would be given.", _ONE, _context),
    "profile": (briefing.profile, "Show what is known of a person, most central first.", _ONE, _profile),
    "sessions": (briefing.sessions, "Show the conversations, oldest first.", _ONE, _filter),
    "upcoming": (briefing.upcoming, "Show what is still ahead, soonest first.", _ONE, _upcoming),
    "list": (records.list_records, "Show current records.", _ONE, _list),
    "history": (records.history, "Show the versions of a record, oldest first.", _ONE, _history),
    "forget": (records.forget, "Erase records, and what is linked to them.", _ONE, _forget),
    "would-forget": (records.would_forget, "Show what forget would erase.", _ONE, _would_forget),
    "redact": (records.redact, "Erase one fact, and cut its words out of its messages.", _ONE, _redact),
    "hidden": (records.hidden, "Show what was hidden on a request in the chat.", _ONE, lambda _: None),
    "restore": (records.restore, "Bring back a hidden, replaced or merged record.", _ONE, _restore),
    "stats": (stores.stats, "Show the model, and count the records.", _ALL, lambda _: None),
    "import": (stores.import_file, "Read chat logs, notes, an export or another tool's memory.", _ONE, _import),
    "export": (stores.export, "Write everything to JSON Lines, history and vectors too.", _ALL, _export),
    "consolidate": (records.consolidate, "Merge facts and notes that say the same.", _ONE, _consolidate),
    "relearn": (stores.relearn, "Extract facts again from the stored turns.", _ALL, _relearn),
    "reembed": (stores.reembed, "Move the whole store to another embedding model.", None, _reembed),
    "chat": (chat.chat, "Talk to a model that recalls and learns.", _ONE, _chat),
    "mcp": (serve.mcp, "Serve a collection to MCP clients.", _ONE, _mcp),
    "ui": (serve.ui, "Serve a page on which to see and mend memories.", _ALL, _ui),
    "evaluate": (evaluate.evaluate, "Measure on your own chats what a model is given.", None, _evaluate),
    "download": (stores.download, "Fetch the embedding model now, as for an image build.", None, _download),
    "copy": (stores.copy, "Copy a store into another, without embedding again.", _ALL, _copy),
}
