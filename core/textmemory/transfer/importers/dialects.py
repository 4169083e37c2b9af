"""Other programs' conversations and messages, translated into OpenAI's style."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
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
_PRINTED = "Result of executing the code given:\n\n"  # by LlamaIndex's CodeActAgent, in the user's role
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


def translated(dialect: str, value: Object) -> Object:
    with translating(dialect):
        return _TRANSLATORS[dialect](value)


@contextmanager
def translating(dialect: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, AttributeError, ValueError, LookupError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else "a value has another type"
        raise InvalidInputError(f"It starts in the {dialect} format, but {problem}. Export it again.") from None


def _chatgpt(chat: Object) -> Object:
    nodes, fields = chat["mapping"], _fields(chat.get("conversation_id") or chat.get("id"), chat.get("title"))
    if chat.get("is_do_not_remember"):
        return {**fields, "messages": [LeftOut("the chat is marked as not to be remembered")]}
    leaf = chat.get("current_node") or next(reversed(nodes), None)
    messages: list[object] = []
    at = chat.get("create_time")
    for node in _branch(nodes, leaf, "parent"):
        if isinstance(node, LeftOut):
            messages.append(node)
        if isinstance(node, LeftOut) or not (message := node.get("message")):
            continue
        content, role = message["content"], message["author"]["role"]
        is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        if content["content_type"] not in ("text", "multimodal_text"):
            messages.append(LeftOut(f"{content['content_type']} content"))
        elif is_hidden or message.get("recipient") not in (None, "all"):
            messages.append(LeftOut("hidden message"))
        else:
            parts = (part.get("text") if isinstance(part, dict) else part for part in content.get("parts") or ())
            at = max(filter(None, [at, message.get("create_time")]), default=None)  # a reply may be dated too early
            messages += said(role, _MARKUP.sub(_shown, words_of(list(parts))), at)
    return {**fields, "at": chat.get("create_time"), "messages": messages}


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
    listed = chat["chat_messages"]
    if listed and all("parent_message_uuid" in message for message in listed):
        leaf = chat.get("current_leaf_message_uuid") or listed[-1]["uuid"]
        listed = _branch({message["uuid"]: message for message in listed}, leaf, "parent_message_uuid")
    messages: list[object] = []
    for message in listed:
        if isinstance(message, LeftOut):
            messages.append(message)
            continue
        text = words_of(message.get("content") or message.get("text"))
        messages += said(message["sender"], text, message.get("created_at"))
        messages += [LeftOut("attached file") for _ in message.get("attachments") or ()]
    fields = _fields(chat.get("uuid"), chat.get("name"))
    return {
        **fields,
        ACCOUNT: (chat.get("account") or {}).get("uuid"),
        "at": chat.get("created_at"),
        "messages": messages,
    }


def _openwebui(outer: Object) -> Object:
    chat = outer.get("chat", outer)
    nodes, messages = chat["history"]["messages"], list[object]()
    for node in _branch(nodes, chat["history"].get("currentId") or next(reversed(nodes), None), "parentId"):
        if isinstance(node, LeftOut):
            messages.append(node)
            continue
        output = (words_of(item["content"]) for item in node.get("output") or () if item["type"] == "message")
        text = words_of(node.get("content"))
        if node["role"] != "user":
            text = _FOLDED.sub("", text).strip() or "\n".join(output)
        messages += said(node["role"], text, node.get("timestamp"))
    user = {"user_id": outer["user_id"]} if outer.get("user_id") else {}
    return {**_fields(outer.get("id"), chat.get("title")), **user, "at": chat.get("timestamp"), "messages": messages}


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
    is_output = "tool_call_id" in more or words_of(content).startswith(_PRINTED)
    role = "tool" if is_output else message["role"]
    content = react_answer(words_of(content)) if role == "assistant" else content
    return {**message, "role": role, "content": content, "name": more.get("name") or message.get("name")}


def _fields(id: object, title: object) -> Object:
    return {"id": id, **({"title": storable(title)} if title and isinstance(title, str) else {})}


def said(role: str, text: str, at: object) -> list[Object | LeftOut]:
    """One odd message must not keep years of chats from being imported."""
    cut = [LeftOut("the middle of a message that is over the limit")] if len(text) > limits.TEXT_CHARS else []
    return [{"role": role, "content": storable(text).strip(), "at": at}, *cut]


def _branch(nodes: Mapping[str, Object], leaf: str | None, parent: str) -> Iterator[Object | LeftOut]:
    """Of a tree of edits and retries, the messages that lead to the one that the user kept."""
    path, rest = [], dict(nodes)
    if nodes and leaf not in nodes:
        raise KeyError(leaf)
    while leaf in rest:
        path.append(rest.pop(leaf))
        leaf = path[-1].get(parent)
    yield from reversed(path)
    yield from (NOT_KEPT for _ in rest)


_TRANSLATORS: dict[str, Callable[[Object], Object]] = {
    "chatgpt": _chatgpt,
    "claude": _claude,
    "openwebui": _openwebui,
    "sharegpt": _sharegpt,
    "langchain": _langchain,
    "llamaindex": _llamaindex,
}
NAMES = tuple(_TRANSLATORS)
