"""A run's final block, as lines. Pure."""

from reeval_cli.output.text import indented, one_line, quoted, table, width
from reeval_cli.records import facts
from reeval_cli.report import wording
from reeval_operator.contracts.record import EvalVerdict, Record

OUTCOME_COLUMNS = 17
EVIDENCE_LINES = 24
NARROWEST_NAME = 16


def block(record: Record, reference: str, *, verbose: bool, columns: int | None = None) -> list[str]:
    """`reference` names the run in the commands that are suggested."""
    lines = []
    for verdict in record["evals"]:
        lines += [*eval_block(record, verdict, verbose=verbose, columns=columns), ""]
    lines.append(headline(facts.outcome_word(record), f"run {record['id']}"))
    lines += indented([" · ".join(totals)] if (totals := wording.totals(record)) else [])
    lines += indented([one_line(origin) for origin in wording.origins(record)])
    lines += indented(quoted(record["message"], EVIDENCE_LINES) if record.get("outcome") != "pass" else [])
    steps = next_commands(record, reference)
    return lines + table([["" if index else "next", step] for index, step in enumerate(steps)])


def headline(outcome: str, title: str) -> str:
    return outcome.ljust(OUTCOME_COLUMNS) + one_line(title)


def eval_block(record: Record, verdict: EvalVerdict, *, verbose: bool, columns: int | None = None) -> list[str]:
    body = fitted([*wording.arm_rows(verdict), *wording.check_rows(verdict, verbose=verbose)], columns)
    for label, notes in wording.arm_notes(verdict, verbose=verbose).items():
        body += [one_line(label) + ":", *indented([one_line(note) for note in notes])]
    if "note" in verdict:
        body.append("note: " + one_line(verdict["note"]))
    if verbose or verdict.get("outcome") != "pass":
        # In a verify run each failure is a case to mend, so all of them are listed.
        body += failure_lines(record, verdict, None if verbose or record["verify"] else 1)
    return [headline(facts.outcome_word(verdict), verdict["name"]), *indented(body)]


def fitted(rows: list[list[str]], columns: int | None) -> list[str]:
    """A table whose first column gives way, so that the counts stay on their row in a narrow window."""
    lines = table(rows)
    if columns is None or (excess := max(map(width, lines)) + 2 - columns) <= 0:
        return lines
    room = max(NARROWEST_NAME, max(width(one_line(row[0])) for row in rows) - excess)
    return table([[one_line(row[0], room), *row[1:]] for row in rows])


def failure_lines(record: Record, verdict: EvalVerdict, limit: int | None) -> list[str]:
    lines = []
    for title, message in wording.failures(record, verdict)[:limit]:
        lines += [f"✗ {one_line(title)}", *indented(quoted(message, EVIDENCE_LINES))]
    return lines


def next_commands(record: Record, reference: str) -> list[str]:
    if "outcome" not in record:
        return [f"reeval show {reference} --follow"]
    commands = []
    if record["outcome"] != "pass" and (attempt := facts.first_failure(record)):
        commands.append(f"reeval logs {reference} {attempt}")
    if record["outcome"] in ("infra-error", "incomplete", "cancelled") and record["counts"]["total"]:
        # A saved folder cannot be retried, but the run that it came from can.
        commands.append(f"reeval retry {reference if reference.startswith(record['id']) else record['id']}")
    if record["attempts"]:
        commands.append(f"reeval show {reference} --format html")
    return commands
