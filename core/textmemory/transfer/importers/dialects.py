"""Other programs' conversations and messages, translated into OpenAI's style."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from textmemory.errors import InvalidInputError
from textmemory.support import limits
from textmemory.text.cleaning import react_answer, storable, words_of

Object = dict[str, Any]

ACCOUNT = "@account"
"""The key that says whose a conversation is, in an export that has no `user_id`."""

_MARKUP = re.compile("\ue200([^\ue200\ue201]*)\ue201|[\ue200-\ue206]|【\\d+(?::\\d+)?†[^【】]*】")
_FOLDED = re.compile(r'<details type="\w+"[^<>]*>[^<]*+(?:<(?!/?details)[^<]*+)*</details>')
_SHAREGPT_ROLES = {
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard"), "assistant"),
    **dict.fromkeys(("observation", "function_call", "function-call", "function-response"), "tool"),
}


class LeftOut(NamedTuple):
    reason: str


NOT_KEPT = LeftOut("on a branch that was not kept")


def of_conversation(value: Object) -> str | None:
    inner = value["chat"] if isinstance(value.get("chat"), dict) else value
    if isinstance(inner.get("history"), dict) and "messages" in inner["history"]:
        return "openwebui"
    own_keys = {"mapping": "chatgpt", "chat_messages": "claude", "conversations": "sharegpt"}
    return next((name for key, name in own_keys.items() if key in value and "messages" not in value), None)


def of_message(value: Object) -> str | None:
    if "role" in value:
        return "llamaindex" if "blocks" in value or ("additional_kwargs" in value and "type" not in value) else None
    return "langchain" if "type" in value and value.keys() & {"data", "kwargs", "content"} else None


def is_an_export(value: object) -> bool:
    return isinstance(value, dict) and of_conversation(value) is not None


def chat_store(value: object) -> list[Object] | None:
    """The conversations of a LlamaIndex chat store, which a chat memory's file has inside it."""
    inner = value.get("chat_store", value) if isinstance(value, dict) else None
    if isinstance(inner, dict) and isinstance(inner.get("store"), dict) and "messages" not in inner:
        return [{"id": key, "messages": messages} for key, messages in inner["store"].items()]
    return None


