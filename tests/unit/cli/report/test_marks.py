"""What qualifies a verdict reaches every format."""

import html

import pytest

from reeval_cli.records import atif, database
from reeval_cli.records.comparison import compare_runs
from reeval_cli.report import differences, junit, markdown, terminal, transcript
from reeval_cli.report.html import page
from tests.support.records import HOSTILE, all_evidence, annotated_record, make_evidence, make_record
from tests.support.records_cli import assert_inert

FORMATS = {
    "terminal": lambda record: "\n".join(terminal.block(record, "run", verbose=False)),
    "markdown": markdown.summary,
    "junit": junit.junit,
    "page": lambda record: html.unescape(page(record, all_evidence(record), "run")),
}
MARKS = [
    "0 of 1, 1 undecided",
    "1 attempt failed only because a check was undecided",
    "0 of 1, unavailable",
    "check usedSkill greet is left out of the effect, as the baseline lacks what it needs",
    "seen by the model: skill greet in 0 of 1",
    "the model never saw the text of what this arm adds",
    "a loss of up to 9 points is not ruled out",
    "an estimated 1.1k",
    "an estimated 9.0k tokens",
    "mine ran on sonnet-greet",
    "skills-greet was at 1f3c9a52e0b7",
]


@pytest.mark.parametrize("form", FORMATS)
def test_a_report_has_each_mark_only_where_the_record_does(form):
    marked, plain = FORMATS[form](annotated_record()), FORMATS[form](make_record())
    assert [mark for mark in MARKS if mark not in marked or mark in plain] == []


def test_an_attempts_log_has_its_marks_and_hostile_names_stay_text():
    lines = transcript.aftermath(annotated_record()["attempts"][1], None, verbose=False)
    for mark in ("undecided  uses", "skill greet: offered, not loaded", "an estimated 1.1k tokens", "sonnet-greet"):
        assert mark in "\n".join(lines)
    hostile = annotated_record(HOSTILE)
    assert_inert(FORMATS["terminal"](hostile))
    assert_inert("\n".join(transcript.aftermath(hostile["attempts"][1], None, verbose=False)))
    assert "<img" not in page(hostile, [], "run")


def test_sql_and_trajectories_have_the_marks():
    record = annotated_record()
    answers = {
        "SELECT undecided, passed FROM checks": [(0, 0), (1, 0)],
        "SELECT model, undecided FROM arms": [("claude-sonnet-5", 0), ("sonnet-greet", 1)],
        "SELECT model, estimated FROM attempts": [(None, 0), ("sonnet-greet", 1)],
        "SELECT name, offered, loaded FROM arrivals": [("greet", 1, 0)],
        "SELECT estimated, source FROM runs JOIN sources ON id = run": [(1, "skills-greet")],
    }
    assert {question: database.ask([record], question).rows for question in answers} == answers
    exported = atif.trajectory(record, record["attempts"][1], make_evidence())
    assert (exported["agent"]["model_name"], exported["final_metrics"]["extra"]) == (
        "sonnet-greet",
        {"estimated": True},
    )


def test_two_runs_are_compared_without_a_check_that_one_could_not_pass():
    before, after = make_record({"only": "FFFFFF"}), make_record({"only": "PPPPPP"}, number=2)
    assert compare_runs(before, after).count("fixed") == 1
    for attempt in before["attempts"]:
        attempt["checks"][0]["unavailable"] = True
    comparison = compare_runs(before, after)
    assert comparison.count("fixed") == 0 and "is left out" in differences.comparison_markdown(comparison)
