"""What someone really said in a message, without what machines put around it."""

import re
from collections.abc import Mapping

from textmemory.support import limits
from textmemory.text.quoting import CLOSING, IN_ORDER, OPENING

CUT = " [...] "

_THINKING = "think|thinking|thought|reasoning|reflection|scratchpad"
_ADDED = "system-reminder|system_reminder|environment_details|tool_call|tool_response|function_calls|function_results"
_CODE = r"(?P<code>```.*?(?:```|\Z)|`[^`\n]{1,200}`)"  # where a tag is only being talked about
_IN_A_REPLY = re.compile(
    rf"{_CODE}|<(?P<end>/)?(?P<tag>{_THINKING}|{_ADDED})>|(?P<final><\|channel\|>final<\|message\|>)",
    re.DOTALL | re.IGNORECASE,
)
_IN_ANY = re.compile(rf"{_CODE}|<(?P<end>/)?(?P<tag>{_ADDED})>", re.DOTALL | re.IGNORECASE)
_MEMORIES = re.compile(
    rf"(?:^[^\n]{{0,200}}:\n)?{re.escape(OPENING)}(?:{re.escape(IN_ORDER)})?\n"
    rf"(?:(?:- |Today is |\{{)[^\n]*+\n)*+{CLOSING}",
    re.M,
)
# Lines of base64. A short last one counts if it ends in padding, or has digits as no word does.
_LINES = r"[\w+/%-]{60,}+(?:\r?\n[\w+/%-]{60,}+)*+(?:\r?\n(?=[\w+/]*[\d=+/])[\w+/]++(?=[=\s]|$))?=*+"
_DATA_URL = re.compile(
    rf"data:([\w.+-]{{1,40}}/[\w.+-]{{1,80}})?(?:;[\w=.+-]{{1,60}}){{0,4}};base64,(?:{_LINES}|[\w+/%-]*+=*+)", re.ASCII
)
_BASE64 = re.compile(rf"https?://\S{{1,2000}}+|(?<![\w+/%-])(?P<run>{_LINES})", re.ASCII)
_SHORTEST_PAYLOAD = 200


def is_text_part(part: Mapping[str, object]) -> bool:
    return part.get("type", "text") in ("text", "input_text", "output_text")


def texts_of(content: object) -> list[str]:
    parts = content if isinstance(content, list | tuple) else [content]
    texts = (part.get("text") if isinstance(part, Mapping) and is_text_part(part) else part for part in parts)
    return [text for text in texts if text and isinstance(text, str)]


def words_of(content: object) -> str:
    """The text of a string or a list of content parts, without images, tool calls or reasoning."""
    return "\n".join(texts_of(content))


def spoken(text: str, role: str) -> str:
    """Without a model's reasoning, a program's additions, a block of memories, or encoded data."""
    said = text
    if "<" in said:
        said = _without_tagged(_MEMORIES.sub("", said), is_a_reply=role == "assistant")
    if "base64," in said:
        said = _DATA_URL.sub(lambda url: f"[{url[1] or 'encoded'} data]", said)
    if len(said) >= _SHORTEST_PAYLOAD:
        said = _BASE64.sub(lambda run: "[encoded data]" if _is_encoded(run["run"] or "") else run[0], said)
    return text if said == text else said.strip()


def storable(text: str, most: int = limits.TEXT_CHARS) -> str:
    """As valid Unicode, and without its middle if it is too long."""
    if len(text) > most:
        half = (most - len(CUT)) // 2
        text = text[:half] + CUT + text[-half:]
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _without_tagged(text: str, *, is_a_reply: bool) -> str:
    kept: list[str] = []
    start, inside = 0, None
    for match in (_IN_A_REPLY if is_a_reply else _IN_ANY).finditer(text):
        tag = (match["tag"] or "").lower()
        ends_a_line = text[match.end() : match.end() + 1] in ("\n", "\r") or not text[match.start() - 1].isspace()
        if match.lastgroup == "final" or (match["end"] and tag == "think" and ends_a_line and not (inside or kept)):
            kept, start, inside = [], match.end(), None  # some chat templates open the reasoning themselves
        elif tag and not match["end"] and not inside:
            kept.append(text[start : match.start()])
            start, inside = match.start(), tag
        elif match["end"] and tag == inside:
            start, inside = match.end(), None
    if inside and f"</{inside}>" in text[start:]:  # a code fence in it was left open
        return "".join(kept) + text[start:].partition(f"</{inside}>")[2]
    was_cut_short = is_a_reply and inside and not "".join(kept).strip()
    return "" if was_cut_short else "".join(kept) + text[start:]


def _is_encoded(run: str) -> bool:
    """Not a rule of dashes, a long path or a strand of DNA."""
    sample = run[:400]
    is_mixed = len(set(sample)) > 10 and any(map(str.isdigit, sample))
    return len(run) >= _SHORTEST_PAYLOAD and is_mixed and (sample.isalnum() or sample != sample.lower())
