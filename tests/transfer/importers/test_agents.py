"""What coding agents and memory servers keep on disk."""

import json
from datetime import UTC, datetime

import pytest

from stubs import TURNS, facts, texts

SAID, OTHER, REPLY = "I live in Zürich.", "I live in Basel.", "Noted."
WHEN = datetime(2025, 3, 14, 9, 30, tzinfo=UTC)


def lines(values):
    return "\n".join(map(json.dumps, values))


def entry(id, parent, content, role="user", **more):
    links = {"uuid": id, "parentUuid": parent, "sessionId": "s1", "timestamp": WHEN.isoformat()}
    return {"type": role, **links, "message": {"role": role, "content": content}, **more}


def queued(id, parent, prompt, kind):
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": prompt, "origin": {"kind": kind}}
    return entry(id, parent, None, "attachment", message=None, attachment=attachment)


TRANSCRIPT = [
    {"type": "queue-operation", "operation": "enqueue", "sessionId": "s1", "content": SAID},
    {"type": "file-history-snapshot", "messageId": "a", "snapshot": {}},
    entry(
        "a", None, [{"type": "text", "text": f"<ide_selection>{OTHER}</ide_selection>"}, {"type": "text", "text": SAID}]
    ),
    entry("b", "a", [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": REPLY}], "assistant"),
]


def test_a_claude_code_transcript_is_a_session_that_can_grow(quick, save):
    assert quick.import_file(save("s1.jsonl", lines(TRANSCRIPT))).format == "claude-code"
    assert [(turn.role, turn.text, turn.session, turn.at) for turn in quick.list(filter=TURNS)] == [
        ("user", SAID, "s1", WHEN),
        ("assistant", REPLY, "s1", WHEN),
    ]
    grown = save("s1.jsonl", lines([*TRANSCRIPT, TRANSCRIPT[-1], queued("c", "b", "Run the tests", "human")]))
    assert quick.import_file(grown).counts["turn"] == 1 and quick.list(filter=TURNS)[-1].text == "Run the tests"


@pytest.mark.parametrize(
    "added",
    [
        entry("c", "b", [{"type": "tool_result", "tool_use_id": "t", "content": OTHER}]),
        *(entry("c", "b", OTHER, **{flag: True}) for flag in ("isMeta", "isSidechain", "isCompactSummary")),
        entry("c", "b", OTHER, origin={"kind": "peer"}),
        entry("c", "b", "Overloaded", "assistant", isApiErrorMessage=True),
        *(
            entry("c", "b", f"<{tag}>{OTHER}</{tag}>")
            for tag in ("bash-stdout", "command-name", "local-command-stdout")
        ),
        entry("c", "b", f"<task-notification>{OTHER}</task-notification>\nRead the output file."),
        entry("c", "b", f'<teammate-message teammate_id="t">{OTHER}</teammate-message>'),
        entry("c", "b", "[Request interrupted by user for tool use]"),
        queued("c", "b", OTHER, "peer"),
        {"type": "summary", "summary": OTHER, "leafUuid": "b"},
    ],
)
def test_what_claude_code_wrote_is_not_the_users(quick, save, added):
    imported = quick.import_file(save("s1.jsonl", lines([*TRANSCRIPT, added])))
    assert texts(quick.list(filter=TURNS)) == [SAID, REPLY] and facts(quick) == [SAID]
    assert imported.skipped[-1].text == "Line 5"


def test_what_was_rewound_is_left_out(quick, save):
    rewound = [entry("c", "b", OTHER), entry("d", "c", "Basel it is.", "assistant")]
    quick.import_file(save("s1.jsonl", lines([*TRANSCRIPT, *rewound, entry("e", "b", "Thanks")])))
    assert texts(quick.list(filter=TURNS)) == [SAID, REPLY, "Thanks"]


ENTITIES = [
    {"name": "Ann", "entityType": "person", "observations": ["Keeps bees", "Speaks Czech"]},
    {"name": "Acme", "entityType": "company", "observations": []},
]
RELATION = {"from": "Ann", "to": "Acme", "relationType": "works_at"}
GRAPH = lines([*({"type": "entity", **each} for each in ENTITIES), {"type": "relation", **RELATION}])


@pytest.mark.parametrize("content", [GRAPH, {"entities": ENTITIES, "relations": [RELATION]}])
def test_the_mcp_memory_servers_graph_becomes_notes(quick, save, content):
    assert quick.import_file(path := save("memory.json", content)).format == "mcp-memory"
    assert texts(quick.list()) == ["Ann: Keeps bees", "Ann: Speaks Czech", "Acme: company", "Ann works at Acme"]
    assert len(quick.list(filter={"entity": "Ann"})) == 3 and quick.import_file(path).total == 0


def test_bad_files_are_refused_by_their_line_or_their_name(save, refused):
    refused(save("memory.jsonl", GRAPH + '\n{"type": "entity", "name": "Bo"}'), "Line 4.*keys 'type', 'name'")
    refused(save("s1.jsonl", lines([*TRANSCRIPT, entry("c", "b", "", message={})])), "Line 5.*'content' is missing")
    refused(save("sam.af", '"{}"'), "from Letta")
