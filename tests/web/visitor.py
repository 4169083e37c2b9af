"""Using the page over HTTP as a browser would, by its own links and forms."""

import json
import re
from html import unescape

from starlette.testclient import TestClient


class Visitor(TestClient):
    def open(self, address, **query):
        self.page = self.get(address, params=query or None)
        return self

    @property
    def text(self):
        return " ".join(unescape(re.sub("<[^>]+>", " ", self.page.text)).split())

    def links(self, label=""):
        found = re.findall(r'<a [^>]*href="([^"#]+)"[^>]*>(.*?)</a>', self.page.text, re.S)
        return [unescape(address) for address, text in found if label in unescape(text)]

    def follow(self, label):
        return self.open(self.links(label)[0])

    def submit(self, action, **fields):
        self.page = self.post(unescape(re.search(f'action="([^"]*/{action}\\b[^"]*)"', self.page.text)[1]), data=fields)
        return self


def hide(memory, id, folder):
    """Leave a record as a request in the chat does, whatever the model makes of such a request."""
    memory.export(file := folder / "export.jsonl")
    lines = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
    for record in (line["record"] for line in lines if line.get("record", {}).get("id") == id):
        record |= dict.fromkeys(("hidden_at", "expires_at"), record["created_at"])
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    memory.clear()
    memory.load(file)
