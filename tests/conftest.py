from collections import Counter

import pytest

from textmemory import HashEmbedder, TextMemory


def pytest_terminal_summary(terminalreporter):
    """One line for each reason to skip, however many tests have it."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count} x {reason}")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def memory(path):
    """A memory on a file, with the default model."""
    with TextMemory(path) as opened:
        yield opened


@pytest.fixture
def quick():
    """A memory in RAM with no model, for tests that do not turn on meaning."""
    with TextMemory(embedder=HashEmbedder()) as opened:
        yield opened
