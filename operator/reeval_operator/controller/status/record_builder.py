"""Builds a run's record from its results. Pure."""

from collections.abc import Iterable
from datetime import UTC, datetime

from reeval_operator.contracts.record import (
    VERSION,
    AttemptRecord,
    EnvironmentRecord,
    EvalVerdict,
    Fingerprint,
    Metrics,
    Record,
    RunningAttempt,
    RunOutcome,
    Usage,
    Workspace,
    record_id,
)
from reeval_operator.controller.kube.client import Object
from reeval_operator.controller.runs.results import Results
from reeval_operator.plan import digests, sources
from reeval_operator.plan.cells import Attempt, Cell, Eval
from reeval_operator.plan.inherit import Environment
from reeval_operator.verdict import outcomes, usage


def timestamp(now: float) -> str:
    return datetime.fromtimestamp(now, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def blank(run: Object) -> Record:
    """The record of an EvalRun that has no plan yet."""
    metadata = run["metadata"]
    return {
        "version": VERSION,
        "id": record_id(metadata),
        "name": metadata["name"],
        "namespace": metadata["namespace"],
        "createdAt": metadata["creationTimestamp"],
        "message": "",
        "verify": run.get("spec", {}).get("verify", False),
        "counts": {"total": 0, "running": 0, "passed": 0, "failed": 0, "errored": 0, "skipped": 0},
        "metrics": {"seconds": {}, "tokens": usage.add_tokens([]), "cacheHits": 0, "cacheMisses": 0},
        "environments": [],
        "evals": [],
        "fingerprints": [],
        "models": {},
        "attempts": [],
        "running": [],
    }


class RecordBuilder:
    """Keeps each eval's verdict until another of its attempts ends."""

    def __init__(self, results: Results) -> None:
        self._results, self._work = results, results.work
        self._verdicts: dict[Eval, tuple[object, EvalVerdict]] = {}

    def verdicts(self, stop: RunOutcome | None) -> list[EvalVerdict]:
        """The slow part. It may run in a thread, while attempts go on ending."""
        return [self._verdict(eval_, ended.copy(), stop) for eval_, ended in self._results.by_eval.items()]

    def _verdict(self, eval_: Eval, ended: list[AttemptRecord], stop: RunOutcome | None) -> EvalVerdict:
        known = self._verdicts.get(eval_)
        if not known or known[0] != (len(ended), stop):
            in_order = sorted(ended, key=lambda attempt: self._place(attempt["id"]))
            known = self._verdicts[eval_] = ((len(ended), stop), outcomes.of_eval(eval_, in_order, stop))
        return known[1]

    def so_far(self, record: Record, running: list[RunningAttempt], in_flight: Iterable[Usage]) -> Record:
        """With attempts in the order that they ended."""
        plan, tally = self._work.plan, self._results.outcomes
        return record | {
            "verify": plan.spec.verify,
            "counts": {
                "total": plan.size,
                "running": len(running),
                "passed": tally["pass"],
                "failed": tally["fail"],
                "errored": tally["infra-error"],
                "skipped": tally["skipped"],
            },
            "metrics": self._metrics(usage.add([self._results.used, *in_flight])),
            "environments": [self._environment(environment) for environment in plan.environments],
            "models": {harness.name: harness.model for harness in plan.spec.harnesses if harness.model},
            "warnings": self._work.frozen.warnings,
            "attempts": list(self._results.ended.values()),
            "running": running,
        }

    def final(self, record: Record, stop: RunOutcome | None) -> Record:
        evals = self.verdicts(stop)
        found = [verdict["outcome"] for verdict in evals]
        record = self.so_far(record, [], [])
        return record | {
            "outcome": outcomes.of_run([*found, stop] if stop == "cancelled" else found),
            "evals": evals,
            "sources": sources.commits(self._work.plan, self._work.frozen.pins),
            "fingerprints": [self._fingerprint(one, cell) for one in self._work.plan.evals for cell in one.cells],
            "attempts": sorted(record["attempts"], key=lambda attempt: self._place(attempt["id"])),
        }

    def _place(self, attempt_id: str) -> int:
        attempt = self._results.items[attempt_id]
        assert isinstance(attempt, Attempt)
        return attempt.place

    def _metrics(self, used: Usage) -> Metrics:
        results, frozen = self._results, self._work.frozen
        metrics: Metrics = {
            "seconds": {phase: round(seconds, 3) for phase, seconds in results.seconds.items()},
            "tokens": used["tokens"],
            "cacheHits": frozen.cache_hits,
            "cacheMisses": frozen.cache_misses,
        }
        if counted := results.outcomes["pass"] + results.outcomes["fail"]:
            metrics["passPercent"] = round(100 * results.outcomes["pass"] / counted, 1)
        if used["usd"] is not None and usage.total(used["tokens"]):
            metrics["usd"] = round(used["usd"], 6)
        if results.estimated:
            metrics["estimated"] = True
        return metrics

    def _environment(self, environment: Environment) -> EnvironmentRecord:
        work, spec = self._work, environment.spec
        prepared = work.prepared.get(environment.name)
        image = (spec.sandbox and spec.sandbox.image) or work.frozen.image
        record: EnvironmentRecord = {"name": environment.name, "image": image}
        if prepared:
            record["digest"] = prepared.digest
        else:
            record["error"] = str(work.failed[environment.name])
        if source := spec.workspace:
            workspace: Workspace = {"source": source.repo, "init": source.init}
            if source.ref:
                workspace["ref"] = source.ref
            if source.directory:
                workspace["path"] = source.directory
            if prepared:
                workspace["commit"], workspace["tree"] = prepared.workspace["commit"], prepared.workspace["tree"]
            record["workspace"] = workspace
        if note := self._snapshot_note(environment):
            record["snapshot"] = note
        return record

    def _snapshot_note(self, environment: Environment) -> str | None:
        build = self._work.snapshot_of(environment)
        if build and build.id in self._results.published:
            return "setup ran once, and every attempt restored its files"
        built = self._results.built.get(build.id) if build else None
        declined = built["message"] if built and built["outcome"] == "pass" else None
        reason = declined or self._work.no_snapshot.get(environment.name)
        return reason and f"each attempt runs its own setup: {reason}"

    def _fingerprint(self, eval_: Eval, cell: Cell) -> Fingerprint:
        parts = {"checks": self._digest_of_checks(eval_)}
        if harness := cell.harness:
            ran = {one.get("harnessVersion") for one in self._results.by_eval[eval_] if one["cell"] == cell.key}
            settings = (harness.kind, harness.model, harness.effort, harness.base_url, harness.run)
            parts["harness"] = digests.short(settings, sorted(filter(None, ran)))
        if prepared := self._work.prepared.get(cell.environment.name):
            parts |= {"tree": prepared.workspace.get("tree", ""), "environment": prepared.digest_without_tree}
            parts["image"] = prepared.image
            if image_id := self._results.image_ids.get(prepared.image):
                parts["imageID"] = image_id.rpartition("@")[2]
        return {"eval": eval_.name, "cell": cell.key, "parts": parts}

    def _digest_of_checks(self, eval_: Eval) -> str:
        """Of its steps, files and judge, with what their sources held."""
        spec, pins = eval_.spec, self._work.frozen.pins
        wants = [
            sources.want(form, source) for form, source in sources.of_eval(spec, solution=False) if not source.case
        ]
        wants += [sources.want("cases", spec.cases_from)] if spec.cases_from else []
        held = [pins.get(want.key, {}).get(field) for want in wants for field in ("blob", "text")]
        written = [part.to_json() for part in (*spec.steps, *spec.files, *spec.cases)]
        return digests.short(written, held, eval_.timeout, eval_.judge and eval_.judge.model)
