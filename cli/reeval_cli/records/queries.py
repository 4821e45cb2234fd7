"""The ready-made queries. Those about rates leave out verify runs, in which half of the attempts are meant to fail."""

from typing import NamedTuple


class Query(NamedTuple):
    about: str
    sql: str


REAL = "run IN (SELECT id FROM runs WHERE NOT verify)"
QUERIES = {
    "rates": Query(
        "pass rate by eval and cell",
        f"""SELECT eval, cell, count(*) AS runs, sum(passed) AS passed, sum(counted) AS counted,
                   round(100.0 * sum(passed) / sum(counted), 1) AS percent
            FROM arms WHERE {REAL} GROUP BY eval, cell ORDER BY eval, cell""",
    ),
    "lift": Query(
        "each variant's effect, newest first",
        """SELECT run, eval, arm, harness, effect, round(lift, 1) AS lift, round(lift_low, 1) AS low,
                  round(lift_high, 1) AS high, p
           FROM arms WHERE role = 'variant' ORDER BY run DESC, eval, arm""",
    ),
    "failures": Query(
        "the checks that fail most often, each with an attempt to look at",
        f"""SELECT eval, name, count(*) AS failures, sum(undecided) AS undecided, max(run) AS run, attempt
            FROM checks WHERE passed = 0 AND NOT unavailable AND {REAL}
            GROUP BY eval, name ORDER BY failures DESC""",
    ),
    "hardest": Query(
        "cases by pass rate, lowest first",
        f"""SELECT eval, case_name, sum(passed) AS passed, count(passed) AS counted
            FROM attempts WHERE passed IS NOT NULL AND {REAL}
            GROUP BY eval, case_name ORDER BY avg(passed), counted DESC""",
    ),
    "flaky": Query(
        "cases that both passed and failed under one fingerprint",
        f"""SELECT eval, cell, case_name, sum(attempts.passed) AS passed, count(attempts.passed) AS counted,
                   max(run) AS last_run
            FROM attempts JOIN arms USING (run, eval, cell) WHERE fingerprint IS NOT NULL AND {REAL}
            GROUP BY eval, cell, case_name, fingerprint HAVING min(attempts.passed) < max(attempts.passed)""",
    ),
    "effort": Query(
        "mean time, tool calls, tokens and cost of an attempt",
        f"""SELECT eval, cell, round(avg(agent_seconds), 1) AS agent_seconds, round(avg(tool_calls), 1) AS tool_calls,
                   round(avg(tokens)) AS tokens, round(avg(usd), 4) AS usd
            FROM attempts WHERE passed IS NOT NULL AND {REAL} GROUP BY eval, cell ORDER BY eval, cell""",
    ),
    "cost": Query(
        "tokens and cost by day",
        """SELECT substr(started, 1, 10) AS day, count(*) AS runs, sum(tokens) AS tokens, round(sum(usd), 2) AS usd,
                  count(*) - count(usd) AS unpriced_runs
           FROM runs GROUP BY day ORDER BY day DESC""",
    ),
    "infra": Query(
        "infra errors by reason, each with an attempt to look at",
        """SELECT fault, count(*) AS attempts, max(run) AS run, id AS attempt, message
           FROM attempts WHERE outcome = 'infra-error' GROUP BY fault ORDER BY count(*) DESC""",
    ),
}
