"""A page on which to see and mend memories, as an ASGI app. It needs the `web` extra."""

from textmemory.errors import needs_extra

with needs_extra("web"):
    from textmemory.web.app import create_app

__all__ = ["create_app"]
