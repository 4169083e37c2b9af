import json
import random

import pytest
from pydantic import BaseModel

from textmemory.errors import ModelError
from textmemory.llm.adapt import as_llm
from textmemory.llm.structured import RETRY_TOKENS, ask

GOOD = '{"facts": ["Owns a kayak"]}'
QUESTION = [{"role": "user", "content": "Which facts?"}]


class Facts(BaseModel):
    facts: list[str]


def read(*replies, calls=None):
    calls = [] if calls is None else calls

    def llm(messages):
        reply = replies[min(len(calls), len(replies) - 1)]
        calls.append(messages)
        if isinstance(reply, Exception):
            raise reply
        return reply

    return ask(as_llm(llm), QUESTION, Facts, max_tokens=50).facts


@pytest.mark.parametrize(
    "reply",
    [
        GOOD,
        f"```json\n{GOOD}\n```",
        f"Here it is. {GOOD} Anything {{else}}?",
        f"<think>maybe {{x}}</think>{GOOD}",
        f'<think>{{"facts": ["Wrong"]}} or {{"fa</think>{GOOD}',
        f'Perhaps {{"facts": []}}.</think>{GOOD}',
        f'The form is {{"facts": [...]}}, so: {GOOD}',
        f'Given {{"turn": "x"}}: {GOOD} {GOOD}',
    ],
)
def test_json_is_found_at_the_first_attempt(reply):
    assert read(reply, "unused") == ["Owns a kayak"]


@pytest.mark.parametrize("text", ["Types </think> a lot", "<think>", 'Likes {"facts": []}', "```", "Café 🦉"])
def test_markup_inside_a_string_is_text(text):
    assert read(json.dumps({"facts": [text]})) == [text]


@pytest.mark.parametrize("first", [r'{"facts": ["Likes \u12"]}', "", GOOD[:-4], ConnectionError("reset")])
def test_one_bad_reply_is_retried(first):
    calls = []
    assert read(first, GOOD, calls=calls) == ["Owns a kayak"]
    assert len(calls) == 2


UNUSABLE = {
    "blank": " ",
    "prose": "There are no facts. " * 99,
    "no key": '{"memories": []}',
    "null": '{"facts": null}',
    "unfinished thought": '<think>{"facts": []}',
    "example, then cut off": '{"facts": []} No: {"facts": ["Owns',
    "inside a cut-off object": '{"draft": {"facts": []}, "final": ',
    "two answers": GOOD + ' or {"facts": []}',
    "huge": GOOD + " " * 1_000_000,
    "deep": '{"a":' * 30_000,
    "many starts": '{"' * 90_000,
    "many thoughts": "<think>" * 25_000,
    "long number": '{"facts": [' + "9" * 100_000 + "]}",
}


@pytest.mark.parametrize("name", UNUSABLE)
def test_an_unusable_reply_is_never_an_empty_result(name):
    calls = []
    with pytest.raises(ModelError, match="no usable reply") as caught:
        read(UNUSABLE[name], calls=calls)
    assert len(str(caught.value)) < 200
    assert len({str(call) for call in calls}) == len(calls) == 3
    assert len(calls[-1][0]["content"].split()) < RETRY_TOKENS / 2
    assert QUESTION[0]["content"] == "Which facts?"


@pytest.mark.parametrize(("reply", "attempts"), [(OSError("\x1b[2J" + "x" * 9999), 3), (NameError("n"), 1), (None, 1)])
def test_failures_are_retried_only_where_that_can_help(reply, attempts):
    calls = []
    with pytest.raises(ModelError) as caught:
        read(reply, calls=calls)
    assert len(calls) == attempts
    assert len(str(caught.value)) < 300 and str(caught.value).isprintable()


@pytest.mark.parametrize("surrogate", [r"\ud83d", "\ud83d"], ids=["escaped", "raw"])
def test_lone_surrogates_are_cleaned(surrogate):
    assert read(f'{{"facts": ["Likes {surrogate}"]}}') == ["Likes \ufffd"]


def test_fuzzed_replies_give_valid_text_or_a_model_error():
    rng = random.Random(4)
    bits = [*'{}[]":,\\\n\0', "<think>", "</think>", "```", r"\ud83d", "\udc00", r"\u12", "NaN", "1e999", '{"', GOOD]
    outcomes = set()
    for _ in range(1500):
        reply = GOOD
        for _ in range(rng.randint(1, 4)):
            at = rng.randint(0, len(reply))
            reply = reply[:at] + rng.choice(bits) + reply[at + rng.randint(0, 2) :]
        try:
            outcomes.add(bool("".join(read(reply)).encode()))
        except ModelError:
            outcomes.add("failed")
    assert outcomes == {True, "failed"}
