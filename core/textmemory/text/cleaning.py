"""What someone really said in a message, without what machines put around it."""

import re
from collections.abc import Mapping

from textmemory.support import limits
from textmemory.text.quoting import CLOSING, IN_ORDER, OPENING

CUT = " [...] "
CODE_OUTPUT = "Result of executing the code given:\n\n"
"""How LlamaIndex's `CodeActAgent` begins what its code printed, which it sends in the user's role."""

_THINKING = "think|thinking|thought|reasoning|reflection|scratchpad"
_ADDED = "system-reminder|system_reminder|environment_details|tool_call|tool_response|function_calls|function_results"
# Where a tag is only being shown: in code or in quotes.
_CODE = r"""(?P<code>```.*?(?:```|\Z)|`[^`\n]{1,200}`|(?<![\w.!?])['"“‘„«]<[\w/|-]{1,30}>(?:\\n)*['"”’“»])"""
_IN_A_REPLY = re.compile(
    rf"{_CODE}|<(?P<end>/)?(?P<tag>{_THINKING}|{_ADDED})>|(?P<final><\|channel\|>final<\|message\|>)",
    re.DOTALL | re.IGNORECASE,
)
_IN_ANY = re.compile(rf"{_CODE}|<(?P<end>/)?(?P<tag>{_ADDED})>", re.DOTALL | re.IGNORECASE)
_LEADS_IN = re.compile(r"""(?:[^\s.!?>}\]] |:\s{1,2}|(?<![^\s(])['"“‘„«(\[*]+|[\u3040-\u9fff，])\Z""")
_GOES_ON = re.compile(r" [a-zà-ÿа-я]|[,.;:!?)…]")
_MEMORIES = re.compile(
    rf"(?:^[^\n]{{0,200}}:\n)?{re.escape(OPENING)}(?:{re.escape(IN_ORDER)})?\n"
    rf"(?:(?:- |Today is |\{{)(?!.*<memories>).*+\n)*{CLOSING}",
    re.M,
)
# Lines of base64. A short last one counts if it ends in padding, or has digits as no word does.
_LINES = r"[\w+/%-]{60,}+(?:\r?\n[\w+/%-]{60,}+)*(?:\r?\n(?=[\w+/]*[\d=+/])[\w+/]++(?=[=\s]|$))?=*+"
_DATA_URL = re.compile(
    rf"data:([\w.+-]{{1,40}}/[\w.+-]{{1,80}})?(?:;[\w=.+-]{{1,60}}){{0,4}};base64,(?:{_LINES}|[\w+/%-]*+=*+)", re.ASCII
)
_BASE64 = re.compile(rf"https?://\S{{1,2000}}+|(?<![\w+/%-])(?P<run>{_LINES})", re.ASCII)
_SHORTEST_PAYLOAD = 200
_THOUGHT, _ANSWER = "\nThought: ", "\nAnswer: "


def is_text_part(part: Mapping[str, object]) -> bool:
    return part.get("type", "text") in ("text", "input_text", "output_text")


def texts_of(content: object) -> list[str]:
    parts = content if isinstance(content, list | tuple) else [content]
    texts = (part.get("text") if isinstance(part, Mapping) and is_text_part(part) else part for part in parts)
    return [text for text in texts if text and isinstance(text, str)]


def words_of(content: object) -> str:
    """The text of a string or a list of content parts, without images, tool calls or reasoning."""
    return "\n".join(texts_of(content))


def real_role(role: str, content: object) -> str:
    """A message's role, or "tool" if it holds a program's output in the user's role."""
    opening = "".join(texts_of(content)[:1])
    return "tool" if role in ("user", "human") and opening.startswith(CODE_OUTPUT) else role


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


def react_answer(text: str) -> str:
    """The final answer in a ReAct agent's log of thoughts, actions and observations. Any other text is kept whole."""
    if not text.startswith("Thought: "):
        return text
    starts = [match.end() for match in re.finditer(_ANSWER, text)]
    if not starts:
        return "" if "\nAction: " in text else text
    for start in starts:  # a `return_direct` tool's output is logged as both the thought and the answer
        thought = 2 * start - len(text) - len(_ANSWER)
        if text.endswith(_THOUGHT, 0, max(thought, 0)) and text.startswith(text[start:], thought):
            return ""
    # An observation may hold these labels too, so only the last step counts.
    return text[max(text.rfind(_THOUGHT, 0, starts[-1]), 0) :].partition(_ANSWER)[2]


def _without_tagged(text: str, *, is_a_reply: bool) -> str:
    """Remove what stands between machines' tags, such as <think>, but not where a sentence talks about the tag."""
    kept: list[str] = []
    start, opening, may_be_thinking = 0, None, True  # some chat templates open the reasoning themselves
    for match in (_IN_A_REPLY if is_a_reply else _IN_ANY).finditer(text):
        tag, prose = (match["tag"] or "").lower(), _prose_around(match)
        if not prose and (match.lastgroup == "final" or (may_be_thinking and match["end"] and tag == "think")):
            kept, start, opening = [], match.end(), None
        elif tag and not match["end"] and (opening is None or _prose_around(opening)):
            opening = match if prose < 2 else opening
        elif match["end"] and opening and tag == opening["tag"].lower():
            if not (prose and _prose_around(opening)):
                kept.append(text[start : opening.start()])
                start = match.end()
            opening = None
        may_be_thinking &= not tag or (tag != "think" and opening is None)
    if opening is None or _prose_around(opening):
        return "".join(kept) + text[start:]
    before = "".join(kept) + text[start : opening.start()]
    _, closing, after = text[opening.end() :].partition(f"</{opening['tag']}>")  # a code fence in it was left open
    was_cut_short = is_a_reply and not before.strip()
    return before + (after if closing or was_cut_short else text[opening.start() :])


def _prose_around(tag: re.Match[str]) -> int:
    """On how many sides a sentence runs into the tag, as it does where someone talks about one."""
    leads_in = _LEADS_IN.search(tag.string, max(tag.start() - 3, 0), tag.start())
    return bool(leads_in) + bool(_GOES_ON.match(tag.string, tag.end()))


def _is_encoded(run: str) -> bool:
    """Hex, or base64, which has many capitals and few breaks. Not a path, a rule of dashes or a strand of DNA."""
    sample = run[:400]
    is_mixed = len(set(sample)) > 10 and any(map(str.isdigit, sample))
    is_hex = re.fullmatch(r"(?:0x)?[\da-f]+", sample)
    is_base64 = 4 * sum(map(str.isupper, sample)) > len(sample) > 12 * len(re.findall(r"[/%_-]+", sample))
    return len(run) >= _SHORTEST_PAYLOAD and is_mixed and bool(is_hex or is_base64)
