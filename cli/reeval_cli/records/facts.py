"""Looks things up in a record. Pure."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from reeval_operator.contracts.record import AttemptRecord, EvalVerdict, Overview, Record, RunningAttempt, Workspace

NO_ENVIRONMENT = "-"
Attempt = AttemptRecord | RunningAttempt
ArmLabels = dict[tuple[str, str], str]  # by eval and cell


def outcome_word(judged: Mapping[str, Any]) -> str:
    """The outcome of a run, an eval or an attempt, as reports spell it."""
    return str(judged.get("outcome", "running")).replace("-", " ")


def arm_labels(verdict: EvalVerdict) -> dict[str, str]:
    """The shortest names that tell an eval's arms apart, by cell."""
    arms = verdict["arms"]
    for labels in ([arm["name"] for arm in arms], [arm["harness"] for arm in arms]):
        if len(set(labels)) == len(arms) and NO_ENVIRONMENT not in labels:
            return {arm["key"]: label for arm, label in zip(arms, labels, strict=True)}
    return {arm["key"]: f"{arm['harness']}/{arm['name']}" for arm in arms}


def all_arm_labels(record: Overview) -> ArmLabels:
    return {(each["name"], cell): label for each in record["evals"] for cell, label in arm_labels(each).items()}


def attempt_label(attempt: Attempt, labels: ArmLabels, *, with_eval: bool = True) -> str:
    arm = labels.get((attempt["eval"], attempt["cell"]), attempt["cell"])
    parts = [attempt["eval"] if with_eval else "", arm, attempt["case"]]
    return " · ".join(filter(None, parts)) + f" #{attempt['run']}"


def workspace_label(workspace: Workspace) -> str:
    ref, path = workspace.get("ref"), workspace.get("path")
    return workspace["source"] + (f"#{ref}" if ref else "") + (f":{path}" if path else "")


def failing_first(record: Overview) -> list[EvalVerdict]:
    return sorted(record["evals"], key=lambda each: (each.get("outcome") != "fail", each.get("outcome") == "pass"))


def first_failure(record: Record) -> str | None:
    """The attempt to look at first: one that cost an eval its pass, else any that went wrong."""
    ids = (failure["attempt"] for verdict in failing_first(record) for failure in verdict["failures"])
    return next(filter(None, ids), None)


def model_of(record: Record, harness: str, ran: Mapping[str, Any]) -> str | None:
    """The models that answered an arm or an attempt. Where that is not known, the one that was asked for."""
    return ", ".join(ran.get("models", [])) or record["models"].get(harness)


def token_total(tokens: Mapping[str, Any] | None) -> int:
    return sum(tokens.values()) if tokens else 0


def attempt_seconds(attempt: AttemptRecord) -> float:
    return sum(attempt.get("seconds", {}).values())


def run_seconds(record: Overview) -> float | None:
    if "finishedAt" not in record:
        return None
    return (datetime.fromisoformat(record["finishedAt"]) - datetime.fromisoformat(record["createdAt"])).total_seconds()


def ended(record: Overview) -> int:
    counts = record["counts"]
    return counts["passed"] + counts["failed"] + counts["errored"] + counts["skipped"]
