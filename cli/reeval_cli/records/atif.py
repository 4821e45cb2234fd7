"""An attempt as a trajectory in the Agent Trajectory Interchange Format. Pure."""

from collections.abc import Mapping
from typing import Any

from reeval_cli.records import facts
from reeval_operator.contracts.attempt import Event, Evidence
from reeval_operator.contracts.record import AttemptRecord, Record

SCHEMA_VERSION = "ATIF-v1.8"
Json = dict[str, Any]


def trajectory(record: Record, attempt: AttemptRecord, evidence: Evidence) -> Json | None:
    """Returns None for an attempt that never reached a turn, because the format needs a step."""
    if not (found := steps(evidence["transcript"])):
        return None
    arms = (arm for verdict in record["evals"] for arm in verdict["arms"])
    harness = next((arm["harness"] for arm in arms if arm["key"] == attempt["cell"]), attempt["cell"])
    agent = {"name": harness.partition(":")[0], "version": attempt.get("harnessVersion", "unknown")}
    # The format has room for one model. `extra` lists them all, such as those of sub-agents.
    asked, ran = record["models"].get(harness, ""), attempt.get("models", [])
    if model := min(ran, key=lambda name: asked.rpartition("/")[2] not in name, default=asked):
        agent["model_name"] = model
    extra = {"run": record["id"], "score": facts.score_of(attempt), "attempt": attempt, "changes": evidence["changes"]}
    return {
        "schema_version": SCHEMA_VERSION,
        "session_id": f"{attempt.get('ranIn', record['id'])}-{attempt['id']}",
        "agent": agent,
        "steps": found,
        "final_metrics": final_metrics(attempt) | {"total_steps": len(found)},
        "extra": {"reeval": extra},
    }


def steps(transcript: list[Event]) -> list[Json]:
    """An agent's step is its reasoning, then its text, then its tool calls with their results."""
    found: list[Json] = []
    for number, event in enumerate(transcript, 1):
        kind, text = event["type"], event.get("text", "")
        if kind == "turn-end":
            continue
        if not (found and continues(found[-1], kind)):
            source = {"prompt": "user", "error": "system"}.get(kind, "agent")
            extra = {key: value for key, value in event.items() if key in ("turn", "at")}
            found.append({"step_id": len(found) + 1, "source": source, "message": "", "extra": extra})
        if kind == "tool":
            add_call(found[-1], event, event.get("id") or f"call-{number}")
        else:
            found[-1]["reasoning_content" if kind == "reasoning" else "message"] = text
    return found


def continues(step: Json, kind: str) -> bool:
    if step["source"] != "agent":
        return False
    return kind == "tool" or (kind == "text" and not step["message"] and "tool_calls" not in step)


def add_call(step: Json, event: Event, call_id: str) -> None:
    call = {"tool_call_id": call_id, "function_name": event.get("tool", "tool"), "arguments": event.get("input", {})}
    step.setdefault("tool_calls", []).append(call)
    if "output" in event or "ok" in event:
        result = {"source_call_id": call_id, "content": event.get("output", ""), "extra": {"ok": event.get("ok")}}
        step.setdefault("observation", {"results": []})["results"].append(result)


def final_metrics(attempt: AttemptRecord) -> Json:
    metrics: Json = {"total_cost_usd": attempt["usd"]} if "usd" in attempt else {}
    tokens: Mapping[str, Any] | None = attempt.get("tokens")
    if tokens:
        metrics["total_prompt_tokens"] = tokens["input"] + tokens["cacheRead"] + tokens["cacheWrite"]
        metrics["total_completion_tokens"] = tokens["output"]
        metrics["total_cached_tokens"] = tokens["cacheRead"]
    if attempt.get("estimated"):
        metrics["extra"] = {"estimated": True}
    return metrics
