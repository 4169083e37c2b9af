from datetime import UTC, datetime

import pytest

from textmemory import HashEmbedder, TextMemory
from textmemory.transfer.importers import input_file

CLEAN = 'id,text,date,importance,topic\nn1,"Zoë likes café, not tea.",2025-03-14,high,food\nn2,Rent is due.,,,007\n'
SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace("; not", ", not"),
    "tabs": CLEAN.replace(",", "\t").replace("\t not", ", not"),
    "title": "Notes,,,,\nExported today\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "blank columns": CLEAN.replace("\n", ",,\n"),
    "capitals": CLEAN.replace("text,date", " Text ,DATE").replace("high", "High"),
    "joined": CLEAN + "\ufeff" + CLEAN,
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_alike_however_it_was_saved(quick, save, content):
    imported = quick.import_file(save("notes.csv", content))
    assert (imported.format, imported.counts, imported.collections) == ("csv", {"note": 2}, ("default",))
    first, second = quick.list()
    assert (first.id, first.text, first.importance) == ("n1", "Zoë likes café, not tea.", "high")
    assert (first.at, first.metadata) == (datetime(2025, 3, 14, tzinfo=UTC), {"topic": "food"})
    assert (second.importance, second.metadata) == ("medium", {"topic": "007"})


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("14/03/2025", "2025-03-14"),
        ("3/14/2025 9:30 PM", "2025-03-14 21:30"),
        ("3/14/2025 12:05 am", "2025-03-14 00:05"),
        ("01.02.2025", "2025-02-01"),
        ("2025/2/1", "2025-02-01"),
        ("Friday, March 14th, 2025", "2025-03-14"),
        ("14-Mar-25", "2025-03-14"),
        ("Fri, 14 Mar 2025 09:30:00 +0100", "2025-03-14 08:30"),
        ("2025-03-14 09:30:00 UTC", "2025-03-14 09:30"),
        ("Tues 14 March 2025 09:30:00 GMT+0100", "2025-03-14 08:30"),
        ("14-Mar-70", "1970-03-14"),
        ("20250314", "2025-03-14"),
        ("45730.5", "2025-03-14 12:00"),
        ("1741944600000", "2025-03-14 09:30"),
    ],
)
def test_dates(quick, save, written, meant):
    quick.import_file(save("notes.csv", f'text,date\nA note,"{written}"\n'))
    assert quick.list()[0].at == datetime.fromisoformat(meant).replace(tzinfo=UTC)


def test_an_ambiguous_date_is_settled_by_the_option_or_by_another_date(quick, save, refused):
    path = save("notes.csv", "id,text,date\na,One,01/02/2025\n")
    refused(path, "Line 2.*2025-01-02 or 2025-02-01.*date_order")
    quick.import_file(path, date_order="mdy")
    assert quick.get("a").at.month == 1
    assert quick.import_file(save("notes.csv", path.read_text() + "b,Two,13/02/2025\n")).overwritten == 1
    assert quick.get("a").at.month == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,importance\nOne,high\nTwo,urgent\n", "Line 3: importance must be"),
        ("text,topic\nOne,a\nTea, not coffee,b\n", "Line 3: It has 3 cells"),
        ("text\nTea, not coffee\n", "Line 2: It has 2 cells"),
        ('text,topic\nOne,a\n"Open,b\nThree,c\n', "Line 3 is not valid CSV"),
        ("id,text\na,One\na,Two\n", "Line 3: The id 'a' came earlier"),
        ("text,date\nOne,31/02/2025\n", "Line 2.*not a date"),
        ("text,date\nOne,March 2025\n", "not a date"),
        ("text,date\nOne,01 02 2025\n", "not a date"),
        ("text,date\nOne,14/03/2025 9:30 CST\n", "not a date"),
        ("text,date\nOne,13/02/2025\nTwo,02/13/2025\n", "mixes date orders"),
        ("text,Text\nOne,Two\n", "Two columns"),
        ("note,content\nOne,Two\n", "text_column"),
        ("who,what\nAnn,Tea\n", "text_column"),
        ("text\nОн любит чай\n".encode("cp1251"), "Line 2.*encoding="),
        ("text\nZoë\n".encode() + b"caf\xe9\n", "Line 3.*encoding="),
        ("what,type\nTea,note\nRye,idea\n", "text_column"),
        ("text\nOne\nTwo\0\n", "Line 3 has a NUL"),
        ("\ufeff\r\n", "empty"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_a_bad_table_is_refused_whole(save, refused, content, message):
    refused(save("notes.csv", content), message)


def test_options_settle_the_column_and_the_encoding(quick, save):
    path = save("notes.dat", 'кто;что;metadata\nАня;Любит чай;"{""rank"": 2}"\nБоря;;\n'.encode("cp1251"))
    imported = quick.import_file(path, text_column="что", encoding="cp1251")
    assert [(note.text, note.metadata) for note in quick.list()] == [("Любит чай", {"кто": "Аня", "rank": 2})]
    assert [each.reason for each in imported.skipped] == ["line 3 has no text"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "utf-8") for text in ("✓ eggs", "5°C", "\u200e🎉🎉🎉🎉", "charset=windows-1252, café")),
        *(
            (text, "cp1252")
            for text in ("El niño está en España", "São João", "crème brûlée", "Ann’s “new” bike cost £50")
        ),
        ("У меня аллергия на орехи. Моя сестра приедет в пятницу вечером.", "cp1251"),
        ("私はピーナッツのアレルギーがあります。妹は金曜日に来ます。", "cp932"),
        *(("Tea", encoding) for encoding in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")),
    ],
)
def test_the_encoding_is_found_and_reported(quick, save, text, encoding):
    assert quick.import_file(save("notes.txt", f"{text}\n".encode(encoding))).encoding == encoding
    assert quick.list()[0].text == text


def test_text_has_a_note_on_each_line_and_is_imported_once(quick, save):
    path, calls = save("notes.txt", "One, two.\r\n\r\n  Again \r\nAgain"), []
    assert quick.import_file(path, progress=lambda *call: calls.append(call)).total == 3
    assert [note.text for note in quick.list()] == ["One, two.", "Again", "Again"]
    assert (calls[-1], calls) == ((3, 3), sorted(calls))
    again = quick.import_file(path)
    assert (again.total, again.collections, len(again.skipped), quick.count()) == (0, (), 3, 3)


def test_bad_paths_and_options(save, refused, tmp_path):
    refused(tmp_path / "missing.csv", "No such file")
    refused(tmp_path, "no .faiss file")
    refused(save("page.html", "<p>Hello</p>"), "format=")
    path = save("notes.txt", "One")
    refused(path, "format must be", format="xml")
    refused(path, "encoding must name", encoding="hex")
    refused(path, "date_order must be", date_order="us")
    refused(path, "text_column is for CSV", format="text", text_column="text")


def test_limits(save, refused):
    refused(save("lines.txt", "a\n" * (input_file.RECORDS + 1)), "limit of 1,000,000")
    with (path := save("huge.txt", "")).open("r+b") as file:
        file.truncate(input_file.FILE_BYTES + 1)
    refused(path, "limit of 256 MiB")


def test_an_export_is_recognised(quick, tmp_path):
    with TextMemory(embedder=HashEmbedder()) as other:
        note = other.collection("ann").remember("Tea")
        other.export(tmp_path / "backup.txt")
    imported = quick.import_file(tmp_path / "backup.txt")
    assert (imported.format, imported.counts, imported.collections) == ("textmemory", {"note": 1}, ("ann",))
    assert quick.collection("ann").list() == [note]
