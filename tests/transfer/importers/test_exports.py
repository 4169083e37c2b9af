"""Other programs' chats, in the shapes that they write."""

import json
import sys
import tracemalloc
import zipfile
from datetime import UTC, datetime

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, messages_to_dict
from llama_index.core.llms import ChatMessage

from stubs import TURNS, facts, texts
from textmemory import HashEmbedder, TextMemory
from textmemory.transfer.importers import json_values

SAID, DROPPED, REPLY = "I live in Zürich.", "I live in Basel.", "Noted."
SECONDS, WHEN = 1741944600, datetime(2025, 3, 14, 9, 30, tzinfo=UTC)


def chatgpt(id="c1", said=SAID, seconds=SECONDS, output="Search results"):
    def node(parent, role, text, kind="text", **more):
        content = {"content_type": kind, "parts": [{"asset_pointer": "file"}, text]}
        return {
            "parent": parent,
            "message": {"author": {"role": role}, "content": content, "create_time": seconds, **more},
        }

    mapping = {
        "root": {"parent": None, "message": None},
        "rules": node("root", "user", "", "user_editable_context"),
        "kept": node("rules", "user", said, "multimodal_text"),
        "call": node("kept", "assistant", "search()", recipient="web"),
        "tool": node("call", "tool", output),
        "reply": node("tool", "assistant", f"{REPLY}\ue200cite\ue202turn0\ue201", create_time=seconds - 1),
        "dropped": node("rules", "user", DROPPED),
    }
    return {"id": id, "title": "Home", "create_time": seconds, "mapping": mapping, "current_node": "reply"}


def claude():
    def message(id, parent, sender, text):
        content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}]
        links = {"uuid": id, "parent_message_uuid": parent}
        return {**links, "sender": sender, "text": f"Hm. {text}", "content": content, "created_at": WHEN.isoformat()}

    said = [
        message("a", "0", "human", DROPPED),
        message("b", "0", "human", SAID),
        message("c", "b", "assistant", REPLY),
    ]
    return {"uuid": "c1", "name": "Home", "chat_messages": said}


def openwebui():
    thought = '<details type="reasoning" done="true"><summary>Thought</summary>Hm.</details>\n'
    nodes = {
        "a": {"role": "user", "content": SAID, "timestamp": SECONDS, "parentId": None},
        "b": {"role": "assistant", "content": thought + REPLY, "timestamp": SECONDS, "parentId": "a"},
        "c": {"role": "user", "content": DROPPED, "timestamp": SECONDS, "parentId": None},
    }
    chat = {"title": "Home", "history": {"messages": nodes, "currentId": "b"}, "messages": list(nodes.values())}
    return {"id": "c1", "user_id": None, "chat": chat}


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, str) else json.dumps(content))
    return path


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("packing", ["json", "zip", "folder"])
@pytest.mark.parametrize("make", [chatgpt, claude, openwebui])
def test_an_export_gives_the_branch_that_was_kept(quick, save, tmp_path, monkeypatch, make, packing, streamed):
    monkeypatch.setattr(json_values, "_WORTH_STREAMING", 0 if streamed else 1 << 30)
    path = save("conversations.json", "\ufeff" + json.dumps([make()]))
    members = {"data/conversations.json": [make()], "chat.html": "<p>", "__MACOSX/._conversations.json": "x"}
    path = {"json": path, "zip": zipped(tmp_path / "export.zip", members), "folder": tmp_path}[packing]
    imported = quick.import_file(path)
    assert imported.format == make.__name__ and "on a branch that was not kept" in str(imported.skipped)
    assert [(turn.role, turn.text, turn.session, turn.at, turn.metadata) for turn in quick.list(filter=TURNS)] == [
        ("user", SAID, "c1", WHEN, {"title": "Home"}),
        ("assistant", REPLY, "c1", WHEN, {"title": "Home"}),
    ]
    assert facts(quick) == [SAID] and quick.import_file(path).total == 0


