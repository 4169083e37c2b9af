"""The export that a person can read."""

import pytest
from markdown_it import MarkdownIt

from stubs import chat, say
from textmemory import InvalidInputError


def test_it_has_all_that_is_kept_about_one_person(memory, tmp_path):
    ann = memory.collection("ann")
    chat(ann, "I live in Berlin.", "Noted.", "I have asthma.", "I see.", at="2026-01-01")
    chat(ann, "I moved to Munich.", "Welcome.", "Please forget what I said about my asthma.", at="2026-02-01")
    memory.collection("bob").remember("Owns a kayak.")
    count = ann.export(tmp_path / "ann.md", format="markdown")
    text = (tmp_path / "ann.md").read_text("utf-8")
    sections = {part.partition("\n")[0]: part for part in text.split("\n## ")}
    assert "Munich" in sections["Facts and notes"] and "Berlin" not in sections["Facts and notes"]
    assert "Berlin" in sections["No longer current"] and "asthma" in sections["Hidden on request, and not erased"]
    assert "**Assistant:** Welcome." in sections["Conversations"]
    assert count == text.count("\n- ") and "kayak" not in text


def test_text_stays_text(quick, tmp_path):
    quick.observe([say("# a\n<script>b</script> ![c](http://d.example)\n\n    e\n1. f\n---\n\x1b[31m", name="*g*")])
    quick.export(tmp_path / "all.md", format="markdown")
    html = MarkdownIt().render((tmp_path / "all.md").read_text("utf-8"))
    assert "&lt;script&gt;b" in html and "*g*" in html and html.count("<h1>") == 1
    assert not any(each in html for each in ("<script", "<img", "<a ", "<code", "<ol", "<hr", "\x1b"))


def test_an_unknown_format_is_refused(quick, tmp_path):
    with pytest.raises(InvalidInputError, match="format"):
        quick.export(tmp_path / "all.pdf", format="pdf")
    assert not (tmp_path / "all.pdf").exists()