@contextmanager
def translating(dialect: str, where: str) -> Iterator[None]:
    """Turn a failure to find a key or a type into a message that names the place."""
    try:
        yield
    except (TypeError, AttributeError, ValueError, LookupError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else "a value has another type"
        raise InvalidInputError(
            f"{where}: It starts in the {dialect} format, but {problem}. Export it again."
        ) from None


def _chatgpt(chat: Object) -> Object:
    nodes, fields = chat["mapping"], _fields(chat.get("conversation_id") or chat.get("id"), chat.get("title"))
    if chat.get("is_do_not_remember"):
        return {**fields, "messages": [LeftOut("the chat is marked as not to be remembered")]}
    kept, dropped = _branch(nodes, chat.get("current_node"), "parent")
    messages: list[object] = []
    at = chat.get("create_time")
    for message in filter(None, (node.get("message") for node in kept)):
        content, role = message["content"], message["author"]["role"]
        is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        if content["content_type"] not in ("text", "multimodal_text"):
            messages.append(LeftOut(f"{content['content_type']} content"))
        elif is_hidden or message.get("recipient") not in (None, "all"):
            messages.append(LeftOut("hidden message"))
        else:
            parts = (part.get("text") if isinstance(part, dict) else part for part in content.get("parts") or ())
            at = max(filter(None, [at, message.get("create_time")]), default=None)  # a reply may be dated too early
            messages += storable_message(role, _MARKUP.sub(_shown, words_of(list(parts))), at)
    return {**fields, "at": chat.get("create_time"), "messages": messages + dropped}


def _shown(markup: re.Match[str]) -> str:
    """What ChatGPT shows as words: a name or a link's title, and not a citation or a widget."""
    match (markup[1] or "").split("\ue202"):
        case ["url", title, address, *_] if address.startswith("http"):
            return f"[{title}]({address})"
        case ["entity" | "product" | "product_entity", listed, *_] if listed.startswith("["):
            with suppress(ValueError, IndexError, RecursionError):
                return str(json.loads(listed)[1])
        case ["entity" | "url" | "link_title" | "video", title, *_]:
            return title
    return ""


def _claude(chat: Object) -> Object:
    kept, dropped = chat["chat_messages"], list[object]()
    if kept and all("parent_message_uuid" in message for message in kept):
        leaf = chat.get("current_leaf_message_uuid") or kept[-1]["uuid"]
        kept, dropped = _branch({message["uuid"]: message for message in kept}, leaf, "parent_message_uuid")
    messages: list[object] = []
    for message in kept:
        text = words_of(message.get("content") or message.get("text"))
        messages += storable_message(message["sender"], text, message.get("created_at"))
        messages += [LeftOut("attached file") for _ in message.get("attachments") or ()]
    fields = _fields(chat.get("uuid"), chat.get("name")) | {ACCOUNT: (chat.get("account") or {}).get("uuid")}
    return {**fields, "at": chat.get("created_at"), "messages": messages + dropped}


def _openwebui(outer: Object) -> Object:
    chat, messages = outer.get("chat", outer), list[object]()
    kept, dropped = _branch(chat["history"]["messages"], chat["history"].get("currentId"), "parentId")
    for node in kept:
        output = (words_of(item["content"]) for item in node.get("output") or () if item["type"] == "message")
        text = words_of(node.get("content"))
        if node["role"] != "user":
            text = _FOLDED.sub("", text).strip() or "\n".join(output)
        messages += storable_message(node["role"], text, node.get("timestamp"))
    user = {"user_id": outer["user_id"]} if outer.get("user_id") else {}
    fields = _fields(outer.get("id"), chat.get("title")) | user
    return {**fields, "at": chat.get("timestamp"), "messages": messages + dropped}


def _sharegpt(chat: Object) -> Object:
    pairs = (
        (str(each.get("from") or each["role"]), each.get("value", each.get("content")))
        for each in chat["conversations"]
    )
    messages = [{"role": _SHAREGPT_ROLES.get(role.lower(), role), "content": text} for role, text in pairs]
    return {**_fields(chat.get("id"), chat.get("title")), "messages": messages}


def _langchain(message: Object) -> Object:
    """From `messages_to_dict`, `dumpd` or `model_dump`."""
    data = message.get("data") or message.get("kwargs") or message
    kind = data["type"] if message["type"] == "constructor" else message["type"]
    role = "system" if "lc_source" in (data.get("additional_kwargs") or ()) else data.get("role") or kind
    return {**message, **data, "role": role.removesuffix("MessageChunk"), "content": data["content"]}


def _llamaindex(message: Object) -> Object:
    more = message.get("additional_kwargs") or {}
    texts = [block["text"] for block in message.get("blocks", ()) if block.get("block_type", "text") == "text"]
    content = texts or message.get("content")
    role = "tool" if "tool_call_id" in more else message["role"]
    content = react_answer(words_of(content)) if role == "assistant" else content
    return {**message, "role": role, "content": content, "name": more.get("name") or message.get("name")}


def _fields(id: object, title: object) -> Object:
    return {"id": id, **({"title": storable(title)} if title and isinstance(title, str) else {})}


def storable_message(role: str, text: str, at: object) -> list[Object | LeftOut]:
    """A message with its text made storable, so that one odd message does not stop years of chats."""
    cut = [LeftOut("the middle of a message that is over the limit")] if len(text) > limits.TEXT_CHARS else []
    return [{"role": role, "content": storable(text).strip(), "at": at}, *cut]


def _branch(nodes: dict[str, Object], leaf: str | None, parent: str) -> tuple[list[Object], list[object]]:
    """Of a tree of edits and retries, the nodes that lead to `leaf` or else to the last, and the rest as left out."""
    path, rest, leaf = [], dict(nodes), leaf or next(reversed(nodes), None)
    if nodes and leaf not in nodes:
        raise KeyError(leaf)
    while leaf in rest:
        path.append(rest.pop(leaf))
        leaf = path[-1].get(parent)
    return path[::-1], [NOT_KEPT] * len(rest)


TRANSLATORS: dict[str, Callable[[Object], Object]] = {
    "chatgpt": _chatgpt,
    "claude": _claude,
    "openwebui": _openwebui,
    "sharegpt": _sharegpt,
    "langchain": _langchain,
    "llamaindex": _llamaindex,
}
