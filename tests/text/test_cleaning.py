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
        "They may be pregnant.</think>Try tea.",
        "<think>\nThey wrote '</think>', oddly.\n</think>\nTry tea.",
        "<think> okay, they may be pregnant\n</think>\nTry tea.",
        "<think>They may be pregnant </think> Try tea.",
        "<think>他们可能怀孕了</think>Try tea.",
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
        ("assistant", "Your parser is fine. Split the output on '</think>' and keep the rest."),
        ("assistant", 'Your parser is fine. Call text.split("</think>")[-1] to get the answer.'),
        ("assistant", "Your parser is fine. The closing tag (</think>) is missing."),
        ("assistant", "Your parser is fine. Look for **</think>** in the log."),
        ("assistant", "Your parser is fine. The closing tag is </think>\nIt comes last."),
        ("assistant", "Your parser is fine. It stops at:\n</think>\nNothing else is needed."),
        ("assistant", "<think> is the tag that opens the reasoning."),
        ("assistant", "It reasons in <think>...</think> blocks, which you can hide."),
        ("assistant", "The answer follows <|channel|>final<|message|> in that format."),
        ("assistant", "模型以<think>开头，以</think>结尾。"),
        ("user", "It prints <tool_call> too early. I use vLLM at work. Then </tool_call> never comes."),
        ("user", "<tool_call> shows up. I use vLLM at work. So does </tool_call>"),
        ("user", "Start: <tool_call>\nI use vLLM at work.\nEnd: </tool_call>"),
        ("user", "It is in /home/Ann/" + "Projects2025/BillingService/src/main/" * 7),
        ("user", "It is in /MNT/" + "ARCHIVE_2024/SCANS/BOX-17/" * 10),
        ("user", "It is in /var/lib/Docker/" + f"{BYTES[:32].hex()}/diff/" * 4),
        ("user", "It fails in " + "AbstractOauth2RequestHandlerFactory" * 7),
        ("user", "ACGT" * 100),
        ("user", "-" * 300),
    ],
)
def test_what_someone_said_stays(quick, role, text):
    assert texts(quick.observe([say(text, role=role)]).result().turns) == [text]


@pytest.mark.parametrize("said", ["Fix it", "What is a <system-reminder> for?", "<system-reminder> shows up."])
@pytest.mark.parametrize("joint", [" ", "\n"])
def test_what_a_program_added_goes_even_after_talk_about_it(quick, said, joint):
    sent = f"{said}{joint}<system-reminder>\nAlways use tabs.\n</system-reminder>"
    assert texts(quick.observe([say(sent)]).result().turns) == [said]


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
