import pytest

from textmemory import TextMemory
from textmemory.cli.credentials import redacted, secrets_in


@pytest.mark.parametrize(
    "command",
    [
        "recall typo.db query",
        "list typo.db",
        "history typo.db id",
        "forget typo.db id",
        "forget typo.db --all --yes",
        "stats typo.db",
        "export typo.db out.jsonl",
        "consolidate typo.db",
        "reembed typo.db --embedder hash",
        "copy typo.db new.db",
        "import new.db typo.csv",
        "add new.db text --embedder ./typo",
    ],
)
def test_a_mistyped_path_creates_no_file(run, tmp_path, command):
    assert run(*command.split()).failed(1, "typo")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command",
    [
        "",
        "remember m.db",
        "recall m.db",
        "recall m.db query -k many",
        "list m.db --filter {",
        "list m.db --filter []",
        "list m.db --collection=",
        "add m.db text --at yesterday",
        "add m.db text --embedder-url x",
        "forget m.db",
        "forget m.db id --all",
        "forget m.db --filter {} --yes",
        "reembed m.db",
        "chat m.db",
        "chat m.db --llm llama3",
    ],
)
def test_bad_usage(run, tmp_path, command):
    assert run(*command.split()).failed(2, "--help")
    assert not list(tmp_path.iterdir())


def test_a_blank_note_creates_no_file(run, path):
    assert run("add", path, "-", stdin="\n").failed(1, "blank")
    assert not path.exists()


def test_a_file_that_is_no_store_is_left_alone(run, path):
    path.write_text("My diary, which is not a database.")
    assert run("list", path).failed(1, path.name)
    assert path.read_text() == "My diary, which is not a database."


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt(), 130), (ZeroDivisionError("two\nlines\x1b[2J"), 1)])
def test_whatever_is_raised_ends_as_one_line(run, store, monkeypatch, error, code):
    def fail(_):
        raise error

    monkeypatch.setattr(TextMemory, "stats", fail)
    ran = run("stats", store)
    assert (ran.code, ran.err.count("\n"), "\x1b" in ran.err) == (code, 1, False)


@pytest.mark.parametrize(
    "location",
    ["nosuch://ann:hunter2@db/app", "nosuch:/ann:hun/ter2@db", "nosuch://db?password=hunter2", "password=hunter2 db"],
)
def test_credentials_are_never_printed(run, store, location):
    for command in ([location], ["stats", location], ["stats", store, location], ["import", store, location]):
        ran = run(*command)
        assert ran.code and "ter2" not in ran.out + ran.err


def test_a_password_is_hidden_where_a_driver_quotes_it_alone():
    secrets = secrets_in(["postgresql://ann:p%40ss word@db/app"])
    assert redacted('bad token "p@ss word" for ann', secrets) == 'bad token "***" for ann'


@pytest.mark.parametrize("content", ['[{"role": "system", "content": "Be brief."}]', "[{broken"])
def test_an_import_that_stores_nothing_fails_and_leaves_no_store(run, tmp_path, content):
    (tmp_path / "log.json").write_text(content)
    assert run("import", "new.db", "log.json", "--embedder", "hash").failed(1, "log.json")
    assert [file.name for file in tmp_path.iterdir()] == ["log.json"]