def test_an_export_in_several_files_is_stored_oldest_first(quick, tmp_path):
    newer, older = chatgpt("new", "I moved to Munich. \ud83d", SECONDS + 9999), chatgpt("old")
    quick.import_file(
        zipped(tmp_path / "a.zip", {"conversations-000.json": [newer], "conversations-001.json": [older]})
    )
    assert [turn.session for turn in quick.list(filter=TURNS)] == ["old", "old", "new", "new"]


def test_a_large_export_is_not_held_in_ram(quick, save):
    path = save(
        "conversations.json", [chatgpt(str(n), "Hi \ud83d 😀 \\ud83d", output="x " * 200_000) for n in range(80)]
    )
    calls = []
    quick.check()
    tracemalloc.start()
    try:
        assert quick.import_file(path, progress=lambda *call: calls.append(call)).counts["turn"] == 160
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 3
    finally:
        tracemalloc.stop()
    assert calls == sorted(calls) and calls[-1] == (160, 160) and quick.list()[0].text == "Hi ? 😀 \\ud83d"


def test_bad_exports_change_nothing(refused, save, tmp_path, monkeypatch):
    whole = json.dumps([chatgpt(), chatgpt("c2")])
    refused(save("a.json", [chatgpt(), {**chatgpt(), "mapping": 3}]), "conversation 2.*chatgpt format")
    refused(save("a.json", [{**chatgpt(), "current_node": "lost"}]), "'lost' is missing")
    refused(save("a.zip", zipped(tmp_path / "b.zip", {"conversations.json": whole}).read_bytes()[:-40]), "unpacked")
    refused(zipped(tmp_path / "a.zip", {"photo.png": "x"}), "no conversations.json")
    monkeypatch.setattr(json_values, "_WORTH_STREAMING", 0)
    refused(save("a.json", whole[:-50]), "not valid JSON after item 1")
    monkeypatch.setattr(json_values, "_ITEM_BYTES", 1 << 20)
    refused(zipped(tmp_path / "a.zip", {"conversations.json": "[{" + " " * (2 << 20)}), "limit of 1 MiB")
    monkeypatch.setattr(sys.modules["textmemory.transfer.importers.detect"], "STREAMED_BYTES", 1 << 20)
    refused(tmp_path / "a.zip", "unpacked,' is over the limit")


LANGCHAIN = [SystemMessage("Be brief."), HumanMessage(SAID), AIMessage([{"type": "text", "text": REPLY}])]
LLAMAINDEX = [ChatMessage(role="user", content=SAID), ChatMessage(role="assistant", content=REPLY)]


@pytest.mark.parametrize(
    ("format", "content"),
    [
        ("langchain", messages_to_dict(LANGCHAIN)),
        ("langchain", dumpd(LANGCHAIN)),
        ("langchain", [message.model_dump() for message in LANGCHAIN]),
        ("llamaindex", [message.model_dump(mode="json") for message in LLAMAINDEX]),
        ("llamaindex", {"store": {"ann": [each.model_dump(mode="json") for each in LLAMAINDEX]}}),
        ("sharegpt", [{"id": 7, "conversations": [{"from": "human", "value": SAID}, {"from": "gpt", "value": REPLY}]}]),
    ],
)
def test_the_frameworks_messages(quick, save, format, content):
    assert quick.import_file(save("log.json", content)).format == format
    assert [(turn.role, turn.text) for turn in quick.list(filter=TURNS)] == [("user", SAID), ("assistant", REPLY)]


