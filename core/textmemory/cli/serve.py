"""The command that serves MCP."""

import os
import socket
from argparse import Namespace
from ipaddress import ip_address

from dateutil.tz import tzlocal

from textmemory.cli.console import CommandError, Console
from textmemory.cli.opening import opened
from textmemory.errors import needs_extra

_TOKEN = "TEXTMEMORY_MCP_TOKEN"  # not an option, as other users can read a command line


def mcp(args: Namespace, console: Console) -> None:
    with needs_extra("mcp"):
        from textmemory.adapters.mcp import serve_http, serve_stdio, server_for

    host, token = args.host or "127.0.0.1", os.environ.get(_TOKEN, "").strip() or None
    if not (token or _is_loopback(host)):
        raise CommandError(f"Other machines could reach {host}. Set {_TOKEN} to a long secret, or leave out --host.")
    with opened(
        args, create=not args.read_only, timezone=tzlocal() if args.timezone is None else args.timezone
    ) as memory:
        memory.check()
        server = server_for(memory, read_only=args.read_only)
        if not args.http:
            return serve_stdio(server)
        family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        with socket.create_server((host, 8000 if args.port is None else args.port), family=family) as listener:
            console.note(f"Serving http://{name}:{listener.getsockname()[1]}/mcp")
            return serve_http(server, listener, hosts=[name, *args.allow_host], token=token)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
