"""Runs a command, and turns however it ends into an exit code."""

import io
import logging
import os
import sys
from collections.abc import Sequence

from textmemory.cli.console import Console
from textmemory.cli.parser import UsageError, parse
from textmemory.errors import ModelMismatchError, TextMemoryError

OK, FAILED, USAGE, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, by default this process's own, and return the exit code."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    console = Console(arguments)
    warnings = _Warnings(console)
    logging.root.addHandler(warnings)
    try:
        args = parse(arguments)
        console.as_json = args.json
        args.run(args, console)
    except SystemExit as ending:  # with 0, argparse has printed the help or the version
        if ending.code:
            raise
    except BrokenPipeError:
        return OK
    except KeyboardInterrupt:
        console.note("Interrupted.")
        return INTERRUPTED
    except UsageError as error:
        console.error(str(error))
        return USAGE
    except Exception as error:
        if os.environ.get("TEXTMEMORY_DEBUG"):
            raise
        console.error(_describe(error))
        return FAILED
    finally:
        logging.root.removeHandler(warnings)
        _settle_output()
    return OK


def _describe(error: Exception) -> str:
    if isinstance(error, ModelMismatchError):
        return f"{error} Here, that is --embedder, or `textmemory reembed`."
    if isinstance(error, TextMemoryError | OSError):
        return str(error)
    return f"{type(error).__name__}: {error} (set TEXTMEMORY_DEBUG=1 for a traceback)"


def _settle_output() -> None:
    """Discard what cannot be written, or Python would try again as it exits, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Warnings(logging.Handler):
    """Shows what libraries log as the command shows its own messages: on one line, with no credentials."""

    def __init__(self, console: Console) -> None:
        super().__init__(logging.WARNING)
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        self._console.note(f"textmemory: warning: {record.getMessage()}")
