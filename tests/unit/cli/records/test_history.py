import json

from tests.support.records import hostile_record, make_record, saved
from tests.support.records_cli import assert_inert, reeval

CHANGED = {"tree": "other"}


def history(folder, *runs, flags=()):
    for number, (letters, extra) in enumerate(runs, 1):
        record = make_record({"a": letters}, number=number, parts=extra.get("parts"))
        saved(folder / f"run{number}", record | {"verify": extra.get("verify", False)})
    return reeval("history", folder, *flags).out


def test_a_pass_and_a_failure_under_one_fingerprint_are_flaky(tmp_path):
    text = history(tmp_path, ("PP", {}), ("FF", {}), ("PE", {}))
    assert "weather agent  a    3 of 5 (60%)  1 of 1    █▁█           flaky" in text


def test_a_failure_after_a_change_is_not_flaky_and_the_change_is_marked(tmp_path):
    text = history(tmp_path, ("PP", {}), ("FF", {"parts": CHANGED}))
    assert "█|▁" in text and "flaky" not in text


def test_a_change_clears_the_mark(tmp_path):
    assert "flaky" not in history(tmp_path, ("PF", {}), ("PP", {"parts": CHANGED}))


def test_a_hard_case_beside_an_easy_one_is_not_flaky(tmp_path):
    cases = {"easy": "P", "hard": "F"}
    runs = (cases | {"shaky": "P"}, {}), (cases | {"shaky": "F"}, {})
    (trend,) = json.loads(history(tmp_path, *runs, flags=["--json"]))["evals"]
    assert trend["flakyCases"] == ["shaky"]


def test_infra_errors_and_verify_runs_are_in_no_rate(tmp_path):
    text = history(tmp_path, ("P", {}), ("E", {"parts": CHANGED}), ("F", {"verify": True}), ("P", {}))
    assert "2 of 2 (100%)" in text and "█·█" in text and "flaky" not in text
    assert "run-0003" in text


def test_the_limit_keeps_the_newest_and_the_filter_matches_names(tmp_path):
    text = history(tmp_path, ("F", {}), ("P", {}), ("P", {}), flags=["--limit", 2])
    assert "run-0001" not in text and "2 of 2" in text
    assert "No run has an eval" in reeval("history", tmp_path, "--eval", "other").out


def test_a_run_saved_twice_counts_once(tmp_path):
    for name in ("one", "deep/two"):
        saved(tmp_path / name, make_record())
    assert len(json.loads(reeval("history", tmp_path, "--json").out)["runs"]) == 1


def test_hostile_names_stay_text(tmp_path):
    text = reeval("history", saved(tmp_path, hostile_record())).out
    assert_inert(text)
    assert "<script>" in text
