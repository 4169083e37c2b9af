"""Other programs' chats, in the shapes that they write."""

import json
import tracemalloc
import zipfile
from datetime import UTC, datetime

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, messages_to_dict
from llama_index.core.llms import ChatMessage

from stubs import TURNS, facts, texts
from textmemory import HashEmbedder, TextMemory
from textmemory.transfer.importers import json_values, unpacking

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


def claude(account="ann"):
    def message(id, parent, sender, text):
        content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}]
        links = {"uuid": id, "parent_message_uuid": parent}
        return {**links, "sender": sender, "text": f"Hm. {text}", "content": content, "created_at": WHEN.isoformat()}

    said = [
        message("a", "0", "human", DROPPED),
        message("b", "0", "human", SAID),
        message("c", "b", "assistant", REPLY),
    ]
    return {"uuid": "c1", "name": "Home", "account": {"uuid": account}, "chat_messages": said}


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
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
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
    refused(save("a.json", [{**chatgpt(), "mapping": 3}]), "conversation 1.*chatgpt format")
    refused(save("a.json", [{**chatgpt(), "current_node": "lost"}]), "'lost' is missing")
    refused(save("a.zip", zipped(tmp_path / "b.zip", {"conversations.json": whole}).read_bytes()[:-40]), "unpacked")
    refused(zipped(tmp_path / "a.zip", {"photo.png": "x"}), "no conversations.json")
    monkeypatch.setattr(json_values, "_WORTH_STREAMING", 0)
    refused(save("a.json", whole[:-50]), "not valid JSON after item 1")
    monkeypatch.setattr(json_values, "_ITEM_BYTES", 1 << 20)
    refused(zipped(tmp_path / "a.zip", {"conversations.json": "[{" + " " * (2 << 20)}), "limit of 1 MiB")
    monkeypatch.setattr(unpacking, "STREAMED_BYTES", 1 << 20)
    refused(tmp_path / "a.zip", "unpacked,' is over the limit")


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "damaged",
    [
        {**chatgpt("c0"), "current_node": "lost"},
        {**chatgpt("c0"), "mapping": None},
        {**chatgpt("c0"), "mapping": 3},
        {**chatgpt("c0"), "create_time": -7},
        {"chat": {"history": {"messages": openwebui()["chat"]["history"]["messages"], "currentId": "lost"}}},
        {"chat_messages": [{"sender": "narrator", "text": "Hi"}]},
        {"title": "Home"},
        None,
    ],
)
def test_a_damaged_chat_is_reported_and_the_rest_come_in(quick, save, monkeypatch, damaged, streamed):
    monkeypatch.setattr(json_values, "_WORTH_STREAMING", 0 if streamed else 1 << 30)
    imported = quick.import_file(save("conversations.json", [damaged, chatgpt(), damaged]))
    assert [(turn.session, turn.text) for turn in quick.list(filter=TURNS)] == [("c1", SAID), ("c1", REPLY)]
    first, last = (each.reason.lower() for each in imported.skipped if each.reason.startswith("a damaged chat"))
    assert "conversation 1" in first and "conversation 3" in last


def test_several_people_are_never_merged(refused, save, tmp_path):
    refused(save("conversations.json", [claude("ann"), claude("bob")]), "several users.*account.uuid")
    apart = {"conversations-000.json": [claude("ann")], "conversations-001.json": [claude("bob")]}
    refused(zipped(tmp_path / "a.zip", apart), "several users")
    refused(save("all.json", [{**openwebui(), "user_id": user} for user in "ab"]), "several users.*user_id")


def test_open_webuis_replies_are_read_from_their_output(quick, save):
    chat = openwebui()
    thought = {"type": "reasoning", "content": [{"type": "output_text", "text": "Hm."}]}
    reply = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}
    chat["chat"]["history"]["messages"]["b"] |= {"content": "", "output": [thought, {"type": "function_call"}, reply]}
    quick.import_file(save("chat-export.json", [chat]))
    assert texts(quick.list(filter=TURNS)) == [SAID, REPLY]


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (["entity", '["cafe","Zum \\"Hirsch\\"","Bern"]'], 'Zum "Hirsch"'),
        (["entity", "Aare"], "Aare"),
        (["product_entity", '["turn0product1","Kettle 2"]'], "Kettle 2"),
        (["url", "the map", "https://example.com/map"], "[the map](https://example.com/map)"),
        (["url", "the map", "turn0search1"], "the map"),
        (["image_group", '{"query":["Bern"]}'], ""),
        (["entity", '["cafe'], ""),
    ],
)
def test_the_words_in_chatgpts_markup_are_kept(quick, save, markup, shown):
    chat = chatgpt()
    chat["mapping"]["reply"]["message"]["content"]["parts"] = ["Try \ue200" + "\ue202".join(markup) + "\ue201."]
    quick.import_file(save("conversations.json", [chat]))
    assert quick.list(filter=TURNS)[-1].text == f"Try {shown}."


def test_the_privacy_portals_zip_within_a_zip(quick, tmp_path):
    inner = zipped(tmp_path / "inner.zip", {"conversations-000.json": [chatgpt()]}).read_bytes()
    members = {"report.html": "<p>", "Activity/Conversations_a1-chatgpt-0001.zip": inner, "Activity/Files_a1.zip": "x"}
    assert quick.import_file(zipped(tmp_path / "outer.zip", members)).counts["turn"] == 2


