"""Records as the rows of SQL tables. docs/records.md describes the columns. Pure."""

from collections.abc import Iterator, Mapping
from typing import Any

from reeval_cli.records import facts
from reeval_cli.records.trends import fingerprints
from reeval_operator.contracts.record import Record

COLUMNS = {
    "runs": "id, name, namespace, started, outcome, message, verify, passed, failed, errored, skipped, "
    "seconds, tokens, usd, estimated",
    "arms": "run, eval, cell, arm, harness, model, role, passed, counted, errored, replaced, effect, lift, lift_low, "
    "lift_high, p, fingerprint, undecided",
    "attempts": "run, id, eval, cell, case_name, number, outcome, passed, message, fault, tries, seconds, "
    "agent_seconds, tool_calls, tokens, usd, model, estimated",
    "checks": "run, attempt, eval, cell, case_name, name, status, passed, message, undecided, unavailable",
    "arrivals": "run, attempt, eval, cell, case_name, kind, server, name, offered, loaded",
    "sources": "run, source, commit_id",
}
PASSED = {"pass": 1, "fail": 0}  # anything else is NULL, so that avg(passed) is the pass rate
Row = tuple[Any, ...]


def run_rows(record: Record) -> Iterator[Row]:
    counts, metrics = record["counts"], record["metrics"]
    yield (
        *pick(record, "id", "name", "namespace", "createdAt", "outcome", "message", "verify"),
        *pick(counts, "passed", "failed", "errored", "skipped"),
        *(facts.run_seconds(record), facts.token_total(metrics["tokens"]), metrics.get("usd")),
        metrics.get("estimated", False),
    )


def arm_rows(record: Record) -> Iterator[Row]:
    prints = fingerprints(record)
    for verdict in record["evals"]:
        for arm in verdict["arms"]:
            parts = sorted(prints.get((verdict["name"], arm["key"]), {}).items())
            yield (
                *(record["id"], verdict["name"], *pick(arm, "key", "name", "harness")),
                facts.model_of(record, arm["harness"], arm),
                *pick(arm, "role", "passed", "counted", "errored", "replaced", "effect"),
                *pick(arm.get("lift", {}), "points", "low", "high", "p"),
                " ".join(f"{part}={digest}" for part, digest in parts) or None,
                arm.get("undecided", 0),
            )


def attempt_rows(record: Record) -> Iterator[Row]:
    for attempt in record["attempts"]:
        yield (
            *(record["id"], *pick(attempt, "id", "eval", "cell", "case", "run", "outcome")),
            *(PASSED.get(attempt["outcome"]), attempt["message"], *pick(attempt.get("fault", {}), "reason")),
            *(attempt["tries"], facts.attempt_seconds(attempt) or None, attempt.get("seconds", {}).get("agent")),
            attempt.get("toolCalls"),
            facts.token_total(attempt["tokens"]) if "tokens" in attempt else None,
            attempt.get("usd"),
            ", ".join(attempt.get("models", [])) or None,
            attempt.get("estimated", False),
        )


def check_rows(record: Record) -> Iterator[Row]:
    for attempt in record["attempts"]:
        place = (record["id"], *pick(attempt, "id", "eval", "cell", "case"))
        for check in attempt.get("checks", []):
            passed = int(check["status"] == "pass") if attempt["outcome"] in PASSED else None
            marks = (check["status"] == "error", check.get("unavailable", False))
            yield (*place, check["name"], check["status"], passed, check["message"], *marks)


def arrival_rows(record: Record) -> Iterator[Row]:
    for attempt in record["attempts"]:
        place = (record["id"], *pick(attempt, "id", "eval", "cell", "case"))
        for arrival in attempt.get("arrivals", []):
            yield (*place, *pick(arrival, "kind", "server", "name", "offered", "loaded"))


def source_rows(record: Record) -> Iterator[Row]:
    return ((record["id"], each["source"], each["commit"]) for each in record.get("sources", []))


def pick(source: Mapping[str, Any], *keys: str) -> Row:
    return tuple(map(source.get, keys))


ROWS = {
    "runs": run_rows,
    "arms": arm_rows,
    "attempts": attempt_rows,
    "checks": check_rows,
    "arrivals": arrival_rows,
    "sources": source_rows,
}
