"""Reads the command line."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import NoReturn

from textmemory import __version__
from textmemory.cli import chat, editing, evaluate, reading, serve, stores  # noqa: F401 - they fill COMMANDS
from textmemory.cli.arguments import COMMANDS, SERVERS
from textmemory.errors import TextMemoryError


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
    parsers = root.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (run, summary, arguments) in sorted(COMMANDS.items()):
        parser = parsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        parser.set_defaults(run=run, usage_error=parser.error)
        parser.set_defaults(collection=None, embedder=None, embedder_url=None, llm=None, llm_url=None)
        for argument in arguments:
            parser.add_argument(*argument.flags, **argument.options)
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
    return root, parsers.choices


def parse(arguments: list[str]) -> Namespace:
    """The arguments, with the command's function as `run`. Raises `UsageError`, or SystemExit after --help."""
    root, parsers = build()
    if not arguments or arguments[0] not in parsers:
        return root.parse_args(arguments)
    # Only a command's own parser can take options between its positional arguments.
    parser = parsers[arguments[0]]
    args = parser.parse_args(arguments[1:]) if "--" in arguments else parser.parse_intermixed_args(arguments[1:])
    embedder = getattr(args, "new_embedder", args.embedder)
    for option, url, model in (("--embedder-url", args.embedder_url, embedder), ("--llm-url", args.llm_url, args.llm)):
        if url is not None and not (model or "").startswith(SERVERS):
            parser.error(f"{option} needs a model named ollama:NAME or openai:NAME")
    return args
