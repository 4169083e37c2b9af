"""Ask a model for JSON of a given shape, and read what it sends instead."""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from textmemory.errors import ModelError
from textmemory.llm.base import LLM, Messages, Shape
from textmemory.llm.negotiate import status_of

M = TypeVar("M", bound=BaseModel)

RETRY_TOKENS = 64
"""The most that a retry adds to the prompt."""

_ATTEMPTS = 3
_MOST_TOKENS = 16_384
_REPLY_CHARS = 200_000
_MOST_OBJECTS = 50  # Trying one can cost a pass over the reply, so this keeps the search linear.
_OBJECT_OR_THOUGHT = re.compile(r'\{\s*"|</?think(?:ing)?>')
_END_OF_THOUGHT = re.compile(r"</think(?:ing)?>")
_SURROGATE = re.compile("[\ud800-\udfff]")
_DECODER = json.JSONDecoder(strict=False)  # Models put raw line breaks in strings.


class _UnusableError(Exception):
    """What is wrong with a reply, in words that quote none of it."""


def ask(llm: LLM, messages: Messages, schema: type[M], *, max_tokens: int) -> M:
    """The model's reply as a `schema`, or `ModelError` after at most three attempts.

    Not every model can be held to a schema, so the messages must describe it too.
    """
    shape = Shape(_strict(schema.model_json_schema()), max(max_tokens, llm.needed_tokens))
    sent = messages
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            reply = llm.complete(sent, shape)
        except ModelError as error:
            if attempt == _ATTEMPTS or not _is_transient(error):
                raise
            continue
        try:
            answer = _read(reply.text, schema)  # A reply can be whole and still be marked as cut off.
        except _UnusableError as error:
            if reply.cut_off:
                problem = f"was cut off at {shape.max_tokens} tokens or more. Try a model that reasons less"
                # Reasoning counts against the limit.
                shape = Shape(shape.schema, max(shape.max_tokens, min(4 * shape.max_tokens, _MOST_TOKENS)))
            else:
                problem = f"{error}. Try a more capable model"
        else:
            llm.needed_tokens = shape.max_tokens if shape.max_tokens > max_tokens else 0
            return answer
        # At temperature 0, the same prompt would only bring the same reply.
        fault = "too long. Be much briefer" if reply.cut_off else "not in the form asked for"
        note = f"Reply {attempt} was {fault}. Answer with one JSON object and nothing else."
        sent = [*messages[:-1], {**messages[-1], "content": f"{messages[-1]['content']}\n\n{note}"}]
    raise ModelError(f"The llm gave no usable reply in {_ATTEMPTS} attempts. The last one {problem}.")


def _is_transient(error: ModelError) -> bool:
    """Whether to call again. HTTP clients have made their own retries, and a mistake in the code stays one."""
    cause = error.__cause__
    mistakes = (TypeError, AttributeError, NameError, ImportError, NotImplementedError)
    return cause is not None and status_of(cause) is None and not isinstance(cause, mistakes)


def _read(text: str, schema: type[M]) -> M:
    if len(text) > _REPLY_CHARS:
        raise _UnusableError(f"was over the limit of {_REPLY_CHARS:,} characters")
    answers: list[M] = []
    problem = "held no JSON object" if text.strip() else "was empty"
    for found in _objects(text):
        if found is None:
            # What came before may be only an example, and this the answer.
            answers, problem = [], "held broken or unfinished JSON"
            continue
        try:
            answers.append(schema.model_validate_json(found))
        except ValidationError as error:
            first = error.errors()[0]
            field = next((part for part in first["loc"] if part in schema.model_fields), "the top")
            problem = f"did not fit the schema ({first['type']} at {field})"
    if not answers:
        raise _UnusableError(problem)
    if any(answer != answers[0] for answer in answers):
        raise _UnusableError("held several different answers")
    return answers[0]


def _objects(text: str) -> list[str | None]:
    """The outermost JSON objects that follow any reasoning, as valid Unicode, with `None` for each broken one."""
    found: list[str | None] = []
    position = 0
    while start := _OBJECT_OR_THOUGHT.search(text, position):
        if start[0].startswith("<"):
            # Some chat templates open the tag themselves, so a reply may only close it.
            if not (end := _END_OF_THOUGHT.search(text, start.start())):
                return []
            found, position = [], end.end()
            continue
        if len(found) == _MOST_OBJECTS:
            raise _UnusableError("held too many JSON objects")
        try:
            value, position = _DECODER.raw_decode(text, start.start())
            found.append(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        except json.JSONDecodeError as error:
            found.append(None)
            position = max(error.pos, start.end())
        except (RecursionError, ValueError):
            raise _UnusableError("held JSON that is too deep or a number that is too long") from None
    return found


def _strict(schema: dict[str, Any]) -> dict[str, Any]:
    """A JSON schema as strict servers want it: every property required, no others allowed, and no defaults."""
    strict = {key: value for key, value in schema.items() if key not in ("default", "title")}
    for key in strict.keys() & {"properties", "$defs"}:
        strict[key] = {name: _strict(inner) for name, inner in strict[key].items()}
    if "anyOf" in strict:
        strict["anyOf"] = [_strict(inner) for inner in strict["anyOf"]]
    if isinstance(strict.get("items"), dict):
        strict["items"] = _strict(strict["items"])
    if "properties" in strict:
        strict |= {"required": list(strict["properties"]), "additionalProperties": False}
    return strict
