import base64
import random

import pytest

from stubs import say, texts
from textmemory.text.cleaning import spoken, storable

BYTES = random.Random(0).randbytes(900)
DATA = base64.b64encode(BYTES).decode()


@pytest.mark.parametrize(
    "reply",
    [
        "<think>They may be pregnant.</think> Try tea.",
        "<THINKING>one\ntwo</THINKING>Try <reasoning>hm</reasoning>tea.",
        "They may be pregnant.</think>\n\nTry tea.",
        "<think>Use ``` here</think>Try tea.",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Try tea.",
        'Try tea.<tool_call>{"name": "brew"}</tool_call>',
    ],
)
def test_reasoning_is_not_part_of_a_reply(reply):
    assert spoken(reply, "assistant") == "Try tea."


@pytest.mark.parametrize(
    ("role", "text"),
    [
        ("user", "What does <think>this</think> mean?"),
        ("assistant", "Wrap it in `<think>` and `</think>`."),
        ("assistant", "Models open with a <think> tag."),
        ("assistant", "It ends its reasoning with </think> and then answers."),
        ("user", "<tool_call> tags keep showing up."),
        ("user", "See https://example.com/" + "aB3/" * 80),
        ("user", "ACGT" * 100),
        ("user", "-" * 300),
    ],
)
def test_what_someone_said_stays(role, text):
    assert spoken(text, role) == text


@pytest.mark.parametrize(
    "payload", [f"data:image/png;base64,{DATA}", DATA, base64.encodebytes(BYTES).decode(), BYTES.hex()]
)
def test_encoded_data_is_named_and_not_stored(quick, payload):
    outcome = quick.observe([say(f"My logo: {payload} Like it?")]).result()
    (text,) = texts(outcome.turns)
    assert text.startswith("My logo: [") and text.endswith("Like it?") and len(text) < 50 and outcome.skipped


def test_a_block_of_memories_is_not_stored_again(quick):
    quick.remember("Keeps bees", importance="high")
    sent = [say(f"{quick.context('')}\nHello\n{quick.context('', header='')}"), say("<think>Cut sho", role="assistant")]
    assert texts(quick.observe(sent).result().turns) == ["Hello"]


def test_history_never_fails_a_recall(quick):
    quick.remember("Keeps bees", importance="high")
    bad = ["\ud83d", "a " * 600_000]
    assert "bees" in quick.context("Hello", seen=bad, recent=list(map(say, bad)))
    assert storable("\ud83d\ude00 \ud83d") == "😀 \ufffd"
