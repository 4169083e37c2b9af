"""A damaged file is imported or refused with one of our errors, and a refusal writes nothing."""

import json
import random
import shutil

import pytest

from textmemory import TextMemoryError

ROUNDS = 300
MESSAGE = {"role": "user", "name": "Zoë", "content": [{"type": "text", "text": "I like tea."}], "at": "2025-03-14"}
MEMORY = {"id": "a", "memory": "Tea", "user_id": "ann", "metadata": {"n": 1}, "expiration_date": "2099-03-14"}
VALUES = {
    "chat": {"id": "c", "created": 1741944600, "user_id": "ann", "metadata": {"n": 1}, "messages": [MESSAGE]},
    "claude-code": {"type": "user", "uuid": "a", "parentUuid": "0", "sessionId": "s", "message": MESSAGE},
    "mcp-memory": {"type": "entity", "name": "Zoë", "entityType": "person", "observations": ["Likes tea"]},
    "mem0": {"results": [MEMORY], "relations": []},
}
FILES = {
    "notes.csv": 'id,text,date,kind,metadata,x\na,"Zoë, a",14/03/2025 9:30 pm,semantic,"{""n"": 1}",1\nb,B,1 May 25\n',
    "chat.txt": "14/03/2025, 21:30 - Zoë: My week\n26/10/2026, 10:00 - vet\n15/03/2025, 9:30 pm - Bo: Hi\n",
    "notes.md": "---\ntitle: Notes: week 3\ndate: 14 March 2025\n---\nZoë likes tea.\n",
    "notes.txt": "Zoë likes tea.\nRent is due.\n",
    **{f"{name}.json": json.dumps(value) for name, value in VALUES.items()},
}
PIECES = [b"", b"\0", b"\xff\xfe", b'"', b",", b"\n", b"\r", b"[", b"{", b"9" * 30, b"\\ud800", "²٣".encode(), b"h\x01"]
ODD = [None, True, -1, 1e308, float("nan"), 10**400, "", " ", "\ud800", "\0", "9999-12-31", "x" * 2000, [], [[]], {}]


def damaged(data, chance):
    for _ in range(chance.randint(1, 3)):
        place = chance.randrange(min(len(data), 1000))
        data = (
            data[:place] + chance.choice([*PIECES, *[chance.randbytes(1)] * 9]) + data[place + chance.randint(0, 1) :]
        )
    return data


def with_odd_value(value, chance):
    if not isinstance(value, dict | list) or not value or chance.random() < 0.15:
        return chance.choice(ODD)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed = value.copy()
    changed[key] = with_odd_value(value[key], chance)
    return changed


def is_imported(memory, path):
    try:
        memory.import_file(path)
    except TextMemoryError:
        assert memory.collections() == []
        return False
    for name in memory.collections():
        memory.collection(name).clear()
    return True


@pytest.mark.parametrize("name", FILES)
def test_damaged_bytes(quick, save, name):
    chance = random.Random(name)
    assert {is_imported(quick, save(name, damaged(FILES[name].encode(), chance))) for _ in range(ROUNDS)} == {
        True,
        False,
    }


@pytest.mark.parametrize("name", VALUES)
def test_odd_values(quick, save, name):
    chance = random.Random(name)
    contents = (json.dumps(with_odd_value(VALUES[name], chance)) for _ in range(ROUNDS))
    assert {is_imported(quick, save("odd.json", content)) for content in contents} == {True, False}


@pytest.mark.parametrize("name", ["index.pkl", "index.faiss"])
def test_damaged_faiss_folders(quick, save, samples, tmp_path, name):
    shutil.copytree(samples / "flat", tmp_path, dirs_exist_ok=True)
    chance, data = random.Random(name), (tmp_path / name).read_bytes()
    assert {is_imported(quick, save(name, damaged(data, chance))) for _ in range(ROUNDS)} == {True, False}
