import json
import os
import pty
import subprocess
import sys

import pytest
from junitparser import Error, Failure, JUnitXml

from reeval_cli.report import finish
from reeval_cli.report.junit import junit
from reeval_cli.report.markdown import summary
from reeval_cli.report.terminal import block
from tests.support.records import hostile_record, make_record
from tests.support.records_cli import assert_inert

FINISH = """
from reeval_cli.progress import watching as progress
from reeval_cli.report import finish
from reeval_cli import records
from tests.support.records import make_record
finish(progress.watch(iter([make_record()]), verbose=False), as_json=False, verbose=False)
"""


def shown(record, **options):
    return "\n".join(block(record, record["id"], **{"verbose": False} | options))


def test_a_compare_shows_arms_then_checks_then_the_lift():
    assert shown(make_record()).startswith(
        "pass             weather agent\n"
        "  arm                 pass\n"
        "  plain               0 of 4\n"
        "  with-ai-sdk         4 of 4  helped\n"
        "  check               plain   with-ai-sdk\n"
        "  uses ToolLoopAgent  0 of 4  4 of 4\n"
        "  with-ai-sdk:\n"
        "    lift +100 points (interval +31 to +100, p = 0.0078)\n"
    )


def test_the_notes_give_more_runs_flips_replacements_and_effort():
    record = make_record()
    variant = record["evals"][0]["arms"][1]
    variant["lift"] |= {"moreRuns": 6, "fixed": list("abcdefgh"), "broken": ["z"]}
    variant["effort"]["tokens"] *= 1.5
    variant["replaced"] = 2
    text = shown(record)
    for note in ("about 6 more runs", "fixed 8 cases: a, b, c, d, e, f and 2 more", "broke 1 case: z"):
        assert note in text
    assert "2 replacements" in text and "tokens 1.7k (+50%)" in text


def test_a_failure_shows_its_evidence_and_the_command_that_opens_it():
    record = make_record({"only": "PF"})
    assert "│ while (true)" in shown(record)
    assert f"next  reeval logs run-0001 {record['attempts'][1]['id']}" in shown(record)


def test_a_baselines_failures_are_not_presented_as_the_runs():
    assert "while (true)" not in shown(make_record()) and "reeval logs" not in shown(make_record())


def test_infra_errors_suggest_a_retry_and_a_running_run_suggests_following():
    record = make_record({"only": "PE"})
    assert "reeval retry run-0001" in shown(record)
    del record["outcome"], record["finishedAt"]
    assert shown(record).endswith("reeval show run-0001 --follow")


def test_a_verify_run_lists_every_unproven_case():
    record = make_record({"solution": {"a": "F", "b": "E"}})
    assert shown(record).count("✗") == 1
    assert shown(record | {"verify": True}).count("✗") == 2


def test_a_long_list_of_checks_folds_those_that_always_passed():
    record = make_record({"only": "PF"})
    record["evals"][0]["arms"][0]["checks"] += [{"name": f"c{n}", "passed": 2, "counted": 2} for n in range(9)]
    assert "+9 more passed" in shown(record) and "c8" not in shown(record)
    assert "c8" in shown(record, verbose=True)


def test_a_narrow_window_shortens_names_and_keeps_counts_on_their_row():
    record = make_record({"an-environment-with-a-very-long-name-indeed": "PP"})
    record["evals"][0]["arms"][0]["checks"] = []
    assert "  an-environment-with…  2 of 2" in shown(record, columns=30)


@pytest.mark.parametrize("verbose", [False, True])
def test_hostile_text_stays_text_on_a_terminal(verbose):
    text = shown(hostile_record(), verbose=verbose)
    assert_inert(text)
    assert "[bold]x[/nope]" in text


def test_json_is_alone_on_stdout_and_the_job_summary_is_appended(capsys, monkeypatch, tmp_path):
    (path := tmp_path / "summary.md").write_text("earlier\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path))
    finish(hostile_record(), as_json=True, verbose=False)
    assert json.loads(capsys.readouterr().out) == hostile_record()
    assert path.read_text().startswith("earlier\n## ❌ fail")


def test_a_job_summary_that_cannot_be_written_is_only_a_warning(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path))
    finish(make_record(), as_json=False, verbose=False)
    assert "cannot append" in capsys.readouterr().err


def test_markdown_renders_hostile_text_as_text():
    from markdown_it import MarkdownIt  # comes with rich

    html = MarkdownIt().enable("table").render(summary(hostile_record()))
    assert not any(tag in html for tag in ("<script", "<img", "<a "))
    assert html.count("<td>") == 2 * 3 + 3
    assert "[link](http://a.test)" in html


@pytest.mark.parametrize(("arms", "result"), [(None, []), ({"a": "PF"}, [Failure]), ({"a": "PE"}, [Error])])
def test_junit_follows_the_evals_verdict(arms, result):
    (suite,) = JUnitXml.fromstring(junit(make_record(arms)).encode())
    assert [[type(each) for each in case.result] for case in suite] == [result]
    assert (suite.failures, suite.errors) == (result.count(Failure), result.count(Error))


@pytest.mark.parametrize("outcome", ["invalid", "cancelled", "incomplete"])
def test_junit_is_never_green_for_a_run_that_did_not_pass(outcome):
    (suite,) = JUnitXml.fromstring(junit(make_record() | {"outcome": outcome}).encode())
    assert suite.failures + suite.errors == 1


def test_junit_holds_hostile_text():
    ((case,),) = JUnitXml.fromstring(junit(hostile_record()).encode())
    assert "</script><script>" in case.result[0].text


def test_off_a_terminal_nothing_heavy_is_imported():
    check = "import sys; assert not {'rich', 'jinja2', 'pydantic', 'scipy', 'sqlite3'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", FINISH + check], check=True, capture_output=True)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(no_color, coloured):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([sys.executable, "-c", FINISH], check=True, stdout=theirs, stderr=theirs, env=environment)
    screen = b""
    while b"--format html" not in screen:
        screen += os.read(ours, 65536)
    os.close(ours), os.close(theirs)
    assert b"8/8" in screen
    assert (b"\x1b[32m" in screen) == coloured
