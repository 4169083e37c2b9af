"""A page's Python blocks run top to bottom in one process, in an empty folder, with no key."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?P<skip><!-- not run -->\s*?\n)?^(?P<indent> *)```python\n(?P<code>.*?)^ *```", re.M | re.S)

# Compiled under the page's name, so that a traceback shows its lines. Blocks may use `await`, as in a notebook.
RUNNER = """
import ast, asyncio, sys
code = compile(sys.stdin.read(), sys.argv[1], "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
if pending := eval(code):
    asyncio.run(pending)
"""


def program(page):
    """The page's runnable code, with every line at its place on the page."""
    lines = []
    for block in BLOCK.finditer(page):
        if not block["skip"]:
            lines += [""] * (page.count("\n", 0, block.start("code")) - len(lines))
            lines += [line.removeprefix(block["indent"]) for line in block["code"].split("\n")[:-1]]
    return "\n".join(lines)


def test_blocks_are_found_unless_marked():
    page = "```python\na\n```\n<!-- not run -->\n```python\nb\n```\n```sh\nc\n```\n  ```python\n  d\n  ```\n"
    assert program(page) == "\na" + "\n" * 10 + "d"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    keyless = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    run = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", RUNNER, page],
        input=program(page.read_text(encoding="utf-8")),
        cwd=tmp_path,
        env={**keyless, "LANGSMITH_TRACING": "false", "ANONYMIZED_TELEMETRY": "False"},
        capture_output=True,
        encoding="utf-8",
    )
    assert run.returncode == 0, run.stderr
