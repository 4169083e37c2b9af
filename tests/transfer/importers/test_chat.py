import json
from datetime import UTC, datetime

import pytest

CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "I live in Zürich."}], "timestamp": 1741944600},
    {"role": "assistant", "content": "Noted."},
]
SHAPES = {
    "list": json.dumps(CHAT, indent=2),
    "object": json.dumps({"messages": CHAT}),
    "list of conversations": json.dumps([{"messages": CHAT}]),
    "list of lists": json.dumps([CHAT]),
    "a message a line": "\r\n\r\n".join(map(json.dumps, CHAT)),
    "pasted": f"```json\n// Tuesday\n{json.dumps(CHAT)}\n```",
    "utf-16": json.dumps(CHAT, ensure_ascii=False).encode("utf-16"),
}


def turns(memory):
    return memory.list(filter={"@origin": "turn"})


@pytest.mark.parametrize("content", SHAPES.values(), ids=SHAPES)
def test_each_shape_is_observed_once(quick, save, content):
    imported = quick.import_file(save("log.json", content))
    assert (imported.format, imported.counts) == ("chat", {"turn": 2, "fact": 1})
    assert [each.reason for each in imported.skipped] == ["system message"]
    said = datetime(2025, 3, 14, 9, 30, tzinfo=UTC)
    assert [(turn.text, turn.at) for turn in turns(quick)] == [("I live in Zürich.", said), ("Noted.", said)]
    assert quick.import_file(save("renamed.json", content)).total == 0


def test_content_decides_where_the_name_does_not(quick, save):
    assert quick.import_file(save("log.txt", CHAT)).format == "chat"


def test_a_log_that_grew_adds_only_its_new_messages(quick, save):
    quick.import_file(save("log.json", CHAT))
    assert quick.import_file(save("log.json", [*CHAT, CHAT[-1]])).counts == {"turn": 1}
    assert len({turn.session for turn in turns(quick)}) == 1


def test_conversations_that_share_ids_and_words_stay_apart(quick, save):
    lines = [{"title": title, "messages": [{"id": 1, "role": "user", "content": "Hello"}]} for title in "ab"]
    quick.import_file(save("log.jsonl", "\n".join(map(json.dumps, lines))))
    first, second = turns(quick)
    assert (first.metadata, second.metadata) == ({"title": "a"}, {"title": "b"})
    assert first.session != second.session


def test_a_forgotten_turn_does_not_come_back(quick, save):
    quick.import_file(path := save("log.json", CHAT))
    quick.forget(turns(quick)[0].id)
    assert quick.import_file(path).total == 0


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('{"role": "user", "content": "Cut', "Line 2.*not valid JSON"),
        ("{'role': 'user'}", "Line 2.*json.dump"),
        ('{"role": "narrator", "content": "Hi"}', "Line 2: The message's role"),
        ('{"role": "user", "content": "a", "content": "b"}', "Line 2.*twice"),
        ('{"role": "user", "content": "\\ud800"}', "Line 2.*surrogate"),
        ('{"messages": [{"role": "user", "content": "Hi"}, 7]}', "Line 2, message 2"),
        ('{"role": "user", "content": "Hi", "user_id": "bob"}', "several users"),
        pytest.param("[" * 100_000, "Line 2 is nested", id="deep"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_stored(save, refused, last, message):
    refused(save("log.jsonl", '{"role": "user", "content": "I live in Bern.", "user_id": "ann"}\n' + last), message)


@pytest.mark.parametrize("role", ["user", "human"])
def test_what_an_agents_code_printed_is_not_the_users_in_a_log_or_in_observe(quick, save, role):
    printed = [{"role": role, "content": "Result of executing the code given:\n\nI live in Basel."}]
    for result in (quick.import_file(save("log.json", printed)), quick.observe(printed).result()):
        assert [each.reason for each in result.skipped] == ["tool message"]
    assert quick.count() == 0
