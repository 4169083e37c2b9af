"""Serving over HTTP, for the MCP server and the web page: who may connect, and under which names."""

import re
import secrets
import socket
from base64 import b64decode
from collections.abc import Sequence

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_PORT = re.compile(r":[0-9]+$")


def serve(app: ASGIApp, listener: socket.socket, *, hosts: Sequence[str], token: str | None, challenge: str) -> None:
    """Requests must have any token, and name loopback or one of `hosts` in their Host header and in any Origin.

    The names keep out a site that has pointed its own name at this machine. `challenge` is how the token is asked for.
    """
    allowed = {host.lower() for host in (*_LOOPBACK, *hosts)}

    def is_allowed(host: str) -> bool:
        return not allowed.isdisjoint([host.lower(), _PORT.sub("", host.lower())])

    def refusal(headers: Headers) -> Response | None:
        if token and not secrets.compare_digest(_token_in(headers), token.encode()):
            return PlainTextResponse("The token is missing or wrong.", 401, {"WWW-Authenticate": challenge})
        if not all(map(is_allowed, headers.getlist("host") or [""])):
            return PlainTextResponse("This server does not go by that name. Add it with --allow-host.", 421)
        if not all(is_allowed(re.sub("^https?://", "", origin)) for origin in headers.getlist("origin")):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        return None

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refused = refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refused or app)(scope, receive, send)

    uvicorn.Server(uvicorn.Config(guarded, log_config=None, access_log=False, ws="none")).run([listener])


def _token_in(headers: Headers) -> bytes:
    """A program sends it as a bearer token, and a browser as the password that it has asked for."""
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return given.encode("latin-1")
    try:
        return b64decode(given).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
