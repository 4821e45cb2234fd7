"""An attempt's outcome, message and score, and the scores that commands leave in files. Pure."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from reeval_operator.grading.checks import Finding, first_failed

if TYPE_CHECKING:
    from collections.abc import Sequence

    from reeval_operator.contracts.attempt import Check, Step, Summary

TURNS = ("send", "solution")


def is_check(step: Step) -> bool:
    return step["kind"] not in (*TURNS, "place", "keep")


def last_turn(steps: Sequence[Step]) -> int:
    """Returns the place of the last turn among the steps, or -1 if there is none."""
    return max((place for place, step in enumerate(steps) if step["kind"] in TURNS), default=-1)


def score_of(check: Check) -> float:
    return check.get("score", float(check["status"] == "pass"))


def earned(checks: Sequence[Check]) -> float:
    return sum(check.get("weight", 1) * score_of(check) for check in checks if not check.get("reportOnly"))


def ends_steps(step: Step, check: Check) -> bool:
    """A required check that this arm cannot pass does not end the steps, as the effect rests on the later checks."""
    missed = step["required"] and check["status"] != "pass" and "unavailable" not in check
    return missed or _is_below(step, check)


def _is_below(step: Step, check: Check) -> bool:
    return bool(score_of(check) < step["args"].get("stopBelow", 0))


def conclude(steps: Sequence[Step], checks: list[Check], trouble: str | None = None) -> Summary:
    """`checks` are the results of the first checks among `steps`. `trouble` is what else ended the attempt."""
    planned = list(filter(is_check, steps))
    if checks and _is_below(planned[len(checks) - 1], checks[-1]):
        planned = planned[: len(checks)]
    counted = [step for step in planned if not step.get("reportOnly")]
    summary: Summary = {"outcome": "fail", "message": trouble or "", "checks": checks}
    if trouble:
        summary["cutShort"] = True
    elif failed := first_failed(checks):
        summary["message"] = failed["message"]
    elif checks and ends_steps(planned[len(checks) - 1], checks[-1]):
        summary["message"] = checks[-1]["message"]  # it is only reported, but it kept later steps from running
    else:
        summary["outcome"] = "pass"
    summary["weight"] = total = sum(step.get("weight", 1) for step in counted)
    summary["score"] = earned(checks) / total if total else float(summary["outcome"] == "pass")
    return summary


def from_file(path: str, content: bytes) -> Finding:
    """Reads a number, a flat JSON object of numbers, or JUnit XML. Anything else is undecided."""
    try:
        is_xml = content.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
        score, said = _from_junit(content) if is_xml else _from_numbers(content)
    except ValueError as error:
        return Finding(None, f"{path} holds no score: {error}")
    return Finding(score == 1, f"it scored {score:.4g}{said}", score=score)


def _from_numbers(content: bytes) -> tuple[float, str]:
    text = content.decode(json.detect_encoding(content), errors="replace").strip()
    if not text.startswith("{"):
        try:
            return _share(float(text)), ""
        except ValueError:
            raise ValueError("expected a number from 0 to 1, a flat JSON object of those, or JUnit XML") from None
    try:
        fields = json.loads(text)
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None
    if "reward" in fields:
        return _share(fields["reward"], "reward"), ""
    if not fields:
        raise ValueError("its object is empty")
    shares = {name: _share(value, name) for name, value in fields.items()}
    short = [f"{name} {share:.4g}" for name, share in shares.items() if share < 1]
    return sum(shares.values()) / len(shares), f" ({', '.join(short[:10])})" if short else ""


def _share(value: object, name: str = "it") -> float:
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        raise ValueError(f"{name[:100]} is not a number from 0 to 1")
    return abs(float(value))  # -0.0 would show its sign


def _from_junit(content: bytes) -> tuple[float, str]:
    """The share of the tests that passed, among those that were not skipped."""
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"its XML cannot be read ({error})") from None
    passed, skipped, failed = 0, 0, []
    for element in root.iter():
        tag, inside = _tag(element.tag), {_tag(child.tag) for child in element}
        # An error that belongs to no test, such as one in a suite's setup, counts as one failed test.
        if tag in ("testcase", "testsuite", "testsuites") and inside & {"failure", "error"}:
            failed.append(element.get("name", "")[:100])
        elif tag == "testcase" and ("skipped" in inside or element.get("status") in ("notrun", "disabled")):
            skipped += 1
        elif tag == "testcase":
            passed += 1
    if not (ran := passed + len(failed)):
        raise ValueError("it lists no test that ran")
    said = f": {passed} of {ran} tests passed" + (f", and {skipped} more were skipped" if skipped else "")
    return passed / ran, said + (f"; failed: {', '.join(failed[:10])}" if failed else "")


def _tag(tag: str) -> str:
    """Drops the XML namespace."""
    return tag.rpartition("}")[2]
