"""The tables and sentences that every format shares. Pure; the text is not yet made safe."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from reeval_cli.output.text import one_line
from reeval_cli.output.units import amount, duration, money, plural, points, some
from reeval_cli.records import facts
from reeval_operator.contracts.attempt import Check, SetupRun
from reeval_operator.contracts.record import (
    Arm,
    AttemptRecord,
    CheckTally,
    Effort,
    EvalVerdict,
    Lift,
    Overview,
    Record,
    Seen,
)

SHOWN_CHECKS = 8
SHOWN_CASES = 6
SHOWN_SEEN = 4
COMMAND_COLUMNS = 160
REPEATED = 40  # characters by which a message is recognised
EFFORTS: dict[str, tuple[str, Callable[[float], str]]] = {
    "seconds": ("time", duration),
    "tokens": ("tokens", amount),
    "toolCalls": ("tool calls", amount),
    "usd": ("cost", money),
}


def tally(counts: Mapping[str, Any] | None) -> str:
    return f"{counts['passed']} of {counts['counted']}" if counts else "not run"


def check_tally(check: CheckTally | None) -> str:
    if check and check.get("unavailable"):
        return f"{tally(check)}, unavailable"
    return tally(check) + (f", {check['undecided']} undecided" if check and "undecided" in check else "")


def check_status(check: Check) -> str:
    return "undecided" if check["status"] == "error" else check["status"]


def interval(arm: Arm) -> str:
    return "{:.0f}% to {:.0f}%".format(*arm["interval"]) if "interval" in arm else ""


def arm_rows(verdict: EvalVerdict) -> list[list[str]]:
    labels = facts.arm_labels(verdict)
    return [["arm", "pass", ""], *([labels[arm["key"]], tally(arm), arm.get("effect", "")] for arm in verdict["arms"])]


def check_rows(verdict: EvalVerdict, *, verbose: bool) -> list[list[str]]:
    """A row per check and a column per arm. In a long list, those that always passed fold into a count."""
    by_arm = [{check["name"]: check for check in arm["checks"]} for arm in verdict["arms"]]
    names = shown = list(dict.fromkeys(name for checks in by_arm for name in checks))
    if not names:
        return []
    if len(names) > SHOWN_CHECKS and not verbose:
        missed = {name for checks in by_arm for name, check in checks.items() if check["passed"] < check["counted"]}
        shown = [name for name in names if name in missed]
    rows = [[name, *(check_tally(checks.get(name)) for checks in by_arm)] for name in shown]
    folded = [[f"+{len(names) - len(shown)} more passed"]] if shown != names else []
    return [["check", *facts.arm_labels(verdict).values()], *rows, *folded]


def lift_notes(lift: Lift, *, verbose: bool) -> list[str]:
    p = f", p = {lift['p']:.2g}" if "p" in lift else ""
    notes = [f"lift {points(lift['points'])} points (interval {points(lift['low'])} to {points(lift['high'])}{p})"]
    if verbose:
        notes.append(method(lift))
    if "moreRuns" in lift:
        notes.append(f"about {plural(lift['moreRuns'], 'more run')} would tell, if these rates held")
    for word, cases in (("fixed", lift["fixed"]), ("broke", lift["broken"])):
        if named := [case for case in cases if case]:
            notes.append(f"{word} {plural(len(named), 'case')}: {some(named, None if verbose else SHOWN_CASES)}")
    return notes


def method(lift: Lift) -> str:
    return f"{lift['method']}; speaks for {lift['population']}"


def effort_cells(effort: Effort | None, baseline: Effort | None) -> dict[str, str]:
    """Each measure's mean, and its change from the baseline's. A measure that is zero throughout is left out."""
    now: Mapping[str, Any] = effort or {}
    before: Mapping[str, Any] = baseline or {}
    return {
        name: about(key in ("tokens", "usd") and now.get("estimated"))
        + show(now[key])
        + (f" ({change(before[key], now[key], show)})" if before.get(key) else "")
        for key, (name, show) in EFFORTS.items()
        if key in now and (now[key] or before.get(key))
    }


def about(estimated: object) -> str:
    """Marks tokens, and their cost, where an answer was cut before the provider had counted it."""
    return "an estimated " if estimated else ""


def change(before: float, now: float, show: Callable[[float], str]) -> str:
    """A difference too small to show is none."""
    percent = round(100 * (now / before - 1))
    return f"{percent:+}%" if percent and show(before) != show(now) else "same"


def arm_effort(arm: Arm, verdict: EvalVerdict) -> dict[str, str]:
    baseline = next((other.get("effort") for other in verdict["arms"] if other["key"] == arm.get("against")), None)
    return effort_cells(arm.get("effort"), baseline)


def effort_rows(verdict: EvalVerdict) -> list[list[str]]:
    by_arm = [arm_effort(arm, verdict) for arm in verdict["arms"]]
    names = dict.fromkeys(name for cells in by_arm for name in cells)
    rows = [[name, *(cells.get(name, "") for cells in by_arm)] for name in names]
    return [["per attempt", *facts.arm_labels(verdict).values()], *rows] if rows else []


def effort_note(cells: dict[str, str]) -> list[str]:
    return ["per attempt: " + ", ".join(f"{name} {value}" for name, value in cells.items())] if cells else []


def left_out_notes(arm: Arm) -> list[str]:
    return [
        f"check {check['name']} is left out of the effect, as "
        f"{'this arm' if check.get('unavailable') else 'the baseline'} lacks what it needs"
        for check in arm["checks"]
        if check.get("leftOut")
    ]


def seen_notes(arm: Arm, *, verbose: bool) -> list[str]:
    """Whether the model saw what may have changed. If it did not, the effect says little about it."""

    def described(seen: Seen) -> str:
        return f"{seen['kind']} {seen['name']}".strip() + f" in {seen['loaded']} of {arm['counted']}"

    notes = []
    for label, added in (("only in this arm", True), ("in both arms", False)):
        if things := [described(seen) for seen in arm.get("seen", []) if seen["added"] == added]:
            notes.append(f"{label}, and seen by the model: {some(things, None if verbose else SHOWN_SEEN)}")
    added_counts = [seen["loaded"] for seen in arm.get("seen", []) if seen["added"]]
    if added_counts and not any(added_counts):
        notes.append("the model never saw the text of what this arm adds")
    return notes


def effect_notes(arm: Arm, *, verbose: bool) -> list[str]:
    notes = lift_notes(arm["lift"], verbose=verbose) if "lift" in arm else []
    return notes + left_out_notes(arm) + seen_notes(arm, verbose=verbose)


def trouble_notes(arm: Arm) -> list[str]:
    notes = [f"misses the gate: {arm['gateMissed']}"] if "gateMissed" in arm else []
    if "gateNote" in arm:
        notes.append(f"meets the gate: {arm['gateNote']}")
    if "undecided" in arm:
        notes.append(f"{plural(arm['undecided'], 'attempt')} failed only because a check was undecided")
    if arm["errored"]:
        notes.append(f"{plural(arm['errored'], 'infra error')}, in no rate")
    if arm["replaced"]:
        notes.append(f"{plural(arm['replaced'], 'replacement')} after a transient infra error")
    return notes


def arm_notes(verdict: EvalVerdict, *, verbose: bool) -> dict[str, list[str]]:
    """What there is to say of each arm beyond its counts, by its label."""
    labels = facts.arm_labels(verdict)
    found = {}
    for arm in verdict["arms"]:
        notes = [f"pass rate {interval(arm)} (95% interval)"] if verbose and "interval" in arm else []
        notes += effect_notes(arm, verbose=verbose)
        if verbose or arm["role"] == "variant":
            notes += effort_note(arm_effort(arm, verdict))
        if notes := notes + trouble_notes(arm):
            found[labels[arm["key"]]] = notes
    return found


def failures(record: Record, verdict: EvalVerdict) -> list[tuple[str, str]]:
    """The title and message of each failure that the operator picked out."""
    labels = facts.all_arm_labels(record)
    attempts = {attempt["id"]: attempt for attempt in record["attempts"]}
    found = []
    for failure in verdict["failures"]:
        title = failure["check"]
        if attempt := attempts.get(failure["attempt"]):
            where = facts.attempt_label(attempt, labels, with_eval=False)
            title = f"{title or facts.outcome_word(attempt)} ({where}, attempt {attempt['id']})"
        found.append((title or facts.outcome_word(verdict), failure["message"]))
    return found


def origins(record: Record) -> list[str]:
    """The models that answered each harness, and the commits that git sources were taken from."""
    models: dict[str, set[str]] = defaultdict(set)
    for arm in (arm for verdict in record["evals"] for arm in verdict["arms"] if "models" in arm):
        models[arm["harness"]].update(arm["models"])
    ran = [f"{harness} ran on {', '.join(sorted(names))}" for harness, names in models.items()]
    return ran + [f"{each['source']} was at {each['commit'][:12]}" for each in record.get("sources", [])]


def totals(record: Overview) -> list[str]:
    """A run's totals, such as 4 passed, 4 failed, 12s, 1.2M tokens, $0.40."""
    counts, metrics = record["counts"], record["metrics"]
    seconds, tokens = facts.run_seconds(record), facts.token_total(metrics["tokens"])
    rough = about(metrics.get("estimated"))
    parts = [
        (counts["total"], f"{counts['passed']:,} of {plural(counts['total'], 'attempt')} passed"),
        (counts["failed"], f"{counts['failed']:,} failed"),
        (record["verify"] and counts["failed"], "untouched ones should fail"),
        (counts["errored"], plural(counts["errored"], "infra error")),
        (counts["skipped"], f"{counts['skipped']:,} skipped"),
        (counts["running"], f"{counts['running']:,} running"),
        (seconds, duration(seconds or 0)),
        (tokens, f"{rough}{amount(tokens)} tokens"),
        (metrics.get("usd"), rough + money(metrics.get("usd", 0))),
    ]
    return [text for present, text in parts if present]