@pytest.mark.parametrize(
    "header",
    [
        "[3/14/25, 9:30:00\u202fPM] ",
        "\u200e[14.03.25, 21:30:00] ",
        "[21:30, 14/03/2025] ",
        "14/03/2025, 21:30 - ",
        "14/03/25 21.30 - ",
        "14-03-2025 21:30 - ",
        "14/3/25, 9:30 p.\xa0m. - ",
        "14.03.25, 9:30 nachm. - ",
        "14/03/2025 à 21:30 - ",
        "2025/3/14 下午9:30 - ",
        "2025. 3. 14. 오후 9:30 - ",
        "١٤\u200f/٣\u200f/٢٠٢٥، ٩:٣٠ م - ",
    ],
)
def test_whatsapp_in_each_regions_form(save, header):
    lines = ["Messages are end-to-end encrypted.", f"Ann: {SAID}\nBy the lake: yes", "Bo: <Media omitted>"]
    lines += ["Bo: \u200eBild weggelassen", "+41 79 555: Nice <This message was edited>"]
    with TextMemory(embedder=HashEmbedder(), timezone="Europe/Zurich") as memory:
        imported = memory.import_file(save("chat.txt", "".join(f"{header}{line}\r\n" for line in lines)))
        assert (imported.format, len(imported.skipped)) == ("whatsapp", 3)
        assert [(turn.speaker, turn.text, turn.at.isoformat()) for turn in memory.list(filter=TURNS)] == [
            ("Ann", f"{SAID}\nBy the lake: yes", "2025-03-14T20:30:00+00:00"),
            ("+41 79 555", "Nice", "2025-03-14T20:30:00+00:00"),
        ]


def test_whatsapp_in_a_zip_with_dates_that_could_be_either(quick, refused, tmp_path):
    path = zipped(tmp_path / "a.zip", {"_chat.txt": "[01/02/25, 09:00:00] Ann: Hi\n[03/02/25, 09:00:00] Bo: Hello"})
    refused(path, "Line 1.*date_order")
    quick.import_file(path, date_order="dmy")
    assert [str(session.started.date()) for session in quick.sessions()] == ["2025-02-01", "2025-02-03"]


def test_markdown_by_paragraph_and_item(quick, save):
    page = "---\ndate: 2025-03-14\ntags: [home]\n---\n"
    page += "# House\nThe boiler\nis new.\n\n---\n## Keys\n- Shed\n  - Under the pot\n"
    page += "\n| Room | Size |\n|---|---|\n| Hall | 9 |\n\n```sh\nls -l\n```\n# Later\n"
    imported = quick.import_file(save("house.md", page))
    notes = quick.list()
    assert texts(notes) == ["The boiler is new.", "Shed", "Under the pot", "Room: Hall; Size: 9", "ls -l"]
    assert notes[2].metadata == {
        "date": WHEN.date(),
        "tags": ["home"],
        "heading": "Keys",
        "headings": ["House", "Keys"],
    }
    assert (notes[2].description, notes[2].at.date(), texts(imported.skipped)) == ("Shed", WHEN.date(), ["Later"])
    assert quick.import_file(save("again.md", page)).total == 0


def test_a_code_fence_and_a_row_of_totals_are_not_notes(quick, save):
    imported = quick.import_file(save("notes.csv", "```csv\ntext,cost\nTotal recall,3\nTea,4\nTotal,7\n```\n"))
    assert texts(quick.list()) == ["Total recall", "Tea"] and len(imported.skipped) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([{"type": "message", "user": "U1", "text": "Hi", "ts": "1681413317.39"}], "from Slack.*JSON Lines"),
        ({"name": "Bo", "messages": [{"date_unixtime": "1", "from": "Bo", "text": "Hi"}]}, "from Telegram"),
        ({"count": 250, "next": "page 2", "results": [{"memory": "Tea"}] * 100}, "100 of the 250"),
        ("---\ntags: [a\n---\nTea", "front matter.*YAML"),
    ],
)
def test_what_would_be_misread_is_refused(save, refused, content, message):
    refused(save("file.md" if isinstance(content, str) else "file.json", content), message)


def test_all_of_mem0s_pages_are_read(quick, save):
    pages = [{"count": 3, "results": [{"memory": text} for text in some]} for some in ("ab", "c")]
    assert quick.import_file(save("mem0.json", pages)).total == 3


def test_a_copy_of_the_chat_does_not_become_metadata(quick, save):
    chat = {"title": "Home", "transcript": SAID * 500, "messages": [{"role": "user", "content": SAID}]}
    assert "transcript" in quick.import_file(save("log.json", chat)).skipped[0].reason
    assert quick.list()[0].metadata == {"title": "Home"}
