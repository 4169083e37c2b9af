"""Language models behind a server."""

from typing import Any

from textmemory.errors import ModelError
from textmemory.llm.base import LLM, Messages, Reply, Shape
from textmemory.llm.negotiate import Negotiator
from textmemory.support import checks
from textmemory.support.http import OPENAI_URL, JsonClient, openai_key


class _RemoteLLM(LLM):
    def __init__(self, model: str, client: JsonClient) -> None:
        self.name = checks.text(model, "model")
        self._client = client
        self._negotiator = Negotiator()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, base_url={self._client.url!r})"

    def _post(self, path: str, messages: Messages, options: dict[str, Any]) -> Any:
        listed = [checks.metadata(message, "A message") for message in checks.many(messages, "messages")]
        return self._client.post(path, {"model": self.name, "messages": listed, "stream": False, **options})

    def _read(self, choice: Any, reason_key: str) -> Reply:
        message = choice.get("message") if isinstance(choice, dict) else None
        if not isinstance(message, dict):
            raise ModelError(
                f"{self._client.url} did not answer with a chat message. "
                f"Check base_url, and that {self.name!r} is a chat model."
            )
        if message.get("refusal") or choice.get(reason_key) == "content_filter":
            raise ModelError(f"{self.name!r} declined to answer. Try another model for this text.")
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
        return Reply(content if isinstance(content, str) else "", cut_off=choice.get(reason_key) == "length")


class OllamaLLM(_RemoteLLM):
    """A chat model that an Ollama server has pulled. Call it with a list of message dicts to get a string."""

    def __init__(self, model: str, *, base_url: str = "http://localhost:11434", timeout: float = 300.0) -> None:
        super().__init__(model, JsonClient(base_url, timeout=timeout))
        self._must_think = "gpt-oss" in self.name  # such a model only takes a level, and says nothing for `false`

    def complete(self, messages: Messages, shape: Shape | None = None) -> Reply:
        wanted: dict[str, Any] = {}
        if shape:
            # Thinking would use up the token limit before the answer began.
            wanted = {
                "format": shape.schema,
                "think": "low" if self._must_think else False,
                "options": {"temperature": 0, "num_predict": shape.max_tokens},
            }
        reply = self._negotiator.send(lambda options: self._post("api/chat", messages, options), wanted)
        read = self._read(reply, "done_reason")
        if shape and not read.text and reply["message"].get("thinking"):
            self._must_think = True
        return read


class OpenAILLM(_RemoteLLM):
    """A chat model at OpenAI or any server that has its API. Call it with a list of message dicts to get a string.

    OPENAI_API_KEY is only ever sent to OpenAI.
    """

    def __init__(
        self, model: str, *, base_url: str = OPENAI_URL, api_key: str | None = None, timeout: float = 120.0
    ) -> None:
        super().__init__(model, JsonClient(base_url, api_key=openai_key(base_url, api_key), timeout=timeout))

    def complete(self, messages: Messages, shape: Shape | None = None) -> Reply:
        wanted: dict[str, Any] = {}
        if shape:
            wanted = {
                "response_format": shape.response_format,
                "temperature": 0,
                "max_tokens": shape.max_tokens,
                "max_completion_tokens": shape.max_tokens,
            }
        reply = self._negotiator.send(lambda options: self._chat(messages, options), wanted)
        choices = reply.get("choices") if isinstance(reply, dict) else None
        return self._read(choices[0] if isinstance(choices, list) and choices else None, "finish_reason")

    def _chat(self, messages: Messages, options: dict[str, Any]) -> Any:
        # The older name goes first: servers that do not know the newer one tend to ignore it in silence.
        if "max_tokens" in options:
            options.pop("max_completion_tokens", None)
        return self._post("chat/completions", messages, options)
