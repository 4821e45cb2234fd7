"""Turns a run's successive records into lines that say each thing once."""

from collections.abc import Hashable, Iterator, Sequence

from reeval_cli.output.text import indented, one_line, quoted
from reeval_cli.output.units import duration, plural
from reeval_cli.records import facts
from reeval_cli.report import wording
from reeval_operator.contracts.record import AttemptRecord, EnvironmentRecord, Record

TOPIC_COLUMNS = 9
MESSAGE_COLUMNS = 160


class News:
    """Remembers what has been said, and gives the lines for what a record adds to that."""

    def __init__(self, *, verbose: bool, passes: bool, warned: Sequence[str] = ()) -> None:
        """`warned` are the warnings that were printed before the run was sent."""
        self.warned = warned
        self.verbose = verbose
        self.passes = passes or verbose  # a progress bar makes a line for each pass needless
        self.told: set[Hashable] = set()

    def lines(self, record: Record) -> Iterator[str]:
        labels = facts.all_arm_labels(record)
        if (total := record["counts"]["total"]) and self.is_new("plan"):
            yield line(
                "plan", f"run {record['id']} · {plural(len(record['evals']), 'eval')} · {plural(total, 'attempt')}"
            )
        for warning in record.get("warnings", []):
            if self.is_new(warning) and not any(warning in earlier for earlier in self.warned):
                yield line("warning", warning)
        for environment in record["environments"]:
            yield from self.environment_lines(environment)
        if "outcome" not in record and record["message"] and self.is_new(record["message"]):
            yield line("run", record["message"])
        for running in record["running"] if self.verbose else []:
            if self.is_new((running["id"], running["phase"])):
                yield line(running["phase"], f"{running['id']} {facts.attempt_label(running, labels)}")
        for attempt in record["attempts"]:
            if attempt["outcome"] != "skipped" and self.is_new((attempt["id"], attempt["tries"])):
                yield from self.attempt_lines(attempt, labels)

    def environment_lines(self, environment: EnvironmentRecord) -> Iterator[str]:
        name, workspace = environment["name"], environment.get("workspace")
        if workspace and "commit" in workspace:
            fetched = line("workspace", f"{facts.workspace_label(workspace)} at {workspace['commit'][:12]}")
            if self.is_new(fetched):
                yield fetched
        if "error" in environment and self.is_new(environment["error"]):
            what = f"environment {name} failed to prepare ("
            if workspace and "commit" not in workspace:
                what = f"workspace {facts.workspace_label(workspace)} failed to prepare (set by environment {name}; "
            yield one_line(f"✗ {what}only its attempts fail)")
            yield from indented(quoted(environment["error"], 24))
        if self.verbose and "snapshot" in environment and self.is_new((name, environment["snapshot"])):
            yield line("env", f"{name}: snapshot: {environment['snapshot']}")

    def attempt_lines(self, attempt: AttemptRecord, labels: facts.ArmLabels) -> Iterator[str]:
        if self.verbose:
            yield from (line("env", step) for step in wording.setup_lines(attempt.get("setup", [])))
        if attempt["outcome"] == "pass" and not self.passes:
            return
        text = f"{attempt['id']} {facts.attempt_label(attempt, labels)} · {duration(facts.attempt_seconds(attempt))}"
        if attempt["outcome"] != "pass" and attempt["message"] and self.is_new(attempt["message"]):
            text += f" · {one_line(attempt['message'], MESSAGE_COLUMNS)}"
        yield line(facts.outcome_word(attempt) + " ", text)

    def is_new(self, fact: Hashable) -> bool:
        new = fact not in self.told
        self.told.add(fact)
        return new


def line(topic: str, text: str) -> str:
    return one_line(f"{topic:<{TOPIC_COLUMNS}} {text}")
