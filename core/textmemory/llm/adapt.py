"""Make an `LLM` of whatever was passed as `llm=`. Frameworks' objects are known by their methods."""

import inspect
import math
import sys
from collections.abc import Callable, Mapping
from contextvars import copy_context
from typing import Any, Protocol, TypeAlias

from textmemory.errors import InvalidInputError, ModelError
from textmemory.llm.base import LLM, Messages, Reply, Shape
from textmemory.llm.negotiate import Negotiator

__all__ = ["LLM", "LLMLike", "as_llm"]

_TOKEN_FIELDS = ("max_tokens", "max_output_tokens", "max_new_tokens")
_STOP_KEYS = ("finish_reason", "done_reason", "stop_reason")
_ERROR_CHARS = 200


class _LangChainModel(Protocol):
    def invoke(self, input: Any, /) -> Any: ...


class _LlamaIndexModel(Protocol):
    def chat(self, messages: Any, /) -> Any: ...


LLMLike: TypeAlias = Callable[[list[dict[str, str]]], str] | _LangChainModel | _LlamaIndexModel


def as_llm(source: object) -> LLM:
    """An `LLM` for a LangChain or LlamaIndex model, a function from message dicts to a string, or itself."""
    if isinstance(source, LLM):
        return source
    if isinstance(source, type):
        raise InvalidInputError(f"The llm is a class. Pass an instance of it: {source.__name__}(...).")
    if _has_methods(source, "invoke", "with_config"):
        return _LangChain(source)
    if _has_methods(source, "chat", "complete", "stream_chat"):
        return _LlamaIndex(source)
    if not callable(source):
        raise InvalidInputError(
            f"An object of type {type(source).__name__} cannot be an llm. Pass OllamaLLM(model), OpenAILLM(model), "
            "a LangChain or LlamaIndex model, or a function from a list of message dicts to a string."
        )
    if inspect.iscoroutinefunction(source) or inspect.iscoroutinefunction(type(source).__call__):
        raise InvalidInputError("The llm is an async function. Pass one that returns the reply itself.")
    return _Wrapped(source)


class _Wrapped(LLM):
    """A function or, in a subclass, a framework's model. It fails with `ModelError`, and no running graph sees it."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._negotiator = Negotiator()

    def __repr__(self) -> str:
        return f"as_llm({type(self._model).__name__})"  # The model's own repr can hold its API key.

    def complete(self, messages: Messages, shape: Shape | None = None) -> Reply:
        context = copy_context()
        # LangChain hands a run's callbacks and stream down through this variable, even through a plain function.
        if variable := getattr(sys.modules.get("langchain_core.runnables.config"), "var_child_runnable_config", None):
            context.run(variable.set, None)
        try:
            return context.run(self._complete, [dict(message) for message in messages], shape)
        except ModelError:
            raise
        except Exception as error:
            if type(error).__name__ == "LengthFinishReasonError":  # OpenAI's SDK keeps a cut-off reply to itself.
                return Reply("", cut_off=True)
            said = "".join(char if char.isprintable() else " " for char in str(error)[:_ERROR_CHARS])
            raise ModelError(f"The llm failed with {type(error).__name__}: {said}") from error

    def _complete(self, messages: list[dict[str, str]], shape: Shape | None) -> Reply:
        return Reply(_text(self._model(messages)))

    def _comes_from(self, package: str) -> bool:
        return any(f"{base.__module__}.".startswith(f"{package}.") for base in type(self._model).__mro__)

    def _has_field(self, name: str) -> bool:
        return name in getattr(type(self._model), "model_fields", ())

    def _limits(self, shape: Shape) -> dict[str, Any]:
        """The temperature and the token limit, under whichever names the model declares."""
        limits = {name: shape.max_tokens for name in _TOKEN_FIELDS if self._own_limit(name) < shape.max_tokens}
        return {name: value for name, value in ({"temperature": 0} | limits).items() if self._has_field(name)}

    def _own_limit(self, name: str) -> float:
        """The user's limit on tokens, which is never lowered. A negative one means that there is none."""
        limit = getattr(self._model, name, None) or (getattr(self._model, "additional_kwargs", None) or {}).get(name)
        return 0 if not isinstance(limit, int) else math.inf if limit < 0 else limit

    def _ollama_limits(self, shape: Shape) -> dict[str, Any]:
        is_lower = self._own_limit("num_predict") < shape.max_tokens
        return {"temperature": 0} | ({"num_predict": shape.max_tokens} if is_lower else {})


class _LangChain(_Wrapped):
    def _complete(self, messages: list[dict[str, str]], shape: Shape | None) -> Reply:
        model, wanted = self._constrained(shape) if shape else (self._model, {})
        reply = self._negotiator.send(lambda options: model.invoke(messages, {"tags": ["nostream"]}, **options), wanted)
        text = reply if isinstance(reply, str) else getattr(reply, "text", reply)
        return Reply(_text(text), cut_off=_stopped_at_limit(getattr(reply, "response_metadata", None)))

    def _constrained(self, shape: Shape) -> tuple[Any, dict[str, Any]]:
        """The model to call, and the options to call it with."""
        if self._comes_from("langchain_ollama"):  # It reads these two from its fields alone.
            model = self._model.model_copy(update=self._ollama_limits(shape))
            return model, {"format": shape.schema}
        options = self._limits(shape)
        if self._comes_from("langchain_openai.chat_models"):
            options["response_format"] = shape.response_format
        elif self._comes_from("langchain_anthropic") and self._has_field("output_config"):
            options["output_config"] = {"format": {"type": "json_schema", "schema": shape.schema}}
        return self._model, options


class _LlamaIndex(_Wrapped):
    def _complete(self, messages: list[dict[str, str]], shape: Shape | None) -> Reply:
        from llama_index.core.llms import ChatMessage

        chat = [ChatMessage(role=message["role"], content=message["content"]) for message in messages]

        def request(options: dict[str, Any]) -> Any:
            # LlamaIndex lets a model's fields override the arguments of a call, so these are set on a copy.
            fields = {name: options.pop(name) for name in list(options) if self._has_field(name)}
            return (self._model.model_copy(update=fields) if fields else self._model).chat(chat, **options)

        reply = self._negotiator.send(request, self._options(shape) if shape else {})
        choices = getattr(reply.raw, "choices", None)
        details = getattr(choices[0], "__dict__", choices[0]) if choices else reply.raw
        return Reply(reply.message.content or "", cut_off=_stopped_at_limit(details))

    def _options(self, shape: Shape) -> dict[str, Any]:
        if self._comes_from("llama_index.llms.ollama"):
            limits = self._ollama_limits(shape)
            return {"format": shape.schema, "additional_kwargs": self._model.additional_kwargs | limits}
        if not self._comes_from("llama_index.llms"):  # A model of the user's own may keep state that a copy would lose.
            return {}
        options = self._limits(shape)
        if self._comes_from("llama_index.llms.openai.base"):
            options["response_format"] = shape.response_format
        return options


def _has_methods(source: object, *names: str) -> bool:
    return all(callable(getattr(source, name, None)) for name in names)


def _text(reply: object) -> str:
    if not isinstance(reply, str):
        raise ModelError(f"The llm returned {type(reply).__name__}. Make it return the reply as a string.")
    return str.__str__(reply)


def _stopped_at_limit(details: object) -> bool:
    return isinstance(details, Mapping) and any(
        str(details.get(key)).lower() in ("length", "max_tokens") for key in _STOP_KEYS
    )
