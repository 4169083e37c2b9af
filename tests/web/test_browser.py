"""`textmemory ui` as a process, in Chromium."""

import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import wraps
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from stubs import FACTS, say, texts
from textmemory.cli import main
from web.visitor import hide

CHROMIUM = shutil.which("chromium")
expect.set_options(timeout=60_000)  # the first write loads the models


@pytest.fixture
def alice(memory):
    alice = memory.collection("alice")
    alice.observe([say("I live in Berlin.")], session="one")
    alice.observe([say("I moved to Munich.")], session="two")
    reply = say("Try a lentil soup.", role="assistant")
    alice.observe([say("I am allergic to peanuts. What could I cook tonight?"), reply], session="three")
    return alice


@contextmanager
def served(path, *options, token=""):
    command = [sys.executable, "-m", "textmemory", "ui", str(path), "--port", "0", *options]
    environment = {**os.environ, "TEXTMEMORY_UI_TOKEN": token}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process.stderr.readline().split()[-1]
        finally:
            process.kill()


@contextmanager
def browsing(url, **options):
    """It fails if the page loads anything from elsewhere, or goes against its own security policy."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, requests, messages = browser.new_page(**options), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(url)
        yield page
        assert all(each.startswith(url) for each in requests)
        assert not [each for each in messages if "Security Policy" in each]


def in_chromium(test):
    """Playwright runs an event loop, which must not meet that of the async tests, so it gets a thread."""

    @wraps(test)
    def run(**fixtures):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(test, **fixtures).result()

    return pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")(run)


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name).first.click()


def press(page, name, then):
    page.get_by_role("button", name=name).first.click()
    expect(page.get_by_role("status")).to_contain_text(then)


@in_chromium
def test_an_operator_finds_why_a_fact_is_believed_and_mends_it(alice, path):
    with served(path) as url, browsing(url) as page:
        follow(page, "alice", "Munich")
        expect(page.get_by_role("listitem").filter(has_text="Berlin")).to_contain_text("replaced")
        page.get_by_label("Text").fill("Lives in Köln.\nSince May.")
        press(page, "Save", "saved")
        page.get_by_role("button", name="Make it stand").click()
        follow(page, "Try a message")
        page.get_by_label("Try a message").fill("What should I cook?")
        page.keyboard.press("Enter")
        expect(page.get_by_role("listitem").filter(has_text="Köln")).to_contain_text("stands")
        assert page.locator("pre").text_content() == alice.context("What should I cook?")
        assert "Lives in Köln.\nSince May." in texts(alice.profile(standing=True))
        follow(page, "Köln")
        press(page, "Stop it standing", "saved")
        assert "Köln" not in alice.context("")
        follow(page, "Berlin")
        press(page, "Restore", "restored")
        assert "Berlin" in " ".join(texts(alice.profile()))


@in_chromium
def test_a_person_redacts_forgets_restores_downloads_and_erases(alice, path, tmp_path):
    hide(alice, alice.remember("Owns a kayak.").id, tmp_path)
    with served(path, "-c", "alice") as url, browsing(url) as page:
        follow(page, "peanuts", "Forget or redact")
        press(page, "Redact", "cut out")
        kept = " ".join(texts(alice.list()))
        assert "peanuts" not in kept and "cook tonight" in kept
        follow(page, "Munich", "Forget or redact")
        expect(page.get_by_role("main")).to_contain_text("I live in Berlin.")
        press(page, "Forget 4 records", "forgotten")
        assert alice.list(filter=FACTS) == []
        follow(page, "Hidden")
        press(page, "Restore", "restored")
        follow(page, "Data")
        with page.expect_download() as download:
            follow(page, "Markdown")
        assert "kayak" in Path(download.value.path()).read_text("utf-8")
        page.get_by_role("button", name="Erase everything").click()
        assert "kayak" in alice.context("my kayak")
        page.get_by_label("I understand").check()
        press(page, "Erase everything", "erased")
        assert alice.collections() == []


@in_chromium
def test_a_note_is_added_by_keyboard_and_stays_text_on_a_phone(alice, path):
    note = f"<img src=x><script>document.title = 'ran'</script> {'long' * 60}"
    with served(path, "-c", "alice") as url, browsing(url, viewport={"width": 320, "height": 600}) as page:
        page.get_by_label("Add a note").focus()
        page.keyboard.insert_text(note)
        for key in ("Tab", "Tab", "Space", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.locator(".standing")).to_contain_text(note)
        for name in ("long", "Forget", "Agenda", "Sessions", "peanuts", "Hidden", "Try a message", "Data", "Profile"):
            follow(page, name)
            page.wait_for_load_state()
            assert page.evaluate("document.documentElement.scrollWidth") <= 320
            assert page.locator("img, script").count() == 0


@in_chromium
def test_a_form_on_another_site_is_refused(alice, path):
    with served(path) as url, browsing(url) as page:
        page.goto("about:blank")
        page.set_content(f'<form method="post" action="{url}erase?c=alice&confirmed=on"><button>Win</button></form>')
        page.get_by_role("button").click()
        expect(page.locator("body")).to_contain_text("other site")
    assert alice.count()


@in_chromium
def test_a_browser_gives_the_token_as_a_password(alice, path):
    with served(path, "--read-only", token="sesame") as url:
        assert httpx2.get(url).status_code == httpx2.get(url, auth=("me", "wrong")).status_code == 401
        assert httpx2.get(url, auth=("", "sesame"), headers={"Host": "other.example"}).status_code == 421
        assert httpx2.post(f"{url}erase?c=alice&confirmed=on", auth=("", "sesame")).status_code == 403
        with browsing(url, http_credentials={"username": "me", "password": "sesame"}) as page:
            follow(page, "alice")
            expect(page.get_by_role("main")).to_contain_text("peanuts")


def test_a_port_that_is_taken_is_named(alice, path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["ui", str(path), "--port", str(taken.getsockname()[1])]) == 1
    assert "another --port" in capsys.readouterr().err


def test_another_address_needs_a_token(alice, path, monkeypatch, capsys):
    monkeypatch.delenv("TEXTMEMORY_UI_TOKEN", raising=False)
    assert main(["ui", str(path), "--host", "0.0.0.0"]) == 1
    assert "TEXTMEMORY_UI_TOKEN" in capsys.readouterr().err
