"""The commands that serve: MCP, and the web page."""

import os
import socket
from argparse import Namespace
from ipaddress import ip_address
from typing import TYPE_CHECKING

from dateutil.tz import tzlocal

from textmemory.cli.arguments import COLLECTION, EMBEDDER, WHOLE_STORE, Argument, command, filled, whole
from textmemory.cli.console import CommandError, Console
from textmemory.cli.opening import opened
from textmemory.errors import needs_extra

if TYPE_CHECKING:
    from starlette.types import ASGIApp

_SERVER = (
    Argument("--host", metavar="ADDRESS", type=filled, help="where to listen (default: 127.0.0.1)"),
    Argument("--port", metavar="N", type=whole, help="default: 8000"),
    Argument("--allow-host", metavar="NAME", action="append", default=[], help="a name that clients use"),
    Argument("--timezone", metavar="ZONE", default=tzlocal(), help="where the user is, if not in this machine's zone"),
)


@command("mcp", "Serve a collection to MCP clients.", *COLLECTION, *_SERVER, *EMBEDDER)
@Argument("--read-only", action="store_true", help="leave out the tools that write")
@Argument("--http", action="store_true", help="serve streamable HTTP in place of stdio")
def mcp(args: Namespace, console: Console) -> None:
    if not args.http and (args.host or args.port is not None or args.allow_host):
        args.usage_error("--host, --port and --allow-host need --http")
    with needs_extra("mcp"):
        from textmemory.adapters.mcp import http_app, serve_stdio, server_for

    token = _token(args.host, "TEXTMEMORY_MCP_TOKEN")
    with opened(args, create=not args.read_only, timezone=args.timezone) as memory:
        memory.check()
        server = server_for(memory, read_only=args.read_only)
        if args.http:
            _serve(http_app(server), args, console, path="/mcp", token=token, challenge="Bearer")
        else:
            serve_stdio(server)


@command("ui", "Serve a page on which to see and mend memories.", *WHOLE_STORE, *_SERVER, *EMBEDDER)
@Argument("--read-only", action="store_true", help="refuse every change")
def ui(args: Namespace, console: Console) -> None:
    from textmemory.web import create_app

    token = _token(args.host, "TEXTMEMORY_UI_TOKEN")
    with opened(args, timezone=args.timezone) as memory:
        only = None if args.collection is None else lambda _: args.collection
        app = create_app(memory, collection_from=only, read_only=args.read_only)
        _serve(app, args, console, path="/", token=token, challenge='Basic realm="textmemory", charset="UTF-8"')


def _token(host: str | None, variable: str) -> str | None:
    """It comes from the environment, as other users can read a command line."""
    token = os.environ.get(variable, "").strip() or None
    if host and not (token or _is_loopback(host)):
        raise CommandError(f"Other machines could reach {host}. Set {variable} to a long secret, or leave out --host.")
    return token


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _serve(app: "ASGIApp", args: Namespace, console: Console, *, path: str, token: str | None, challenge: str) -> None:
    from textmemory.adapters.serving import serve

    host, port = args.host or "127.0.0.1", 8000 if args.port is None else args.port
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {name}:{port}. Choose another --port or --host. {error}") from None
    with listener:
        console.note(f"Serving http://{name}:{listener.getsockname()[1]}{path}")
        serve(app, listener, hosts=[name, *args.allow_host], token=token, challenge=challenge)
