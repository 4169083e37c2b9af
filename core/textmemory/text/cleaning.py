"""What someone really said in a message, without what machines put around it."""

import re

from textmemory.support import limits
from textmemory.text.quoting import CLOSING, OPENING

CUT = " [...] "

_THINKING = "think|thinking|thought|reasoning|reflection|scratchpad"
_ADDED = "system-reminder|system_reminder|environment_details|tool_call|tool_response|function_calls|function_results"
_CODE = r"(?P<code>```.*?(?:```|\Z)|`[^`\n]{1,200}`)"  # where a tag is only being talked about
_IN_A_REPLY = re.compile(
    rf"{_CODE}|<(?P<end>/)?(?P<tag>{_THINKING}|{_ADDED})>|(?P<final><\|channel\|>final<\|message\|>)",
    re.DOTALL | re.IGNORECASE,
)
_IN_ANY = re.compile(rf"{_CODE}|<(?P<end>/)?(?P<tag>{_ADDED})>(?P<final>(?!))?", re.DOTALL | re.IGNORECASE)
_DATA_URL = re.compile(
    r"data:([\w.+-]{1,40}/[\w.+-]{1,80})?(?:;[\w=.+-]{1,60}){0,4};base64,(?:[\w+/%-]{60,}+\r?\n)*+[\w+/%-]*+=*+",
    re.ASCII,
)
_BASE64 = re.compile(r"(?<![\w+/-])(?:(?:[\w+/-]{60,}+\r?\n){3,}+[\w+/-]*+|[\w+/-]{200,}+)=*+", re.ASCII)


def spoken(text: str, role: str) -> str:
    """Without a model's reasoning, a program's additions, a block of memories, or encoded data."""
    said = text
    if "<" in said:
        said = _without_tagged(_without_memories(said), _IN_A_REPLY if role == "assistant" else _IN_ANY)
    if "base64," in said:
        said = _DATA_URL.sub(lambda url: f"[{url[1] or 'encoded'} data]", said)
    if len(said) >= 180:
        said = _BASE64.sub(lambda run: "[encoded data]" if _is_encoded(run[0]) else run[0], said)
    return text if said == text else said.strip()


def storable(text: str, most: int = limits.TEXT_CHARS) -> str:
    """As valid Unicode, and without its middle if it is too long."""
    if len(text) > most:
        half = (most - len(CUT)) // 2
        text = text[:half] + CUT + text[-half:]
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _without_memories(text: str) -> str:
    """A block goes with its header, which is the line before it."""
    before, _, rest = text.partition(f"{OPENING}\n")
    _, closing, after = rest.partition(CLOSING)
    return before.removesuffix("\n").rpartition("\n")[0] + after if closing else text


def _without_tagged(text: str, tags: re.Pattern[str]) -> str:
    kept: list[str] = []
    start, inside = 0, None
    for match in tags.finditer(text):
        tag = (match["tag"] or "").lower()
        if match["final"] or (match["end"] and not inside and not kept and tag == "think"):
            kept, start, inside = [], match.end(), None  # some chat templates open the reasoning themselves
        elif tag and not match["end"] and not inside:
            kept.append(text[start : match.start()])
            start, inside = match.start(), tag
        elif match["end"] and tag == inside:
            start, inside = match.end(), None
    if inside and f"</{inside}>" in text[start:]:  # a code fence in it was left open
        return "".join(kept) + text[start:].partition(f"</{inside}>")[2]
    was_cut_short = inside and not "".join(kept).strip()
    return "" if was_cut_short else "".join(kept) + text[start:]


def _is_encoded(run: str) -> bool:
    """Not a rule of dashes, a long path or a strand of DNA."""
    sample = run[:400]
    return len(set(sample)) > 10 and (sample.isalnum() or sample != sample.lower()) and any(map(str.isdigit, sample))
