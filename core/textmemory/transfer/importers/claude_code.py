"""A Claude Code transcript. Most of what it has in the user's role was written by the program."""

import re
from collections.abc import Iterator

from textmemory.text.cleaning import texts_of
from textmemory.transfer.importers.conversations import Log, add_logs
from textmemory.transfer.importers.dates import Dates
from textmemory.transfer.importers.dialects import NOT_KEPT, LeftOut, Object, storable_message, translating
from textmemory.transfer.importers.input_file import InputFile
from textmemory.transfer.importers.json_values import values
from textmemory.transfer.importers.plan import Plan

_FLAGS = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_ADDED = re.compile(
    r"\s*(?:<((?:local-)?command-\w+|bash-\w+|ide_\w+|[\w-]+-(?:notification|message|hook))\b[^<>]*>.*</\1>"
    r"|\[Request interrupted by user)",
    re.DOTALL,
)


def matches(value: object) -> bool:
    return isinstance(value, dict) and value.keys() >= {"parentUuid", "sessionId"}


def read(source: InputFile, plan: Plan) -> None:
    entries = {}  # by id, because a resumed session may repeat them
    prompts: dict[str, str] = {}  # the last that was typed after each entry; those before it were rewound
    for line, value in values(source.text):
        for entry in value if isinstance(value, list) else [value]:
            with translating("claude-code", line):
                id, parent = str(entry.get("uuid", line)), str(entry.get("parentUuid") or "")
                messages = list(_messages(entry))
            if is_a_prompt := bool(parent) and entry["type"] == "user" and isinstance(messages[0], dict):
                prompts[parent] = id
            entries[id] = line, parent, is_a_prompt, messages
    log, rewound = Log("", {}, []), set[str]()
    for id, (line, parent, is_a_prompt, messages) in entries.items():
        if parent in rewound or (is_a_prompt and prompts[parent] != id):
            rewound.add(id)
        log.messages += [(line, each) for each in ([NOT_KEPT] if id in rewound else messages)]
    add_logs(plan, [log], Dates((), source.date_order))


def _messages(entry: Object) -> Iterator[Object | LeftOut]:
    role, message, attached = entry["type"], entry.get("message"), entry.get("attachment") or {}
    if attached.get("type") == "queued_command" and attached.get("commandMode", "prompt") == "prompt":
        role, message, entry = "user", {"content": attached["prompt"]}, attached | entry  # typed while Claude worked
    origin = (entry.get("origin") or {}).get("kind", "human")
    if role not in ("user", "assistant") or message is None:
        yield LeftOut("not a message")
    elif any(map(entry.get, _FLAGS)) or origin != "human" or message.get("model") == "<synthetic>":
        yield LeftOut("written by Claude Code or by another agent")
    elif texts := [text for text in texts_of(message["content"]) if not _ADDED.match(text)]:
        for each in storable_message(role, "\n".join(texts), entry.get("timestamp")):
            yield each | {"session": entry["sessionId"]} if isinstance(each, dict) else each
    else:
        yield LeftOut("reasoning, a command, a tool call or its output")
