"""A small JSON client for model servers."""

import json
import os
import random
import re
import weakref
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from time import sleep
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

import httpx

from textmemory.errors import InvalidInputError, ModelError
from textmemory.support import checks

OPENAI_URL = "https://api.openai.com/v1"

_ATTEMPTS = 3
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 30.0
_RETRYABLE_STATUSES = (408, 429, 500, 502, 503, 504, 529)
_ADVICE = {
    401: "Check api_key.",
    403: "Check api_key and what it is allowed to use.",
    404: "Check base_url and the model's name.",
}
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_SHORTEST_QUERY_SECRET = 12  # Shorter values are settings such as api-version.
_MESSAGE_LENGTH = 500


class HttpError(ModelError):
    """A request failed. `status` is `None` if no reply came; `retryable` says whether it might succeed later."""

    def __init__(self, message: str, *, status: int | None = None, retryable: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.retryable = retryable


class JsonClient:
    """Posts JSON to one server. Safe across threads and forks; its connections close when it is dropped.

    `timeout` is how many seconds the server may stay silent. Credentials never appear in errors or in `url`.
    """

    def __init__(self, base_url: str, *, api_key: str | None = None, timeout: float = 60.0) -> None:
        parts = _split(base_url)
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self._query = f"?{parts.query}" if parts.query else ""
        self._timeout: float = checks.validated(checks.Number, timeout, "timeout", gt=0, lt=float("inf"))
        self._bypasses_proxy = parts.scheme == "http" and parts.hostname in _LOOPBACK_HOSTS
        self._headers = {"Content-Type": "application/json"}
        self._secrets = [unquote(parts.password or parts.username or "")]
        self._secrets += [value for _, value in parse_qsl(parts.query) if len(value) >= _SHORTEST_QUERY_SECRET]
        if authorization := _authorization(parts, api_key):
            self._headers["Authorization"] = authorization
            self._secrets.append(authorization.partition(" ")[2])
        # By process id, since a forked child must not talk over its parent's connections.
        self._clients: dict[int, httpx.Client] = {}
        weakref.finalize(self, _close_own, self._clients)

    def __repr__(self) -> str:
        return f"JsonClient({self.url!r})"

    def post(self, path: str, payload: Mapping[str, Any]) -> Any:
        """The decoded reply. Raises `HttpError`, after up to two retries where they can help."""
        url, body = f"{self.url}/{path.lstrip('/')}", json.dumps(payload).encode()
        for attempt in range(1, _ATTEMPTS + 1):
            wait = _FIRST_WAIT * 2 ** (attempt - 1) * random.uniform(0.75, 1.25)
            try:
                response = self._client().post(url + self._query, content=body)
            except (httpx.ReadTimeout, httpx.WriteTimeout):
                # Sending it again at once would only queue more work on a server that is already slow.
                message = f"{url} did not answer within {self._timeout:g} s. Try again, or raise timeout."
                raise HttpError(message, retryable=True) from None
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                failure = HttpError(
                    f"{url} could not be reached ({self._clean(str(error) or type(error).__name__)}). "
                    "Check base_url and that the server is running.",
                    retryable=isinstance(error, httpx.TransportError) and "CERTIFICATE" not in str(error),
                )
            else:
                if response.is_success:
                    return self._decode(url, response)
                failure = self._refusal(url, response)
                wait = max(wait, _seconds(response.headers.get("Retry-After", "0")))
            if not failure.retryable or attempt == _ATTEMPTS or wait > _LONGEST_WAIT:
                break
            sleep(wait)
        raise failure

    def _client(self) -> httpx.Client:
        process = os.getpid()
        if process not in self._clients:
            client = httpx.Client(headers=self._headers, timeout=self._timeout, trust_env=not self._bypasses_proxy)
            self._clients.setdefault(process, client)
        return self._clients[process]

    def _decode(self, url: str, response: httpx.Response) -> Any:
        try:
            reply = response.json()
        except ValueError:
            message = f"{url} did not answer with JSON. Check base_url. It said: {self._clean(response.text)}"
            raise HttpError(message, status=response.status_code) from None
        if isinstance(reply, dict) and reply.get("error"):  # Some gateways report failures with status 200.
            raise self._refusal(url, response)
        return reply

    def _refusal(self, url: str, response: httpx.Response) -> HttpError:
        status = response.status_code
        advice = "Set base_url to the address it redirects to." if 300 <= status < 400 else _ADVICE.get(status, "")
        return HttpError(
            f"{url} answered {status}: {self._clean(_server_message(response)).rstrip('.')}. {advice}".rstrip(),
            status=status,
            retryable=status in _RETRYABLE_STATUSES and "insufficient_quota" not in response.text,
        )

    def _clean(self, text: str) -> str:
        """Someone else's message as one short printable line, without our secrets."""
        for secret in filter(None, self._secrets):
            # Keyless servers are often given a dummy key such as "x", which must not be cut out of every word.
            text = re.sub(re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return "".join(char if char.isprintable() else " " for char in text[:_MESSAGE_LENGTH]).strip()


def openai_key(base_url: str, api_key: str | None) -> str | None:
    """The key to send: the one given, or else OPENAI_API_KEY if the server is OpenAI's own."""
    parts = _split(base_url)
    if api_key is None and (parts.scheme, parts.hostname) == ("https", urlsplit(OPENAI_URL).hostname):
        return os.environ.get("OPENAI_API_KEY")
    return api_key


def _split(base_url: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(str(base_url).strip())
        # An "@" further on means that an unescaped "/", "?" or "#" has cut a password in two.
        stray = "@" in parts.path.replace("/@", "/") + parts.query + parts.fragment
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not stray:
            return parts
    raise InvalidInputError("base_url must look like http://host:port/path, with any password percent-encoded.")


def _authorization(parts: SplitResult, api_key: str | None) -> str | None:
    login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    if not api_key:
        return None if login == ":" else f"Basic {b64encode(login.encode()).decode()}"
    if login != ":":
        raise InvalidInputError("Give either api_key or a user and password in base_url, not both.")
    if not isinstance(api_key, str) or not re.fullmatch(r"[!-~]+", api_key.strip()):
        raise InvalidInputError("api_key must be a string of ASCII characters without spaces. Copy it again.")
    return f"Bearer {api_key.strip()}"


def _server_message(response: httpx.Response) -> str:
    try:
        message = response.json()
    except ValueError:
        message = response.text
    for key in ("error", "message", "detail"):
        if isinstance(message, dict):
            message = message.get(key, message)
    return str(message or response.reason_phrase)


def _seconds(retry_after: str) -> float:
    """The wait that a Retry-After header asks for, as a number of seconds or as a date."""
    with suppress(ValueError):
        return float(retry_after)
    with suppress(TypeError, ValueError):
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    return 0.0


def _close_own(clients: dict[int, httpx.Client]) -> None:
    if client := clients.pop(os.getpid(), None):
        client.close()
