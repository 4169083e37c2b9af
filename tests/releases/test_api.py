"""The public surface is exactly what api.txt lists. A released line is never removed or changed."""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

from textmemory.cli import parser

PACKAGES = ["textmemory", "textmemory.adapters", "textmemory.web", "langchain_textmemory", "llamaindex_textmemory"]
PINNED = Path(__file__).with_name("api.txt")
OPAQUE = {"Store", "QdrantStore"}  # they can be made and passed on, but their methods are no promise


def is_ours(thing):
    return "textmemory" in (getattr(thing, "__module__", None) or "")


def parameters(name, function):
    """One line for each, so that adding an option adds a line and changes none."""
    yield name
    listed = [each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")]
    for place, each in enumerate(listed):
        plain = isinstance(each.default, str | int | float | tuple | None)
        default = "" if each.default is each.empty else f"={each.default!r}" if plain else "=..."
        yield f"{name}({place if each.kind < each.VAR_POSITIONAL else each.kind.name.lower()} {each.name}{default})"


def members(name, cls):
    yield name
    if dataclasses.is_dataclass(cls):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(cls))
    for base in filter(is_ours, cls.__mro__):
        if hasattr(base, "model_fields"):
            yield from (f"{name}.{field}" for field in inspect.get_annotations(base) if field in base.model_fields)
        for member, value in list(vars(base).items()):  # a pydantic model adds to these when first inspected
            value = getattr(value, "__func__", value)
            if member == "__init__" and not getattr(cls, "_is_protocol", False):
                yield from parameters(name, value)
            elif member.startswith(("_", "model_post_init")) or cls.__name__ in OPAQUE:
                continue
            elif inspect.isfunction(value):
                yield from parameters(f"{name}.{member}", value)
            elif hasattr(value, "__get__"):
                yield f"{name}.{member}"


def flags():
    for name, command in parser.build()[1].items():
        for action in command._actions:
            yield from (f"textmemory {name} {flag}" for flag in action.option_strings or [action.metavar])


def surface():
    yield from flags()
    for package in PACKAGES:
        module = import_module(package)
        for name in module.__all__:
            thing, path = getattr(module, name), f"{package}.{name}"
            if inspect.isclass(thing):
                yield from members(path, thing)
            else:
                yield from parameters(path, thing) if inspect.isfunction(thing) else [path]


def test_the_public_surface_is_the_pinned_one():
    pinned, found = set(PINNED.read_text("utf-8").splitlines()), set(surface())
    assert sorted(pinned - found) == [], "These were released, and must keep working."
    assert sorted(found - pinned) == [], "Make these private, or add them to api.txt."
