"""The ASGI app: whose memory a request is for, whether it may change it, and what it is told when it fails."""

import inspect
import logging
from collections.abc import Awaitable, Callable

from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from textmemory import TextMemory
from textmemory.errors import InvalidInputError, ModelMismatchError, NotFoundError, TextMemoryError
from textmemory.support import checks, limits
from textmemory.support.asynchrony import in_thread
from textmemory.web.actions import ACTIONS
from textmemory.web.pages import PAGES, collections
from textmemory.web.visit import Visit

logger = logging.getLogger("textmemory")

CollectionFrom = Callable[[Request], str | Awaitable[str | None] | None]

_FORM_BYTES = 13 * limits.TEXT_CHARS  # a character takes up to 12 bytes in a form
_EXPLANATIONS = {
    "Not Found": "There is no page at this address.",
    "Method Not Allowed": "This address cannot be opened in that way. Use the page's own links and buttons.",
}


def create_app(
    memory: TextMemory, *, collection_from: CollectionFrom | None = None, read_only: bool = False
) -> Starlette:
    """The page of `textmemory ui`. It has no login of its own, and never closes `memory`.

    Args:
        memory: The store. Without `collection_from`, every visitor sees all its collections or, of a handle, that one.
        collection_from: Takes the request, and gives the one collection that its sender may see, or None to refuse.
            It may be async.
        read_only: Whether every change is refused.
    """
    if not isinstance(memory, TextMemory):
        raise InvalidInputError(f"create_app takes a TextMemory, not {type(memory).__name__}.")
    if collection_from is None and memory.name != "default":
        return create_app(memory, collection_from=lambda _: memory.name, read_only=read_only)
    checks.optional(checks.function, collection_from, "collection_from")

    def visit_for(request: Request) -> Visit:
        return Visit(request, memory, is_personal=collection_from is not None, read_only=read_only)

    async def respond(request: Request) -> Response:
        return await _respond(request, visit_for(request), collection_from)

    routes = [Route(path, respond, methods=["GET", "POST"]) for path in ("/", "/{page}")]
    return Starlette(
        routes=[*routes, Mount("/static", StaticFiles(packages=[("textmemory.web", "static")]))],
        exception_handlers={HTTPException: lambda request, error: _error_page(visit_for(request), error)},
        max_body_size=_FORM_BYTES,
    )


async def _respond(request: Request, visit: Visit, collection_from: CollectionFrom | None) -> Response:
    page, is_write = request.path_params.get("page", ""), request.method == "POST"
    if not (view := (ACTIONS if is_write else PAGES).get(page)):
        raise HTTPException(405 if page in ACTIONS | PAGES else 404)
    name = await _owner(request, collection_from) if collection_from else visit.fields.get("c")
    try:
        if name:
            visit.memory = visit.person = visit.memory.collection(name)
        elif page:
            raise InvalidInputError("The address names no collection. Choose one from the list.")
        if is_write:
            _check_origin(request)
            if visit.read_only:
                raise HTTPException(403, "This page is read-only, so nothing was changed.")
            visit.fields |= QueryParams(await request.body())
        return await in_thread(view if name else collections, visit)
    except (HTTPException, TextMemoryError) as error:
        return _error_page(visit, error)


async def _owner(request: Request, collection_from: CollectionFrom) -> str:
    name = await in_thread(collection_from, request)
    if not (name := await name if inspect.isawaitable(name) else name):
        raise HTTPException(403, "You are not signed in, so there is no memory to show. Sign in, and come back.")
    return name


def _check_origin(request: Request) -> None:
    """A browser says where a form comes from, in one of two headers. A sender with neither is not a browser."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    is_ours = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not (site in ("same-origin", "none") if site else is_ours):
        raise HTTPException(403, "The form was sent from another site, so nothing was changed.")


def _error_page(visit: Visit, error: Exception) -> Response:
    status, message = _status_and_message(error, is_personal=visit.is_personal)
    response = visit.render("error", status=status, message=message)
    response.headers.update(getattr(error, "headers", None) or {})
    return response


def _status_and_message(error: Exception, *, is_personal: bool) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, _EXPLANATIONS.get(str(error.detail), error.detail)
        case NotFoundError():
            return 404, "There is no such memory here. It may have been forgotten."
        case InvalidInputError():
            return 400, str(error)
        case ModelMismatchError() if not is_personal:
            return 409, f"{error} For `textmemory ui`, that is --embedder."
    logger.warning("The page could not use the memory: %s", error)
    if is_personal:  # the cause may name the store's address
        return 503, "The memory cannot be used just now. Try again later. The server's log has the cause."
    return 503, str(error)
