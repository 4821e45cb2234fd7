"""A run as JUnit XML. Pure.

A test case is an eval, because that is what has a verdict: a baseline's failed attempts must not turn CI red.
"""

from collections import Counter
from xml.etree import ElementTree

from reeval_cli.output.text import one_line, plain
from reeval_cli.records import facts
from reeval_cli.report import terminal, wording
from reeval_operator.contracts.record import EvalVerdict, Record

# As the exit code has it: a budget stop fails the run.
TAGS = {"fail": "failure", "incomplete": "failure", "infra-error": "error", "invalid": "error"}


def junit(record: Record) -> str:
    cases = [eval_case(record, verdict) for verdict in record["evals"]]
    if record.get("outcome") != "pass" and not any(verdict.get("outcome") in TAGS for verdict in record["evals"]):
        cases.append(run_case(record))
    tags = Counter(child.tag for case in cases for child in case)
    totals = {
        "name": "reeval",
        "tests": str(len(cases)),
        "failures": str(tags["failure"]),
        "errors": str(tags["error"]),
        "skipped": str(tags["skipped"]),
        "time": f"{facts.run_seconds(record) or 0:.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, timestamp=one_line(record["createdAt"]))
    properties = ElementTree.SubElement(suite, "properties")
    ElementTree.SubElement(properties, "property", name="run", value=one_line(record["id"]))
    ElementTree.SubElement(properties, "property", name="totals", value=", ".join(wording.totals(record)))
    for origin in wording.origins(record):
        ElementTree.SubElement(properties, "property", name="origin", value=one_line(origin))
    suite.extend(cases)
    ElementTree.indent(root)
    # In ASCII, the file is right whatever encoding the shell redirects it with.
    xml = ElementTree.tostring(root, encoding="unicode").encode("ascii", "xmlcharrefreplace").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'


def eval_case(record: Record, verdict: EvalVerdict) -> ElementTree.Element:
    seconds = sum(facts.attempt_seconds(each) for each in record["attempts"] if each["eval"] == verdict["name"])
    case = ElementTree.Element("testcase", classname="reeval", name=one_line(verdict["name"]), time=f"{seconds:.3f}")
    if (outcome := verdict.get("outcome", "running")) != "pass":
        failures = wording.failures(record, verdict)
        reasons = [arm["gateMissed"] for arm in verdict["arms"] if "gateMissed" in arm]
        reasons += [*(message for _, message in failures), verdict.get("note", facts.outcome_word(verdict))]
        result = ElementTree.SubElement(case, TAGS.get(outcome, "skipped"), message=one_line(reasons[0], 300))
        result.text = plain("\n\n".join(f"{title}\n{message}" for title, message in failures))
    ElementTree.SubElement(case, "system-out").text = "\n".join(terminal.eval_block(record, verdict, verbose=False))
    return case


def run_case(record: Record) -> ElementTree.Element:
    """Keeps a run that did not pass from reading as green, where no eval is at fault."""
    case = ElementTree.Element("testcase", classname="reeval", name="the run finishes")
    message = one_line(f"{facts.outcome_word(record)}: {record['message']}", 300)
    ElementTree.SubElement(case, TAGS.get(record.get("outcome", ""), "error"), message=message)
    return case
