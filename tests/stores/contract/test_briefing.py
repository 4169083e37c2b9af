"""The profile, the agenda and the sessions, on every store."""

from datetime import UTC, date, datetime

import pytest

from stubs import say, texts

NOW = "2026-03-10T09:00"


def chat(memory, at, *said, **options):
    messages = [say(text, role=("user", "assistant")[index % 2]) for index, text in enumerate(said)]
    return memory.observe(messages, at=at, **options).result()


@pytest.fixture
def ann(memory):
    chat(memory, "2026-01-05T10:00", "I play the cello.", "Lovely.", "My name is Ann.", "Hello, Ann.")
    chat(memory, "2026-02-02T10:00", "I'm flying to Rome on March 20.", "Enjoy the trip.")
    chat(memory, "2026-03-02T19:30-08:00", "I have a job interview tomorrow.", "Shall we practise some answers?")
    chat(memory, "2026-03-06T10:00", "dentist appointment on 2026-03-12", "Noted, good luck with the filling.")
    return memory


def test_the_profile_starts_with_what_is_central(ann):
    assert texts(ann.profile())[:1] == ["My name is Ann."] and "I play the cello." in texts(ann.profile())
    assert "cello" in ann.context("what do you know about me?", at=NOW)


def test_a_long_pause_starts_a_session(ann):
    chat(ann, "2026-03-06T10:30", "Thanks")
    chat(ann, "2026-03-06T10:40", "Hello", session="named")
    assert [(each.name, each.turns) for each in ann.sessions()] == [
        (None, 4),
        (None, 2),
        (None, 2),
        (None, 3),
        ("named", 1),
    ]
    assert ann.sessions()[0].started == datetime(2026, 1, 5, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("where did we leave off?", "dentist"),
        ("what did we talk about in our second chat?", "Rome"),
        ("what did we discuss in January?", "cello"),
    ],
)
def test_a_session_is_found_by_when_it_was(ann, question, answer):
    chat(ann, NOW, "Good morning, how do I boil an egg?", "For seven minutes, in salted water.")
    recent = [say("Good morning, how do I boil an egg?"), say("For seven minutes, in salted water.", role="assistant")]
    briefing = ann.brief(question, at=NOW, recent=recent)
    assert answer in " ".join(line.text for line in briefing.lines if line.reason == "session")
    assert "egg" not in briefing.text


def test_what_is_ahead(ann):
    assert [record.happens_at.date() for record in ann.upcoming(NOW)] == [date(2026, 3, 12), date(2026, 3, 20)]
    assert len(ann.upcoming(NOW, days=5)) == 1 == ann.count(filter={"@happens_at": {"$gte": "2026-03-15"}})
    assert [
        line.reason for line in ann.brief("anything on today?", at="2026-03-12T08:00").lines if "dentist" in line.text
    ] == ["agenda"]


def test_a_date_counts_from_the_speakers_own_day_and_a_past_one_says_so(ann):
    line = '- 2026-03-02 user (was for 2026-03-03, now past): "I have a job interview tomorrow."'
    assert line in ann.context("When is my job interview?", at=NOW).splitlines()


def test_a_plan_that_is_moved_cancelled_or_forgotten_is_not_ahead(ann):
    chat(ann, "2026-03-07", "dentist appointment got moved to March 25")
    chat(ann, "2026-03-08", "the Rome trip is cancelled")
    (dentist,) = ann.upcoming(NOW)
    assert dentist.happens_at.date() == date(2026, 3, 25)
    ann.forget(dentist.id)
    assert ann.upcoming(NOW) == []
