"""Reads a pickle as data. Nothing that it names is imported or called, and `pickle`'s own loader never sees it."""

import pickletools
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any
from uuid import UUID

import numpy as np

from textmemory.errors import InvalidInputError
from textmemory.support import checks


@dataclass(eq=False, repr=False)
class Instance:
    """Stands in for a Document or an InMemoryDocstore."""

    state: Any = None


@dataclass(eq=False)
class _Dtype:
    code: str
    order: str = "<"


def _numpy_scalar(dtype: _Dtype, data: bytes) -> object:
    if not re.fullmatch(r"[biuf][1248]|U\d{1,5}", dtype.code):  # numbers and strings, never objects
        raise ValueError(dtype.code)
    if dtype.code.startswith("U"):
        return data.decode("utf-32-le" if dtype.order == "<" else "utf-32-be").rstrip("\0")
    return np.frombuffer(data, dtype.order + dtype.code).item()


class _Uuid(Instance):
    pass


_LANGCHAIN = (
    "langchain_community.docstore.in_memory.InMemoryDocstore",
    "langchain.docstore.in_memory.InMemoryDocstore",
    "langchain_core.documents.base.Document",
    "langchain_core.documents.Document",
    "langchain.schema.document.Document",
    "langchain.schema.Document",
    "langchain.docstore.document.Document",
)
_ALLOWED: dict[str, Callable[..., object]] = {
    **dict.fromkeys(_LANGCHAIN, lambda: Instance()),
    "collections.OrderedDict": lambda: {},
    "datetime.date": date,
    "datetime.datetime": datetime,
    "datetime.timedelta": timedelta,
    "datetime.timezone": timezone,
    "decimal.Decimal": str.__str__,
    "numpy.dtype": lambda code, *_: _Dtype(code),
    "uuid.UUID": lambda: _Uuid(),
    **{f"numpy.{core}.multiarray.scalar": _numpy_scalar for core in ("core", "_core")},
    **{
        f"{module}.{name}": lambda *parts, kind=kind: str(kind(*parts))
        for module in ("pathlib", "pathlib._local")
        for name, kind in (("PosixPath", PurePosixPath), ("WindowsPath", PureWindowsPath))
    },
}
_NUMBERS = {"BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT"}
_STRINGS = {"SHORT_BINUNICODE", "BINUNICODE", "SHORT_BINBYTES", "BINBYTES"}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}


def read(data: bytes) -> Any:
    """The pickled value. Sets come back as lists, and paths, UUIDs and decimals as strings."""
    machine = _Machine()
    try:
        for operation, argument, _ in pickletools.genops(data):
            machine.step(operation.name, argument)
        return machine.stack.pop()
    except InvalidInputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, DeprecationWarning):
        raise InvalidInputError("It is damaged or cut short. Save the store again.") from None


class _Machine:
    """The part of pickle's stack machine that protocols 4 and 5 need for a docstore."""

    def __init__(self) -> None:
        self.stack: list[Any] = []
        self._outer: list[list[Any]] = []
        self._memo: list[Any] = []

    def step(self, name: str, argument: Any) -> None:  # noqa: C901 - one flat case an instruction
        stack = self.stack
        match name:
            case "MEMOIZE":
                self._memo.append(stack[-1])
            case "BINGET" | "LONG_BINGET":
                stack.append(_finished(self._memo[argument]))
            case _ if name in _NUMBERS or name in _STRINGS:
                stack.append(argument)
            case _ if name in _CONSTANTS:
                stack.append(_CONSTANTS[name])
            case "EMPTY_DICT":
                stack.append({})
            case "EMPTY_LIST" | "EMPTY_SET":
                stack.append([])
            case "MARK":
                self._outer.append(stack)
                self.stack = []
            case "TUPLE" | "FROZENSET" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                items = self._take(int(name[-1]) if name[-1].isdigit() else None)
                self.stack.append(tuple(items))
            case "APPEND" | "APPENDS" | "ADDITEMS":
                items = self._take(1 if name == "APPEND" else None)
                list.extend(self.stack[-1], items)
            case "SETITEM" | "SETITEMS":
                items = self._take(2 if name == "SETITEM" else None)
                dict.update(self.stack[-1], zip(map(_key, items[::2]), items[1::2], strict=True))
            case "STACK_GLOBAL":
                stack.append(_allowed(".".join(self._take(2))))
            case "REDUCE" | "NEWOBJ":
                stack.append(_call(*self._take(2)))
            case "BUILD":
                stack.append(_set_state(*self._take(2)))
            case "PROTO" if argument >= 4:
                pass
            case "FRAME" | "STOP":
                pass
            case _:
                raise InvalidInputError(f"It has the pickle instruction {name}, which save_local does not write.")

    def _take(self, count: int | None) -> list[Any]:
        """The top items or, with no count, those since the last mark."""
        if count is None:
            items, self.stack = self.stack, self._outer.pop()
            return items
        return [self.stack.pop() for _ in range(count)][::-1]


def _allowed(name: str) -> Callable[..., object]:
    if name not in _ALLOWED:
        raise InvalidInputError(
            f"It names {checks.brief(name)}, which is not on the allow-list, and was not run. If you trust the store, "
            "load it in LangChain, turn such metadata into strings or numbers, and save it again."
        )
    return _ALLOWED[name]


def _call(make: Callable[..., object], arguments: tuple[object, ...]) -> object:
    """Only `_allowed` puts anything callable on the stack. The bounds keep a small file from making huge values."""
    if len(arguments) > 256 or sum(len(each) for each in arguments if isinstance(each, str | bytes)) > 65_536:
        raise ValueError(len(arguments))
    return make(*arguments)


def _key(key: object) -> object:
    if not isinstance(key, str | int):  # hashing a nest of tuples can take for ever, or overflow the stack
        raise InvalidInputError(f"It has a dict whose key is a {type(key).__name__}. Use strings as metadata keys.")
    return key


def _set_state(target: object, state: Any) -> object:
    if isinstance(target, _Dtype):
        target.order = ">" if state[1] == ">" else "<"
    elif isinstance(target, Instance):
        target.state = state
    else:
        raise TypeError(type(target))
    return _finished(target)


def _finished(value: object) -> object:
    return str(UUID(int=value.state["int"])) if isinstance(value, _Uuid) else value