def attempt_totals(attempt: AttemptRecord) -> list[str]:
    seconds, tokens = facts.attempt_seconds(attempt), facts.token_total(attempt.get("tokens"))
    rough = about(attempt.get("estimated"))
    parts = [
        (seconds, duration(seconds)),
        (attempt.get("toolCalls"), plural(attempt.get("toolCalls", 0), "tool call")),
        (tokens, f"{rough}{amount(tokens)} tokens"),
        (attempt.get("usd"), rough + money(attempt.get("usd", 0))),
        (attempt.get("models"), ", ".join(attempt.get("models", []))),
        (attempt["tries"] > 1, f"try {attempt['tries']}"),
    ]
    return [text for present, text in parts if present]


def own_message(attempt: AttemptRecord) -> str:
    """The attempt's message, unless it only repeats that of a failed check."""
    failed = [check["message"] for check in attempt.get("checks", []) if check["status"] != "pass"]
    # In a large record, a check's message may have been shortened, even to an ellipsis.
    repeats = any(message not in ("", "…") and message[:REPEATED] in attempt["message"] for message in failed)
    return "" if repeats and not attempt.get("cutShort") else attempt["message"]


def arrival_lines(attempt: AttemptRecord) -> list[str]:
    """How far each of the rules, skills and MCP tools got."""
    lines = []
    for each in attempt.get("arrivals", []):
        name = f"{each['server']}/{each['name']}" if "server" in each else each["name"]
        state = "loaded" if each["loaded"] else "offered, not loaded" if each["offered"] else "not offered"
        lines.append(f"{each['kind']} {name}".strip() + f": {state}")
    return lines


def setup_lines(steps: list[SetupRun]) -> list[str]:
    # A setup that broke off does not say how many steps it would have had.
    total = f"/{len(steps)}" if all(step["exitCode"] == 0 for step in steps) else ""
    return [
        f"setup {number}{total} $ {one_line(step['run'], COMMAND_COLUMNS)} → "
        + ("timed out" if step["exitCode"] is None else f"exit {step['exitCode']}")
        + f" · {duration(step['seconds'])}"
        for number, step in enumerate(steps, 1)
    ]