@pytest.mark.parametrize("name", ["_chat.txt", "conversations.json", "Conversations_a1.zip"])
def test_a_zip_that_swells_is_refused_before_it_is_unpacked(refused, tmp_path, name):
    path = zipped(tmp_path / "a.zip", {name: "[14/03/25, 09:00:00] Ann: " + "a" * (24 << 20)})
    tracemalloc.start()
    try:
        refused(path, "unpacks to 24 MiB.*limit of 100 times")
        assert tracemalloc.get_traced_memory()[1] < 12 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("end", ["", "\n"])
def test_an_endless_whatsapp_message_is_refused_before_it_is_copied(refused, save, end):
    path = save("chat.txt", "[14/03/25, 09:00:00] Ann: " + f"{'tea ' * 256}{end}" * 24_000)
    tracemalloc.start()
    try:
        refused(path, "Line 1.*limit of 1,000,000 characters")
        assert tracemalloc.get_traced_memory()[1] < 3 * path.stat().st_size
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("words", ["content", "blocks"])
def test_an_agents_thoughts_and_what_its_code_printed_are_left_out(quick, save, words):
    step = "Thought: I must look.\nAction: map\nAction Input: {}\nObservation: Basel"
    said = [("user", SAID), ("assistant", step), ("assistant", f"{step}\nThought: Done.\nAnswer: {REPLY}")]
    said.append(("user", f"Result of executing the code given:\n\n{DROPPED}"))
    messages = [
        {"role": role, "additional_kwargs": {}, words: text if words == "content" else [{"text": text}]}
        for role, text in said
    ]
    quick.import_file(save("chat_store.json", {"store": {"ann": messages}}))
    assert texts(quick.list(filter=TURNS)) == [SAID, REPLY]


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


@pytest.mark.parametrize("header", ["14/03/2025, 21:30 - ", "[14/03/2025, 21:30:00] "])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Bo", "\u200eI am allergic to nuts"),
        ("Bo", "\u200eCall me about the group photo."),
        ('Bo "Bobby" Smith', "Hi"),
        ("Bo „Bobby“ Smith", 'He said "go: now"'),
        ("Bo :)", "Hi"),
        ("Bo", "My week\n26/10/2026, 10:00 - dentist\nthen lunch"),
        ("Bo", "My week\n26/10/2026, 10:00 - Dentist\n27/10/2026, 10:00 - Vet"),
        ("Bo", "My week\n26/10/2026, 10:00 - Dentist: bring the card"),
        ("Bo", "My week\n10/26/2026, 10:00 - Dentist"),
        ("Bo", "Today:\n14/03/2025, 21:30 - Dentist"),
        ("Bo", "Born\n01/01/1990, 10:00 - Bern"),
        ("Bo", "She wrote\n[21:30, 14/03/2025] Cy: I live in Basel."),
    ],
)
def test_what_only_resembles_a_whatsapp_notice_is_kept(quick, save, header, name, text):
    lines = ["Ann: Hello", f"{name}: {text}", "Ann: Bye"]
    assert not quick.import_file(save("chat.txt", "".join(f"{header}{line}\n" for line in lines))).skipped
    said = [(turn.speaker, turn.text) for turn in quick.list(filter=TURNS)]
    assert said == [("Ann", "Hello"), (name, text.lstrip("\u200e")), ("Ann", "Bye")]


@pytest.mark.parametrize(
    "notice",
    [
        '14/03/2025, 21:30 - Ann changed the subject from "Trip" to "Trip: Rome"',
        "14/03/2025, 21:30 - Cy hat Di hinzugefügt",
        "14/03/2025, 21:30 - \u200eCy poistui",
        "[14/03/2025, 21:30:00] Trip: \u200eMessages and calls are end-to-end encrypted. No one can read them.",
        "[14/03/2025, 21:30:00] Cy: \u200eCy hat die Gruppe erstellt",
        "[14/03/2025, 21:30:00] Cy: \u200eDiese Nachricht wurde gelöscht.",
        "[14/03/2025, 21:30:00] Cy: \u200eMissed voice call. \u200eTap to call back",
        "\u200e[14/03/2025, 21:30:00] Cy: \u200ekuva jätetty pois",
    ],
)
def test_whatsapps_notices_are_nobodys_words(quick, save, notice):
    header = "[14/03/2025, 21:30:00] " if "[" in notice else "14/03/2025, 21:30 - "
    imported = quick.import_file(save("chat.txt", f"{header}Ann: Hello\n{notice}\n{header}Ann: Bye\n"))
    assert texts(quick.list(filter=TURNS)) == ["Hello", "Bye"] and len(imported.skipped) == 1


@pytest.mark.parametrize("key", ["title", "created"])
@pytest.mark.parametrize(
    "value", ["Notes: week 3", "{{date}}", "<% tp.date.now() %>", '"Dune" again', "[WIP] Tea", "@ann"]
)
def test_front_matter_as_people_type_it(quick, save, key, value):
    imported = quick.import_file(save("note.md", f"---\n{key}: {value}\ntags: [a,\n  b]\n---\nTea"))
    assert [(note.text, note.metadata) for note in quick.list()] == [("Tea", {key: value, "tags": ["a", "b"]})]
    assert texts(imported.skipped) == ([value] if key == "created" else [])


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
        ({"agents": [{"name": "Sam", "messages": []}], "blocks": [], "tools": []}, "from Letta"),
        ({"agent_type": "memgpt_agent", "core_memory": [], "messages": []}, "from Letta"),
        ({"total_files": 1, "data_files": [{"export_url": "secret"}]}, "Claude export.*Download"),
        ({"owner": {"pin": "4821"}, "rows": [1]}, "not an object with the keys 'owner', 'rows'.$"),
        ("---\ndate: 01/02/2025\n---\nTea", "date_order"),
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
