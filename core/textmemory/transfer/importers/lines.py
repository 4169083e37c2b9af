"""Plain text: a note on each line."""

from textmemory.transfer.importers.input_file import InputFile, blaming, check_count
from textmemory.transfer.importers.plan import Plan


def read(source: InputFile, plan: Plan) -> None:
    check_count(source.text.count("\n"), "lines")
    for number, line in enumerate(source.text.split("\n"), 1):
        if text := line.strip():
            with blaming(f"Line {number}"):
                plan.add_note({"text": text})
