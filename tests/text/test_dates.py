from datetime import date

import pytest
from hypothesis import given, settings, strategies as st

from textmemory.text.dates import spans

WEDNESDAY = date(2025, 6, 18)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 3 May 2023", "2023-05-03", "2023-05-03"),
        ("May 3rd, 2023", "2023-05-03", "2023-05-03"),
        ("the 3rd of May", "2025-05-03", "2025-05-03"),
        ("2023-05-03T10:00", "2023-05-03", "2023-05-03"),
        ("2023年5月3日", "2023-05-03", "2023-05-03"),
        ("a consulta é no dia 20", "2025-06-20", "2025-06-20"),
        ("el día 25/12", "2025-12-25", "2025-12-25"),
        ("25.12.2024", "2024-12-25", "2024-12-25"),
        ("in Feb. 2024", "2024-02-01", "2024-02-29"),
        ("winter of 2022", "2022-12-01", "2023-02-28"),
        ("in 2021", "2021-01-01", "2021-12-31"),
        ("yesterday", "2025-06-17", "2025-06-17"),
        ("the day before yesterday", "2025-06-16", "2025-06-16"),
        ("ten days ago", "2025-06-08", "2025-06-08"),
        ("two weeks ago", "2025-06-01", "2025-06-07"),
        ("last week", "2025-06-09", "2025-06-15"),
        ("last weekend", "2025-06-14", "2025-06-15"),
        ("last Wednesday", "2025-06-11", "2025-06-11"),
        ("last month", "2025-05-01", "2025-05-31"),
        ("in the past 3 days", "2025-06-15", "2025-06-18"),
    ],
)
def test_a_date_is_read(text, first, last):
    assert spans(text, WEDNESDAY)[0] == (date.fromisoformat(first), date.fromisoformat(last))


def test_an_ambiguous_date_has_both_readings():
    assert {span.first for span in spans("01/02/2024", WEDNESDAY)} == {date(2024, 1, 2), date(2024, 2, 1)}


@pytest.mark.parametrize("text", ["May I march on?", "port 2024", "version 1.2.3", "2023-13-45", "vegan, day 3.", ""])
def test_other_words_and_numbers_are_no_dates(text):
    assert spans(text, WEDNESDAY) == []


PIECES = "0 7 31 99 999 2024 1999 feb may sept. of in last this next past the week years days ago winter a - / . , ٣ ²"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*PIECES.split(), ""])), st.sampled_from([" ", ""]), st.dates())
def test_any_text_on_any_day_gives_ordered_spans(pieces, joiner, today):
    assert all(span.first <= span.last for span in spans(joiner.join(pieces), today))
