import csv
import io
import json
from pathlib import Path

import pytest

from reeval_cli.records.database import ask
from reeval_cli.records.queries import QUERIES
from reeval_cli.records.tables import COLUMNS
from reeval_operator.errors import Invalid
from tests.support.records import hostile_record, make_record, saved
from tests.support.records_cli import assert_inert, reeval

RECORDS = [
    make_record(),
    make_record({"plain": "PFE"}, number=2),
    make_record({"plain": "F"}, number=3) | {"verify": True},
]


def test_the_mean_of_passed_is_the_pass_rate_without_infra_errors():
    assert ask(RECORDS, "SELECT avg(passed), count(*) FROM attempts WHERE run = 'run-0002'").rows == [(0.5, 3)]


def test_values_land_in_their_columns():
    sql = """SELECT runs.seconds, arms.model, lift_low, attempts.tokens, agent_seconds, checks.name
             FROM runs JOIN arms ON arms.run = runs.id JOIN attempts USING (run, eval, cell)
             JOIN checks ON checks.run = runs.id AND checks.attempt = attempts.id WHERE role = 'variant'"""
    assert ask(RECORDS, sql).rows == [(42.0, "claude-sonnet-5", 31.0, 1125, 10.0, "uses ToolLoopAgent")] * 4


@pytest.mark.parametrize("name", QUERIES)
def test_every_ready_made_query_finds_something(name):
    assert ask(RECORDS, name).rows


def test_flaky_needs_equal_fingerprints():
    assert ask(RECORDS, "flaky").rows == [("weather agent", "mine/plain/kubernetes", "", 1, 6, "run-0002")]
    assert not ask([make_record({"a": "P"}), make_record({"a": "F"}, number=2, parts={"tree": "x"})], "flaky").rows


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM runs",
        "WITH x AS (SELECT 1) INSERT INTO runs (id) SELECT * FROM x",
        "CREATE TEMP TABLE x (a)",
        "ATTACH 'made.db' AS made",
        "VACUUM INTO 'made.db'",
        "PRAGMA query_only = off",
        "SELECT load_extension('made')",
        "SELECT 1; DROP TABLE runs",
        "SELECT '\0\ud800'",
    ],
)
def test_anything_but_one_select_is_refused(sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Invalid):
        ask(RECORDS, sql)
    assert not list(tmp_path.iterdir())


def test_csv_cannot_run_as_a_formula_and_numbers_stay_numbers(tmp_path):
    saved(tmp_path, make_record({"a": "F"}, message='=HYPERLINK("x"),\n1'))
    out = reeval("query", """SELECT message AS "@m", ' +1', -1 FROM attempts""", tmp_path, "--format", "csv").out
    header, row = csv.reader(io.StringIO(out))
    assert header[0] == "'@m" and row == ['\'=HYPERLINK("x"),\n1', "' +1", "-1"]


def test_json_keeps_every_column_and_stays_json(tmp_path):
    out = reeval("query", "SELECT 1 AS a, x'ff' AS a, 9e999 AS b", tmp_path, "--json").out
    assert json.loads(out) == [{"a": 1, "a:1": "ff", "b": "inf"}]


def test_hostile_text_stays_text(tmp_path):
    ran = reeval("query", "SELECT char(27, 155), * FROM checks", saved(tmp_path, hostile_record()))
    assert_inert(ran.out)
    assert len(ran.out.splitlines()) == 3


def test_a_mistake_points_at_the_list_which_needs_no_cluster(tmp_path):
    ran = reeval("query", "SELECT nope FROM runs", tmp_path)
    assert ran.code == 2 and "no such column: nope" in ran.err
    assert all(name in reeval("query").out for name in (*QUERIES, *COLUMNS))


def test_the_docs_name_every_column_and_query():
    docs = "".join((Path(__file__).parents[4] / "docs" / page).read_text() for page in ("records.md", "results.md"))
    names = [*QUERIES, *(column for columns in COLUMNS.values() for column in columns.split(", "))]
    assert [name for name in names if f"`{name}`" not in docs] == []
