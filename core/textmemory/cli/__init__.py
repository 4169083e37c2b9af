"""The `textmemory` command. It uses only the public API, and loads that only once the arguments are read."""

from textmemory.cli.app import main

__all__ = ["main"]
