"""What each form changes. Each then sends the browser to a page that says what was done."""

from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.responses import Response

from textmemory import Record
from textmemory.errors import InvalidInputError
from textmemory.records import Importance
from textmemory.web.visit import Visit, is_editable


def add(visit: Visit) -> Response:
    visit.memory.remember(_text(visit), category=visit.text("category").lower() or None, importance=_importance(visit))
    return visit.redirect(done="added")


def edit(visit: Visit) -> Response:
    return visit.redirect("record", id=visit.memory.update(_editable(visit).id, text=_text(visit)).id, done="saved")


def stand(visit: Visit) -> Response:
    record = visit.memory.update(_editable(visit).id, importance=_importance(visit))
    return visit.redirect("record", id=record.id, done="saved")


def restore(visit: Visit) -> Response:
    record = visit.record()
    visit.memory.restore(record.id)
    if record.hidden_at:
        return visit.redirect("hidden", done="restored")
    return (
        visit.redirect("record", id=record.id, done="restored")
        if visit.memory.get(record.id)
        else visit.redirect(done="restored")
    )


def redact(visit: Visit) -> Response:
    visit.memory.redact(visit.record().id)
    return visit.redirect(done="redacted")


def forget(visit: Visit) -> Response:
    id, mentions = visit.record().id, bool(visit.text("mentions"))
    if visit.number("count") != len(visit.memory.would_forget(id, mentions=mentions)):
        raise HTTPException(409, "This would not erase what the preview showed, so nothing was erased. Look again.")
    visit.memory.forget(id, mentions=mentions)
    return visit.redirect(done="forgotten")


def erase(visit: Visit) -> Response:
    if not visit.text("confirmed"):
        raise InvalidInputError("Nothing was erased, as the box that confirms it was not ticked.")
    visit.memory.clear()
    return visit.redirect(c=None, done="erased")


def _text(visit: Visit) -> str:
    if not (text := visit.text("text")):
        raise InvalidInputError("The text is blank, so nothing was saved.")
    return text


def _importance(visit: Visit) -> Importance:
    return "high" if visit.text("stands") else "medium"


def _editable(visit: Visit) -> Record:
    if not is_editable(record := visit.record()):
        raise InvalidInputError("Only a current fact, note or summary can be changed here.")
    return record


ACTIONS: dict[str, Callable[[Visit], Response]] = {
    action.__name__: action for action in (add, edit, stand, restore, redact, forget, erase)
}
