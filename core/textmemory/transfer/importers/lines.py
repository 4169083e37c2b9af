"""Plain text: a note on each line."""

from textmemory.transfer.importers.plan import Plan
from textmemory.transfer.importers.source import Source, blaming, check_count


def read(source: Source) -> Plan:
    check_count(source.text.count("\n"), "lines")
    plan = Plan()
    for number, line in enumerate(source.text.split("\n"), 1):
        if text := line.strip():
            with blaming(f"Line {number}"):
                plan.add_note({"text": text})
    return plan
