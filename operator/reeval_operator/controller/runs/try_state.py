"""One try while it has, or is about to have, a pod."""

import asyncio
import json
from dataclasses import dataclass, field

from reeval_operator.contracts.attempt import Event, Evidence, ModelCall, Phase, Progress
from reeval_operator.contracts.record import RunningAttempt, Usage
from reeval_operator.controller.kube.client import Object
from reeval_operator.controller.kube.pod_diagnosis import Trouble
from reeval_operator.controller.runs import limits
from reeval_operator.plan.cells import Attempt
from reeval_operator.plan.specs import Job
from reeval_operator.verdict import usage

LIVE_TRANSCRIPT = 512 << 10  # held in memory for each running attempt; the result brings the whole


@dataclass(eq=False)
class Flight:
    job: Job
    number: int
    since: float
    pod: Object = field(default_factory=dict)  # as last seen
    created: bool = False
    claimed_by: str | None = None  # the uid of the pod that got the spec
    claiming: asyncio.Task[None] | None = None
    ending: bool = False
    blobs: set[str] | None = None
    phase: Phase = "pending"
    trouble: Trouble | None = None
    troubled_since: float = 0
    events: list[Event] = field(default_factory=list)
    calls: list[ModelCall] = field(default_factory=list)
    used: Usage = field(default_factory=lambda: usage.add([]))
    throttled: int = 0
    _held: int = 0

    @property
    def key(self) -> str:
        return f"{self.job.item.id}.{self.number}"

    @property
    def began(self) -> bool:
        """Whether its steps have. After a restart, that is assumed until it reports."""
        early = self.phase in ("starting", "setup") or not self.claimed_by
        return isinstance(self.job.item, Attempt) and not early

    def note(self, trouble: Trouble | None, now: float) -> None:
        if trouble and (not self.trouble or self.trouble.reason != trouble.reason):
            self.troubled_since = now
        self.trouble = trouble

    def take(self, progress: Progress) -> None:
        self.phase, self.throttled = progress["phase"], progress["throttled"]
        if progress["offset"] == len(self.events):
            for event in progress["events"]:
                self._held += len(json.dumps(event))
                fits = self._held < LIVE_TRANSCRIPT
                self.events.append(event if fits else {"type": "text", "text": "[left out until the attempt ends]"})
        if fresh := progress["calls"][len(self.calls) :]:
            self.calls += fresh
            self.used = usage.add([self.used, limits.usage_of(fresh)])

    def evidence(self) -> Evidence:
        """What is known without a result."""
        return {
            "transcript": self.events,
            "changes": [],
            "patch": "",
            "setupLog": "",
            "agentLog": "",
            "checkLogs": {},
            "hosts": [],
            "calls": self.calls,
        }

    def as_running(self, now: float) -> RunningAttempt | None:
        attempt = self.job.item
        if not isinstance(attempt, Attempt) or not self.created:
            return None
        return {
            "id": attempt.id,
            "eval": attempt.eval.name,
            "cell": attempt.cell.key,
            "case": attempt.case.name,
            "run": attempt.run,
            "phase": self.phase,
            "seconds": round(now - self.since, 1),
        }
