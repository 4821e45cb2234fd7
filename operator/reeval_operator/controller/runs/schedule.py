"""What starts next, and what need never start. Pure."""

from collections import deque
from collections.abc import Callable, Iterable

from reeval_operator.contracts.attempt import Summary
from reeval_operator.contracts.record import Try
from reeval_operator.controller.kube.pod_diagnosis import Trouble
from reeval_operator.controller.runs.results import Ledger
from reeval_operator.errors import InfraError
from reeval_operator.plan.cells import Attempt, Cell, Eval
from reeval_operator.plan.work import Build, Work
from reeval_operator.verdict import arms, effect

DECIDED: Summary = {"outcome": "skipped", "message": "the effect was already decided"}
# Faults that every other attempt of the environment, or on the key, would meet too.
_OF_ENVIRONMENT = ("NotIsolated", "ImageUnavailable", "ImageUnusable", "Unschedulable", "AdmissionRefused")
_OF_KEY = ("KeyRefused", "UnknownModel")


class Schedule:
    def __init__(self, work: Work, tries: Iterable[Try], flying: Iterable[str] = ()) -> None:
        """`flying` are the items that have a pod now."""
        self.ledger = Ledger(work)
        self.decided: set[Eval] = set()
        self._work = work
        self._flying = set(flying)
        self._queues: dict[Eval, deque[Attempt]] = {eval_: deque() for eval_ in work.plan.evals}
        self._looks = {eval_: deque(effect.looks(eval_.runs)) for eval_ in work.plan.evals if eval_.stop_early}
        in_order = sorted(tries, key=lambda one: (one["id"] not in work.builds, one["number"]))
        last = [one for one in in_order if self.ledger.enter(one)]
        self._queue_what_can_run()
        needed = {build for queue in self._queues.values() for one in queue for build in work.builds_of(one.cell)}
        self._builds = deque(build for build in work.builds.values() if build in needed and self._is_due(build))
        for one in last:
            self._draw_lesson(one)
        for eval_ in self._looks:
            self._look(eval_)

    @property
    def queued(self) -> int:
        return sum(map(len, self._queues.values()))

    def take(self) -> Attempt | Build | None:
        """Builds first. An eval waits whole for its builds, so that its arms still start side by side."""
        item: Attempt | Build
        if self._builds:
            item = self._builds.popleft()
        elif ready := [queue for queue in self._queues.values() if queue and self._is_ready(queue[0])]:
            item = min(ready, key=lambda queue: queue[0].place).popleft()
        else:
            return None
        self._flying.add(item.id)
        return item

    def settle(self, one: Try) -> None:
        item = self.ledger.items[one["id"]]
        self._flying.discard(item.id)
        if self.ledger.enter(one):
            self._draw_lesson(one)
        elif isinstance(item, Build):
            self._builds.appendleft(item)
        else:
            self._queues[item.eval].appendleft(item)
        if isinstance(item, Attempt) and item.eval.stop_early:
            self._look(item.eval)

    def skip_the_rest(self, summary: Summary) -> None:
        self._builds.clear()
        self._drop(lambda *_: True, summary)

    def _is_due(self, item: Attempt | Build) -> bool:
        return not self.ledger.is_over(item) and item.id not in self._flying

    def _is_ready(self, attempt: Attempt) -> bool:
        # Running one look ahead keeps the pods busy, and bounds what an early stop wastes.
        looks = self._looks.get(attempt.eval)
        in_reach = not looks or len(looks) < 2 or attempt.run <= looks[1]
        return in_reach and all(map(self.ledger.is_over, self._work.builds_of(attempt.cell)))

    def _queue_what_can_run(self) -> None:
        errors: dict[tuple[Cell, str], Summary | None] = {}
        for attempt in filter(self._is_due, self._work.attempts):
            key = (attempt.cell, attempt.case.name)
            if key not in errors:
                try:
                    self._work.check(attempt)
                    errors[key] = None
                except InfraError as error:
                    errors[key] = Trouble(error.reason, str(error)).summary()
            if summary := errors[key]:
                self.ledger.end(attempt, summary)
            else:
                self._queues[attempt.eval].append(attempt)

    def _draw_lesson(self, one: Try) -> None:
        """Ends the queued attempts that would meet the same fault."""
        item = self.ledger.items[one["id"]]
        summary = self.ledger.built[item.id] if isinstance(item, Build) else one["summary"]
        if "fault" not in summary:
            return
        same: Summary = {"outcome": "infra-error", "message": summary["message"], "fault": summary["fault"]}
        reason = summary["fault"]["reason"]
        if isinstance(item, Build):
            for attempt in self._drop(lambda _, cell: item in self._work.builds_of(cell), same):
                self.ledger.credit_setup(self.ledger.ended[attempt.id], item)
        elif reason in _OF_ENVIRONMENT:
            self._drop(lambda _, cell: cell.environment is item.cell.environment, same)
        elif reason in _OF_KEY and summary["message"].startswith("the judge "):
            self._drop(lambda eval_, _: eval_.judge == item.eval.judge, same)
        elif reason in _OF_KEY:
            self._drop(lambda _, cell: cell.harness is item.cell.harness, same)

    def _look(self, eval_: Eval) -> None:
        looks, ended = self._looks[eval_], self.ledger.by_eval[eval_]
        if eval_ not in self.decided and len(looks) > 1 and len(ended) >= looks[0] * eval_.size // eval_.runs:
            rounds = arms.complete_rounds(eval_, ended)
            if rounds >= looks[0] and arms.is_decided(eval_, ended):
                self.decided.add(eval_)
            while len(looks) > 1 and looks[0] <= rounds:
                looks.popleft()
        if eval_ in self.decided:
            self._drop(lambda other, _: other is eval_, DECIDED)

    def _drop(self, applies: Callable[[Eval, Cell], bool], summary: Summary) -> list[Attempt]:
        dropped = []
        for eval_, queue in self._queues.items():
            if queue and (cells := {cell for cell in eval_.cells if applies(eval_, cell)}):
                dropped += [attempt for attempt in queue if attempt.cell in cells]
                self._queues[eval_] = deque(attempt for attempt in queue if attempt.cell not in cells)
        for attempt in dropped:
            self.ledger.end(attempt, summary)
        for eval_ in {attempt.eval for attempt in dropped if attempt.eval.stop_early}:
            if summary["outcome"] != "skipped":
                self._look(eval_)
        return dropped
