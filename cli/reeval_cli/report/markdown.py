"""A run's summary as GitHub-flavoured Markdown. Pure."""

import re

from reeval_cli.output.text import excerpt, one_line
from reeval_cli.records import facts
from reeval_cli.report import wording
from reeval_operator.contracts.record import EvalVerdict, Record

MARKS = {"pass": "✅", "fail": "❌", "invalid": "❌", "running": "⏳"}
SHOWN_FAILURES = 3
EVIDENCE_LINES = 30
# With the dots and colons of addresses, which would otherwise become links.
MARKUP = re.compile(r"[\\`*_\[\]<>|~&#!$@]|:(?=\S)|(?<=www)\.")


def summary(record: Record) -> str:
    blocks = [heading(2, facts.outcome_word(record), record["name"]), escaped(" · ".join(wording.totals(record)))]
    if record["message"] and record.get("outcome") != "pass":
        blocks.append(fenced(record["message"]))
    for verdict in record["evals"]:
        blocks += eval_blocks(record, verdict)
    origins = "\n".join(f"- {escaped(origin)}" for origin in wording.origins(record))
    return document([*blocks, origins, f"Run {escaped(record['id'])}"])


def eval_blocks(record: Record, verdict: EvalVerdict) -> list[str]:
    arms = wording.arm_rows(verdict)
    arms[0][-1] = "effect"
    compares = any(row[-1] for row in arms[1:])
    notes = wording.arm_notes(verdict, verbose=False)
    blocks = [
        heading(3, facts.outcome_word(verdict), verdict["name"]),
        table(arms if compares else [row[:-1] for row in arms]),
        table(wording.check_rows(verdict, verbose=False)),
        bullets(notes),
        f"Note: {escaped(verdict['note'])}" if "note" in verdict else "",
    ]
    if verdict.get("outcome") != "pass":
        for title, message in wording.failures(record, verdict)[: None if record["verify"] else SHOWN_FAILURES]:
            blocks += [f"✗ {escaped(title)}", fenced(message)]
    return blocks


def document(blocks: list[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def heading(level: int, outcome: str, title: str) -> str:
    return f"{'#' * level} {MARKS.get(outcome, '⚠️')} {escaped(outcome)}: {escaped(title)}"


def bullets(notes: dict[str, list[str]]) -> str:
    return "\n".join(f"- **{escaped(label).strip()}**: {escaped('; '.join(each))}" for label, each in notes.items())


def table(rows: list[list[str]]) -> str:
    if not rows:
        return ""
    lines = ["| " + " | ".join(map(escaped, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + " --- |" * len(rows[0]), *lines[1:]])


def escaped(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", one_line(text))


def fenced(text: str) -> str:
    """Puts the text in a code fence that is too long for the text itself to close."""
    body = "\n".join(excerpt(text, EVIDENCE_LINES))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}"
