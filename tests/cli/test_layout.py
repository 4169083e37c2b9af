import pytest
from hypothesis import given, settings, strategies as st

from textmemory.cli.layout import Row, harmless, table, width_of, wrap

HOSTILE = "a\x1b]0;title\x07b\x9b2J\r\n\u202ec\x7f"


@pytest.mark.parametrize(("text", "cells"), [("abc", 3), ("東京", 4), ("e\u0301", 1), ("🙂", 2), ("ｱ", 1)])
def test_width(text, cells):
    assert width_of(text) == cells


def test_control_characters_are_spelled_out():
    assert harmless(HOSTILE) == r"a\x1b]0;title\x07b\x9b2J\r\n\u202ec\x7f"
    assert harmless("Zürich 東京 می\u200cروم") == "Zürich 東京 می\u200cروم"


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("ab 東\u0301"), st.integers(2, 12))
def test_wrapping_fits_and_loses_only_spaces(text, width):
    lines = list(wrap(text, width))
    assert max(map(width_of, lines)) <= width
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize("width", [20, 40, 60, 80, 200])
def test_a_table_fits_and_keeps_ids_whole(width):
    rows = [Row(["0123456789abcdef", "2025-03-14", "東京に住んでいます。" * 90], "why " * 30), Row(["名", "", "x"])]
    lines = list(table(["ID", "DATE", "TEXT"], rows, width))
    assert max(map(width_of, lines)) <= width
    assert "0123456789abcdef" in "\n".join(lines) and "…" in "".join(lines)


@pytest.mark.parametrize(
    "text", ["\u200d\u200d東a ", "\u200d\u200d👨👨\u3000", "\u200d 👨👨東\u3000東", "\u0301東東東"]
)
def test_stray_joiners_and_accents_lose_no_text(text):
    for width in range(2, 8):
        shown = "".join(wrap(harmless(text), width))
        assert [char for char in shown if char in "東👨"] == [char for char in text if char in "東👨"]


def test_columns_line_up_after_wide_characters():
    assert list(table(["A", "B"], [Row(["東京", "1"]), Row(["x", "2"])], 80)) == ["A     B", "東京  1", "x     2"]


def test_stored_text_cannot_drive_the_terminal(run, path):
    options = ("-c", HOSTILE, "--embedder", "hash")
    assert run("add", path, HOSTILE, "--id", HOSTILE, *options, "--json").json["text"] == HOSTILE
    for command in (["list", path, *options[:2]], ["recall", path, "title", *options], ["stats", path]):
        for style in ([], ["--json"]):
            out = run(*command, *style).out
            assert "title" in out and out.replace("\n", "").isprintable()


@pytest.mark.parametrize("columns", ["30", "200"])
def test_markup_and_emoji_codes_stay_text(run, path, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", columns)
    monkeypatch.setenv("FORCE_COLOR", "1")
    run("add", path, "[red]a[/b] :smile:", "--id", "[bold]x", "--embedder", "hash")
    out = run("list", path).out
    assert "[red]a[/b] :smile:" in out and "[bold]x" in out and "\x1b" not in out
